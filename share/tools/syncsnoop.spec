# Calls of sync(), fsync() and their kin
#
# These write to the disk and wait for it, so they can explain a burst of I/O.

t:syscalls:sys_enter_{sync,msync}
t:syscalls:sys_enter_{fsync,fdatasync,syncfs,sync_file_range} file=fd:fd
