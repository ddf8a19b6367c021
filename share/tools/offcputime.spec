# Where threads wait, by stack
#
# Adds up the time from when a thread leaves a CPU until it runs again. Each switch
# unwinds the thread's stack, so on a busy machine give -p PID. A wait counts only if it
# begins and ends during the run.
#
#   bprobe run offcputime -p 4242 -d 10
#   bprobe run offcputime -p 4242 -d 10 -o waits.svg

# States 16 and 32 are those of a thread that has ended.
t:sched:sched_switch $comm $kstack $ustack if prev_pid && !(prev_state & 48) => mark off(prev_pid)
t:sched:sched_switch since off(next_pid) => sum($latency) by off.comm, off.kstack, off.ustack
