# How often a function returns each value
#
# Counts the calls of PLACE by their result. For a table of anything else, start from
# --show.
#
#   bprobe run argdist vfs_read
#:argument PLACE

r:${PLACE} => count() by $retval
