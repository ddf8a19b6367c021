# Kills by the out-of-memory killer
#
# Each line starts with the task whose allocation set it off. `pages` is the memory that the
# machine or the cgroup has.

p:oom_kill_process victim=oc->chosen->tgid name=oc->chosen->comm pages=oc->totalpages
