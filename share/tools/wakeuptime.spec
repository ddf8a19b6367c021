# Who wakes sleeping threads, and how long those slept
#
# `target` is the thread that slept. `waker` and the stack are those of what woke it, which
# can be an interrupt.
#:option --max-keys 262144

t:sched:sched_switch target=$comm if prev_state & 255 && !(prev_state & 48) => mark asleep(prev_pid)
t:sched:sched_waking since asleep(pid) => sum($latency) by asleep.target, waker=$comm, $kstack
