# Contention for locks in programs, by lock and stack
#
# Adds up the time that threads sleep on a futex, which a contended mutex makes them do.
# Waiting for a condition variable or for another thread counts too, and the stack tells
# them apart.
#
#   bprobe run futexctn -p 4242
#:option --top 10

# FUTEX_WAIT, FUTEX_LOCK_PI, FUTEX_WAIT_BITSET, FUTEX_WAIT_REQUEUE_PI and FUTEX_LOCK_PI2
t:syscalls:sys_enter_futex lock=uaddr:x64 if 1 << (op & 127) & 0x2a41 => mark wait($tid)
t:syscalls:sys_exit_futex since wait($tid) \
    => sum($latency), count(), max($latency) by $comm, wait.lock, $ustack
