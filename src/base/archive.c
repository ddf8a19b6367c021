#include "base/archive.h"

static bool has_left(struct archive *archive, uint64_t size)
{
	archive->is_damaged |= size > (uint64_t)(archive->end - archive->at);
	return !archive->is_damaged;
}

static uint64_t read_leb128(struct archive *archive)
{
	uint64_t number = 0;

	for (unsigned shift = 0; shift < 64 && has_left(archive, 1); shift += 7) {
		number |= (uint64_t)(*archive->at & 0x7f) << shift;
		if (*archive->at++ < 0x80)
			return number;
	}
	archive->is_damaged = true;
	return 0;
}

uint64_t archive_number(struct archive *archive, uint64_t number)
{
	uint64_t rest = number;

	if (is_reading(archive))
		return read_leb128(archive);
	for (; rest >= 0x80; rest >>= 7)
		put_char(&archive->stored, (char)(rest | 0x80));
	put_char(&archive->stored, (char)rest);
	return number;
}

size_t archive_count(struct archive *archive, size_t count)
{
	ARCHIVE_NUMBER(archive, count);
	return !is_reading(archive) || has_left(archive, count) ? count : 0;
}

const char *archive_text(struct archive *archive, const char *text)
{
	size_t size;
	char *copy;

	if (!is_reading(archive)) {
		archive_number(archive, text ? strlen(text) + 1 : 0);
		put_text(&archive->stored, text ?: "");
		return text;
	}
	size = read_leb128(archive);
	if (!size || !has_left(archive, size - 1))
		return NULL;
	copy = arena_alloc(archive->arena, size);
	archive_bytes(archive, copy, size - 1);
	return copy;
}

void archive_bytes(struct archive *archive, void *bytes, size_t size)
{
	if (!is_reading(archive)) {
		put_bytes(&archive->stored, bytes, size);
	} else if (has_left(archive, size)) {
		memcpy(bytes, archive->at, size);
		archive->at += size;
	}
}
