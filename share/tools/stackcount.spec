# The stacks that lead to a function
#
# Counts the kernel stacks of a place in the kernel, and the user stacks of one in a
# program.
#
#   bprobe run stackcount tcp_sendmsg
#   bprobe run stackcount libc:malloc -p 4242 --format folded
#:argument PLACE

p:${PLACE} => count() by $kstack
or p:${PLACE} => count() by $ustack
