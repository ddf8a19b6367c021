# Files that are opened, with the result
#
# `ret` is the new descriptor, or the error.

r:do_sys_openat2 $retval:errno filename:string flags=$entry(how->flags):flags(O_)
or r:do_filp_open $retval:errno filename=pathname->name:string flags=op->open_flag:flags(O_)
