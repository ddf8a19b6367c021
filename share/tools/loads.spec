# The load averages, every second
#
# Prints the averages over 1, 5 and 15 minutes, in thousandths: 1500 is a load of 1.5.
#:option --idle

# The kernel keeps 11 bits after the point.
profile:1s load1=((@avenrun:u64) * 1000 >> 11) load5=((@avenrun+8:u64) * 1000 >> 11) \
    load15=((@avenrun+16:u64) * 1000 >> 11) if $cpu == 0
