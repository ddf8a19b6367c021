/* Where an output's text goes. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "base/error.h"

struct destination {
	int fd;
	const char *replaced_path; /* written whole each time, instead of through `fd` */
	const volatile sig_atomic_t *is_stopping;
};

/*
 * A NULL path is standard output. A file is not emptied yet. With `is_replaced`, a regular one
 * holds only the last text.
 */
FALLIBLE open_destination(struct arena *arena, const char *path, bool is_replaced,
			  struct destination *destination);
/* Empties `text`, and says how much of it arrived. */
FALLIBLE write_destination(const struct destination *destination, struct buffer *text,
			   size_t *written);
