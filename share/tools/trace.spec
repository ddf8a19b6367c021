# Each hit of one probe, with the fields that you list
#
# SPEC is any spec, and can leave out its p:.
#
#   bprobe run trace 'vfs_read file:path count if count > 1M'
#:argument SPEC

p:${SPEC}
