# Signals that are sent with kill()
#
# Each line starts with the sender, and `to` is the receiver. A negative number is a process
# group.

t:syscalls:sys_enter_kill to=pid:s32 sig:signal => mark kill($tid)
t:syscalls:sys_exit_kill kill.to kill.sig ret:errno since kill($tid)
