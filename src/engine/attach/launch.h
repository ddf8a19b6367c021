/*
 * Takes a command through its start, where the kernel raises semaphores in the wrong page, or
 * watchpoints wait for their address.
 */
#pragma once

#include "engine/state.h"

/* `release` lets the child go on to its exec. See process/semaphores.h for the fault. */
void launch_command(struct engine *engine, struct resolver *resolver, pid_t pid,
		    void (*release)(void *context), void *context);
