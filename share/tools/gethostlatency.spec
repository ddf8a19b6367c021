# Lookups of host names, with their latency
#
# Prints each lookup through the C library. Programs with a resolver of their own, as most
# in Go have, are not seen.

r:libc:{getaddrinfo,gethostbyname,gethostbyname2} $latency host=$entry($arg1):string
