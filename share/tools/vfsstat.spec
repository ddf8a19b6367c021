# Reads, writes, syncs, opens and creations each second
#
# Reads and writes include those of pipes, sockets and devices.
#:option -i 1s

maybe p:vfs_{read,readv,write,writev,fsync_range,open,create} => count()
