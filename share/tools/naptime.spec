# Programs that sleep on purpose, and for how long
#
# Prints each call of nanosleep or clock_nanosleep. `until` is a time on the clock that the
# program chose.

t:syscalls:sys_enter_nanosleep $ppid time=(rqtp->tv_sec * 1s + rqtp->tv_nsec):duration
t:syscalls:sys_enter_clock_nanosleep $ppid time=(rqtp->tv_sec * 1s + rqtp->tv_nsec):duration if !(flags & 1)
t:syscalls:sys_enter_clock_nanosleep $ppid until=(rqtp->tv_sec * 1s + rqtp->tv_nsec):duration if flags & 1
