# Each block I/O, with its process and its latency
#
# The latency includes the time in the kernel's queue. `comm` and `pid` are those of the
# task that submitted the request, which for buffered writes is a kernel thread. In `rwbs`,
# R is a read, W a write, S synchronous and F a flush.

# A request that is not queued goes straight to the device.
t:block:block_rq_insert $comm $pid rwbs sector bytes:size => mark io($arg1)
t:block:block_rq_issue $comm $pid rwbs sector bytes:size with io($arg1) if !has(io) => mark io($arg1)
t:block:block_rq_merge => unmark io($arg1)
t:block:block_rq_complete io.comm io.pid disk=$arg1->q->disk->disk_name \
    io.rwbs io.sector io.bytes $latency since io($arg1) if $arg1->q->disk
