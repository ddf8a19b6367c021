# The capabilities that the kernel checks
#
# Shows which capabilities a program needs. `ret` is 0 if the task had it.

r:cap_capable user=$uid:user cap:enum(CAP_) $retval:errno
