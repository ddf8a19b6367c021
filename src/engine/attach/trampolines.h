/* Tries fentry and fexit for the sites that fit them. Those that the kernel refuses get kprobes. */
#pragma once

#include "engine/state.h"

FALLIBLE attach_trampolines(struct engine *engine);
