/* Growing text. Numbers are formatted without printf, for speed: every field needs them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/arena.h"

struct buffer {
	char *bytes;
	size_t length, capacity;
};

#define AUTO_BUFFER GUARD(buffer_release)

void buffer_grow(struct buffer *buffer, size_t more);
void buffer_release(struct buffer *buffer);

/* Room for `more` bytes and a NUL, at the end. */
static inline char *buffer_room(struct buffer *buffer, size_t more)
{
	if (buffer->capacity - buffer->length <= more)
		buffer_grow(buffer, more);
	return buffer->bytes + buffer->length;
}

static inline void put_bytes(struct buffer *buffer, const void *bytes, size_t length)
{
	memcpy(buffer_room(buffer, length), bytes, length);
	buffer->length += length;
}

static inline void put_text(struct buffer *buffer, const char *text)
{
	put_bytes(buffer, text, strlen(text));
}

static inline void put_char(struct buffer *buffer, char character)
{
	*buffer_room(buffer, 1) = character;
	buffer->length++;
}

void put_repeated(struct buffer *buffer, char character, size_t count);
void put_unsigned(struct buffer *buffer, uint64_t value);
void put_signed(struct buffer *buffer, int64_t value);
/* At least `width` characters, filled on the left. */
void put_padded(struct buffer *buffer, uint64_t value, size_t width, char fill);
/* Writes the number with 0x in front. */
void put_hex(struct buffer *buffer, uint64_t value);
void put_hex_byte(struct buffer *buffer, uint8_t byte);
void put_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Appends the separator, unless the buffer is empty. */
void put_separator(struct buffer *buffer, const char *separator);

/* The text is valid until the buffer changes. */
const char *buffer_text(struct buffer *buffer);
char *buffer_to_arena(struct buffer *buffer, struct arena *arena);
