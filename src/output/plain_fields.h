/*
 * A short cut for the commonest events, whose fields are all whole numbers or text that needs no
 * escapes. It prints what decode_value and the format would, with each field's place looked up
 * once.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "compile/record.h"

struct plain_syntax {
	/* Writes what comes before a field's value. */
	void (*put_label)(void *context, struct buffer *out, const char *name, bool is_first);
	bool quotes_hex;
};

struct plain_cache {
	struct arena arena;
	struct table by_site;
	uint32_t last_site;
	const struct plain_record *last;
};

/* For an event. False, with nothing written, if it is not that simple. A cache serves one syntax.
 */
bool put_plain_fields(struct plain_cache *cache, const struct plain_syntax *syntax, void *context,
		      struct buffer *out, const struct record *record);
