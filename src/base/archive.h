/*
 * Stores numbers, text and lists as bytes, or reads them back. One function describes a structure
 * for both directions, so the two cannot drift apart. Numbers are LEB128, whatever their width.
 */
#pragma once

#include "base/buffer.h"
#include "base/vec.h"

struct archive {
	struct arena *arena; /* for what is read; NULL when storing */
	struct buffer stored;
	const uint8_t *at, *end;
	uint64_t version; /* of the format, for the functions that describe it */
	bool is_damaged;  /* from then on, everything reads as 0 */
};

static inline bool is_reading(const struct archive *archive)
{
	return archive->arena;
}

/* These return the value that they were given, or the one that was read. */
uint64_t archive_number(struct archive *archive, uint64_t number);
/* The number of items that follow, each of which takes at least a byte. */
size_t archive_count(struct archive *archive, size_t count);
/* The text may be NULL. */
const char *archive_text(struct archive *archive, const char *text);
void archive_bytes(struct archive *archive, void *bytes, size_t size);

#define ARCHIVE_NUMBER(archive, number) ((number) = archive_number(archive, number))
#define ARCHIVE_TEXT(archive, text) ((text) = archive_text(archive, text))
#define ARCHIVE_NEEDED_TEXT(archive, text)                                                         \
	(ARCHIVE_TEXT(archive, text) ? (void)0 : (void)((archive)->is_damaged = true))

/* Takes the vector's length, then loops over its items, which start as zero when reading. */
#define archive_each(archive, item, vec)                                                           \
	(vec)->count = archive_count(archive, (vec)->count);                                       \
	if (is_reading(archive)) {                                                                 \
		(vec)->capacity = (vec)->count;                                                    \
		(vec)->items = (__typeof__((vec)->items))arena_alloc(                              \
			(archive)->arena, (vec)->count * sizeof(__typeof__(*(vec)->items)));       \
	}                                                                                          \
	vec_each(item, vec)
