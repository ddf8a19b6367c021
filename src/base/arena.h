/*
 * Memory, and resources, that are all released at once. Allocation never returns NULL: running out
 * of memory ends the process, which detaches every probe.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/guard.h"

struct arena {
	struct arena_block *blocks;
	struct arena_cleanup *cleanups;
};

#define AUTO_ARENA GUARD(arena_release)

void *checked_realloc(void *memory, size_t size);
/* The caller frees it. */
char *checked_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

/* The text that a function's own format and arguments make. */
#define FORMATTED(format)                                                                          \
	({                                                                                         \
		va_list arguments_;                                                                \
		char *text_;                                                                       \
		va_start(arguments_, format);                                                      \
		text_ = checked_vprintf(format, arguments_);                                       \
		va_end(arguments_);                                                                \
		text_;                                                                             \
	})

/* The memory is zeroed. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_strdup(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Cleanups run in reverse order, before the memory goes. */
void arena_defer(struct arena *arena, void (*cleanup)(void *), void *argument);
int arena_own_descriptor(struct arena *arena, int fd);
void arena_release(struct arena *arena);

#define NEW(arena, type, ...) ((type *)arena_copy(arena, &(type){__VA_ARGS__}, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))
