# Slow reads and writes of files
#
# Prints each read or write of a regular file that took at least MIN. It does not see mmap,
# or the vectored and asynchronous calls.
#
#   bprobe run fileslower 50ms
#:argument MIN 10ms

r:vfs_{read,write} $latency bytes=$retval file:path \
    if $latency >= ${MIN} && (file->f_inode->i_mode & 0xf000) == 0x8000
