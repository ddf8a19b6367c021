#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* Maps a part of a file, a BPF map or a perf event. NULL on failure. The arena unmaps it. */
void *map_shared(struct arena *arena, int fd, size_t offset, size_t size, bool is_writable);
