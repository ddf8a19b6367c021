# The calls of each function of the virtual file system
#
# Gives a first picture of what a workload asks of its file systems.

p:vfs_* => count()
