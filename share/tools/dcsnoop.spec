# Lookups in the directory cache, and its misses
#
# `lookup_fast` is the lookup of one name in a path. `d_lookup__return` is a miss.

maybe p:lookup_fast name=nd->last.name:string(nd->last.len)
r:d_lookup name=name->name:string(name->len) if !$retval
