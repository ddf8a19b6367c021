/*
 * Where a watchpoint fires before its access, a hit makes an exclusive store fail, and the program
 * tries it again without end. BPF sees that, and this removes the watchpoint. It has a thread of
 * its own, since the traced thread is held until then.
 */
#pragma once

#include "engine/state.h"

/* Does nothing where no probe of the run can hold a thread. Needs the guard's map of costs. */
FALLIBLE watch_exclusives(struct engine *engine);
/* Gives a notice for each watchpoint that has been removed since the last call. */
void report_exclusives(struct engine *engine);
void stop_watching_exclusives(struct engine *engine);
