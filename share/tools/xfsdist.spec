# The latency of reads, writes, opens and syncs on XFS
#
# Prints a histogram for each. Reads from the page cache make a peak of their own.

r:xfs_file_{read_iter,write_iter,open,fsync} => hist($latency)
or r:xfs:xfs_file_{read_iter,write_iter,open,fsync} => hist($latency)
