/* A watchpoint on a program's variable follows it into each process, wherever that has it. */
#pragma once

#include "engine/state.h"

/* Whether some watchpoint has to hear at once what processes map. */
bool has_program_watchpoints(const struct engine *engine);
/* For a command that is stopped after its exec. Returns whether some have yet to find their file.
 */
bool arm_stopped_command(struct engine *engine, pid_t pid);
/* Keeps the change for follow_watched_files, since the records of several CPUs come out of order.
 */
void note_for_watchpoints(struct engine *engine, pid_t pid, const struct space_change *change);
void follow_watched_files(struct engine *engine);
/* At a detach these go first, since one can hold a thread, and other links are slow to close. */
void close_watchpoints(struct engine *engine);
