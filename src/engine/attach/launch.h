/* Takes a command through its start, where the kernel raises semaphores in the wrong page. */
#pragma once

#include "resolve/resolver.h"

/* `release` lets the child go on to its exec. See process/semaphores.h for the fault. */
void launch_command(const struct model *model, struct resolver *resolver, pid_t pid,
		    void (*release)(void *context), void *context);
