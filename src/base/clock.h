#pragma once

#include <stdint.h>
#include <time.h>

/* The clock of the records, and of the log of modules. */
static inline uint64_t monotonic_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ull + now.tv_nsec;
}
