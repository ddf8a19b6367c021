# Block I/O latency by the kernel stack that started it
#
# Shows which code causes the I/O, such as a sync, swapping or readahead. The latency
# includes the time in the kernel's queue.

# A request that is not queued goes straight to the device.
t:block:block_rq_insert $kstack => mark io($arg1)
t:block:block_rq_issue $kstack with io($arg1) if !has(io) => mark io($arg1)
t:block:block_rq_merge => unmark io($arg1)
t:block:block_rq_complete since io($arg1) => hist($latency) by io.kstack
