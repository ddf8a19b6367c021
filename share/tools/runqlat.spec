# How long threads wait for a CPU, as a histogram
#
# Measures from when a thread is woken or preempted until it runs. Long waits mean that the
# CPUs are too busy, or that a cgroup is throttled.
#:option --max-keys 262144

# A wake-up runs in the waker, so a thread is noted as it goes to sleep, which -p can see.
t:sched:sched_switch if prev_state & 255 && !(prev_state & 48) => mark asleep(prev_pid)
t:sched:sched_wakeup since asleep(pid) => mark runnable(pid)
t:sched:sched_wakeup_new => mark runnable(pid)
t:sched:sched_switch if prev_pid && !(prev_state & 255) => mark runnable(prev_pid)
t:runqlat sched:sched_switch since runnable(next_pid) => hist($latency)
