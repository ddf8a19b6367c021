# The files that are read and written most
#
# Prints the 20 busiest regular files every second. It does not see mmap, or the vectored
# and asynchronous calls.
#:option -i 1s
#:option --top 20

r:files vfs_{read,write} if $retval > 0 && (file->f_inode->i_mode & 0xf000) == 0x8000 \
    => bytes=sum($retval), reads=sum($func == "vfs_read"), writes=sum($func == "vfs_write") \
    by $comm, $pid, file:path
