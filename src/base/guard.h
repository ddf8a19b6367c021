/* Scope guards: a variable declared with one is released when it goes out of scope. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define GUARD(function) __attribute__((cleanup(function)))
#define AUTO_FREE GUARD(free_pointer)
#define AUTO_CLOSE GUARD(close_descriptor)
#define AUTO_FCLOSE GUARD(close_stream)
#define AUTO_CLOSEDIR GUARD(close_directory)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* For testing a fixed few of an enum's values. Use a full switch if every value needs an answer. */
#define IS_ONE_OF(value, ...)                                                                      \
	is_listed(value, (const int[]){__VA_ARGS__}, COUNT_OF(((const int[]){__VA_ARGS__})))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

static inline bool is_listed(int value, const int *list, size_t count)
{
	for (size_t index = 0; index < count; index++)
		if (list[index] == value)
			return true;
	return false;
}

static inline void free_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_descriptor(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static inline void close_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

static inline void close_directory(DIR **directory)
{
	if (*directory)
		closedir(*directory);
}

/* Hands a descriptor over, so that its guard leaves it open. */
static inline int take_descriptor(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
