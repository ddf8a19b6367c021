/* Records made by hand, as the BPF programs would make them at a site. */
#pragma once

#include "tests/unit/sessions.h"

#include <sys/param.h>

/* What one fetch brought: a number, or else bytes. */
struct fetched {
	uint64_t number;
	const void *bytes;
	size_t size;
	enum value_state state;
};

#define TEXT(literal) .bytes = (literal), .size = sizeof(literal) - 1
#define RECORD_AT(site, ...)                                                                       \
	record_at(site, (struct fetched[]){__VA_ARGS__},                                           \
		  sizeof((struct fetched[]){__VA_ARGS__}) / sizeof(struct fetched))

static inline struct record *record_at(const struct site *site, const struct fetched *fetched,
				       size_t count)
{
	const struct layout *layout =
		layout_of(&last_session->compiled, site, site->ir.actions.items);
	uint8_t *bytes = arena_alloc(&last_session->arena, layout->full_size);
	struct record *record = NEW_ARRAY(&last_session->arena, struct record, 1);
	size_t used = layout->fixed_size;

	assert_int_equal(count, layout->fetches.count);
	*(struct record_header *)bytes = (struct record_header){.time = 12000345678,
								.address = 0x401240,
								.site = site->index,
								.cpu = 3,
								.pid = 40,
								.tid = 41,
								.comm = "shop"};
	for (size_t index = 0; index < count; index++, fetched++) {
		uint8_t *at = bytes + layout->offsets[index];

		bytes[layout->state_offset + index] = fetched->state;
		memcpy(at, &fetched->number, sizeof(fetched->number));
		if (fetched->bytes && fetch_is_span(&layout->fetches.items[index])) {
			memcpy(at, &(uint64_t){used | (uint64_t)fetched->size << 32}, 8);
			at = bytes + used;
			used += roundup(fetched->size, 8);
		}
		if (fetched->bytes)
			memcpy(at, fetched->bytes, fetched->size);
	}
	assert_true(decode_record(&last_session->decoder, bytes, used, record));
	return record;
}
