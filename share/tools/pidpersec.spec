# New processes and threads each second
#
# A high rate points to short-lived programs, which `execsnoop` shows.
#:option -i 1s

t:sched:sched_process_fork => count()
