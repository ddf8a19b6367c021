/* Notices when a module comes back in another build than its probes were resolved for. */
#pragma once

#include "engine/state.h"

bool depends_on_builds(const struct engine *engine);
FALLIBLE follow_builds(const struct engine *engine);
/* Reports once for each module. */
void report_rebuilds(struct engine *engine);
