# Pages that are read back from swap, by process
#
# Prints the counts every second. A process that is listed here waits for the disk.
#:option -i 1s

p:swap_read_folio => count() by $comm, $pid
or p:swap_readpage => count() by $comm, $pid
