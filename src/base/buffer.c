#include "base/buffer.h"

#include "base/digits.h"

static const char hex_digits[] = "0123456789abcdef";

void buffer_grow(struct buffer *buffer, size_t more)
{
	buffer->capacity = 2 * (buffer->length + more) + 64;
	buffer->bytes = checked_realloc(buffer->bytes, buffer->capacity);
}

void buffer_release(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){0};
}

void put_repeated(struct buffer *buffer, char character, size_t count)
{
	memset(buffer_room(buffer, count), character, count);
	buffer->length += count;
}

void put_padded(struct buffer *buffer, uint64_t value, size_t width, char fill)
{
	char digits[DIGITS_ROOM];
	size_t length = write_unsigned(digits, value) - digits;

	if (length < width)
		put_repeated(buffer, fill, width - length);
	put_bytes(buffer, digits, length);
}

void put_unsigned(struct buffer *buffer, uint64_t value)
{
	char *end = write_unsigned(buffer_room(buffer, DIGITS_ROOM), value);

	buffer->length = end - buffer->bytes;
}

void put_signed(struct buffer *buffer, int64_t value)
{
	if (value < 0)
		put_char(buffer, '-');
	put_unsigned(buffer, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void put_hex(struct buffer *buffer, uint64_t value)
{
	size_t digits = (67 - __builtin_clzll(value | 1)) / 4;
	char *to = buffer_room(buffer, digits + 2);

	to[0] = '0';
	to[1] = 'x';
	for (size_t at = digits + 1; at > 1; at--, value >>= 4)
		to[at] = hex_digits[value & 15];
	buffer->length += digits + 2;
}

void put_hex_byte(struct buffer *buffer, uint8_t byte)
{
	put_char(buffer, hex_digits[byte >> 4]);
	put_char(buffer, hex_digits[byte & 15]);
}

void put_format(struct buffer *buffer, const char *format, ...)
{
	AUTO_FREE char *text = FORMATTED(format);

	put_text(buffer, text);
}

void put_separator(struct buffer *buffer, const char *separator)
{
	if (buffer->length)
		put_text(buffer, separator);
}

const char *buffer_text(struct buffer *buffer)
{
	*buffer_room(buffer, 0) = '\0';
	return buffer->bytes;
}

char *buffer_to_arena(struct buffer *buffer, struct arena *arena)
{
	return arena_strndup(arena, buffer_text(buffer), buffer->length);
}
