# The most frequent system calls, and who makes them
#
# Prints the top 10 of each. `errsnoop` counts those that fail.
#:option --top 10

t:raw_syscalls:sys_enter => count() by syscall=id:syscall; count() by $comm
