# Where the CPU goes, by stack
#
# Samples the running threads RATE times a second. Without -p or a command, it samples every
# CPU. The stacks need no frame pointers, and have the frames of Python and of JIT code.
# A file whose name ends in .svg gets a flame graph.
#
#   bprobe run profile -p 4242 -d 10 -o cpu.svg
#   bprobe run profile 999 -d 5 --top 10
#:argument RATE 99

profile:${RATE} => count() by $comm, $ustack, $kstack
