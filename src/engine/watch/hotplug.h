/* Hears of CPUs that come online, through the kernel's uevents. */
#pragma once

/* A socket that becomes readable with each uevent, or -1. */
int open_hotplug_news(void);
/* Reads the uevents without waiting. If some were lost, it visits every CPU. */
void visit_new_cpus(int news, void (*visit)(void *context, int cpu), void *context);
