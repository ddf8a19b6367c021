# How often functions are called
#
# PLACE can be a glob or a list, and also a tracepoint or a USDT probe.
#
#   bprobe run funccount 'tcp_*'
#   bprobe run funccount 'libc:{malloc,free}' -p 4242
#:argument PLACE

p:${PLACE} => count()
