# Calls of stat() and its kin, with their paths
#
# An empty path means the file of a descriptor.

# The path is read at the exit, when the kernel has made it resident.
maybe t:syscalls:sys_enter_{newstat,newlstat,newfstatat,statx} name=filename:x64 => mark call($tid)
t:syscalls:sys_enter_statfs name=pathname:x64 => mark call($tid)
maybe t:syscalls:sys_exit_{newstat,newlstat,newfstatat,statx,statfs} \
    ret:errno path=call.name:string since call($tid)
