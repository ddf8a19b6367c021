# Contention for locks in the kernel, by stack
#
# Adds up the time that tasks spin or sleep for a spinlock, a mutex or a semaphore of the
# kernel.
#:option --top 10
#:option --depth 8

# A mutex begins twice, to spin and then to sleep. Thread 0 is every CPU's idle task.
t:lock:contention_begin with wait($tid, $tid ? 0 : $cpu, lock_addr) if !has(wait) \
    => mark wait($tid, $tid ? 0 : $cpu, lock_addr)
t:lock:contention_end since wait($tid, $tid ? 0 : $cpu, lock_addr) \
    => sum($latency), count(), max($latency) by $kstack
