# How long a function takes, as a histogram
#
# Measures each call of PLACE from its entry to its return. PLACE can be a glob or a list.
#
#   bprobe run funclatency vfs_read
#   bprobe run funclatency ./app:handle -p 4242
#:argument PLACE

r:${PLACE} => count(), avg($latency), p99($latency), hist($latency)
