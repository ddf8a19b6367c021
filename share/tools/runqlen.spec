# How many tasks wait for a CPU, as a histogram
#
# Samples the run queue of every CPU 99 times a second, idle ones too. The task that runs is
# not counted.
#:option --idle

profile:99 tasks=$current->se.cfs_rq->rq->nr_running => lhist(tasks ? tasks - 1 : 0, 0, 100, 1)
