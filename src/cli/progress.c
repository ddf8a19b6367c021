#include "cli/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* Show no progress for work shorter than this. */
#define SHOWN_TOTAL_MIN 20
#define CLEAR_LINE "\r\033[K"

static bool is_shown;

void clear_progress(void)
{
	if (is_shown)
		fputs(CLEAR_LINE, stderr);
	is_shown = false;
}

void show_progress(void *context, const char *work, size_t done, size_t total)
{
	(void)context;
	if (done == total || total < SHOWN_TOTAL_MIN || !isatty(STDERR_FILENO)) {
		clear_progress();
		return;
	}
	fprintf(stderr, CLEAR_LINE "bprobe: %s, %zu of %zu", work, done, total);
	is_shown = true;
}
