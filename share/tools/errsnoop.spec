# System calls that fail, by program, call and error
#
# Many failures are routine, such as ENOENT in a search and EAGAIN from a socket. Start with
# -p PID.

t:raw_syscalls:sys_exit if ret < 0 && ret >= -4095 \
    => count() by $comm, syscall=id:syscall, error=ret:errno
