# The sizes of block I/O, as a histogram for each program
#
# Counts the bytes of each request as it is issued to the device.

t:block:block_rq_issue => hist(bytes) by comm
