# New programs, with their arguments
#
# Prints each exec that succeeds. It also shows programs that end too soon for `top`.

# The kernel has just written the arguments to the new stack, so they are resident.
t:sched:sched_process_exec $ppid filename argv=+8($current->mm->start_stack):argv
