# Which CPUs are busy
#
# Samples every CPU 99 times a second, and counts the samples in which it ran a task.

profile:99 => count() by $cpu
