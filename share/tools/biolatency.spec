# Block I/O latency, as a histogram for each disk
#
# Measures from the issue of a request to the device until its completion. Time in the
# kernel's queue is left out.

t:block:block_rq_issue if $arg1->q->disk => mark io($arg1)
t:block:block_rq_complete since io($arg1) => hist($latency) by disk=$arg1->q->disk->disk_name
