# Where the time goes, on and off the CPU, by stack
#
# Shows the time that threads run beside the time that they wait. A wait counts once it has
# ended, if it began during the run. Give -p PID, or idle threads will fill the picture.
#
#   bprobe run wallclock -p 4242 -d 10 -o wall.svg

profile:on_cpu 5ms => time=sum(5ms) by $comm, $kstack, $ustack
# States 16 and 32 are those of a thread that has ended.
t:sched:sched_switch $comm $kstack $ustack if prev_pid && !(prev_state & 48) => mark off(prev_pid)
t:off_cpu sched:sched_switch since off(next_pid) => time=sum($latency) by off.comm, off.kstack, off.ustack
