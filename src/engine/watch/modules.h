/* Watches modules come and go: for the symbols that plans use, and to tell what did not turn up. */
#pragma once

#include "engine/state.h"

FALLIBLE watch_modules(struct engine *engine);
void follow_modules(struct engine *engine);
