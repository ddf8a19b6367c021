# Writing of dirty pages to disk, with the reason and latency
#
# `name` is the device, and `pages` is how many were written.

t:writeback:writeback_start left=nr_pages => mark work($tid)
t:writeback:writeback_written name reason:enum(wb_reason) pages=(work.left - nr_pages) $latency \
    since work($tid)
