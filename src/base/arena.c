#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#ifndef ARENA_BLOCK_SIZE
#define ARENA_BLOCK_SIZE ((size_t)32 * 1024)
#endif

struct arena_block {
	struct arena_block *next;
	size_t size, used;
	alignas(max_align_t) char bytes[];
};

struct arena_cleanup {
	struct arena_cleanup *next;
	void (*function)(void *);
	void *argument;
};

__attribute__((noreturn)) static void run_out(void)
{
	fputs("bprobe: out of memory\n", stderr);
	_exit(EXIT_FAILURE);
}

void *checked_realloc(void *memory, size_t size)
{
	memory = realloc(memory, size ?: 1);
	if (!memory)
		run_out();
	return memory;
}

/* A large request gets a block of its own, behind the one that is being filled. */
static struct arena_block *add_block(struct arena *arena, size_t needed)
{
	size_t size = needed > ARENA_BLOCK_SIZE / 4 ? needed : ARENA_BLOCK_SIZE;
	struct arena_block *block = calloc(1, sizeof(*block) + size);
	struct arena_block **place = &arena->blocks;

	if (!block)
		run_out();
	if (size == needed && *place)
		place = &(*place)->next;
	block->size = size;
	block->next = *place;
	return *place = block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	struct arena_block *block = arena->blocks;
	size_t start = block ? roundup(block->used, alignof(max_align_t)) : 0;

	if (!block || start > block->size || block->size - start < size) {
		block = add_block(arena, size);
		start = 0;
	}
	block->used = start + size;
	return block->bytes + start;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size);

	return size ? memcpy(copy, data, size) : copy;
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

char *checked_vprintf(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		run_out();
	return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	return arena_strdup(arena, text);
}

void arena_defer(struct arena *arena, void (*cleanup)(void *), void *argument)
{
	arena->cleanups = NEW(arena, struct arena_cleanup, .next = arena->cleanups,
			      .function = cleanup, .argument = argument);
}

static void close_owned(void *fd)
{
	close_descriptor(fd);
}

int arena_own_descriptor(struct arena *arena, int fd)
{
	arena_defer(arena, close_owned, arena_copy(arena, &fd, sizeof(fd)));
	return fd;
}

void arena_release(struct arena *arena)
{
	for (struct arena_cleanup *each = arena->cleanups; each; each = each->next)
		each->function(each->argument);
	while (arena->blocks) {
		struct arena_block *next = arena->blocks->next;

		free(arena->blocks);
		arena->blocks = next;
	}
	arena->cleanups = NULL;
}
