# New threads, with their start function
#
# Prints each call of pthread_create.

p:libc:pthread_create func=$arg3:symbol
