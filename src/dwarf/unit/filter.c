#include "dwarf/unit/filter.h"

#include "dwarf/reader.h"
#include "dwarf/unit/die.h"
#include "elf/pclntab.h"

/* Below this size, parsing every unit is fast enough without a filter. */
#define WORTHWHILE_SIZE (64 << 10)
/* The linker shares the tails of strings, so a short name can have very many offsets. */
#define OFFSET_COUNT_MAX 8
/* The bytes of a line table up to where the length of its header counts from. */
#define LINE_HEADER_START 12

/* Small bytes are common in DWARF, so the search goes by the needle's largest. */
static bool holds(struct bytes haystack, const void *needle, size_t size)
{
	const uint8_t *wanted = needle, *at, *last;
	size_t key = 0;

	if (haystack.size < size)
		return false;
	for (size_t index = 1; index < size; index++)
		if ((uint8_t)(wanted[index] + 1) > (uint8_t)(wanted[key] + 1))
			key = index;
	last = haystack.start + haystack.size - size + key;
	for (at = haystack.start + key; at <= last && (at = memchr(at, wanted[key], last - at + 1));
	     at++)
		if (at[-(ptrdiff_t)key] == wanted[0] && !memcmp(at - key, wanted, size))
			return true;
	return false;
}

static void find_offsets(struct debug *debug, struct bytes strings, const char *name,
			 struct unit_filter *filter)
{
	const uint8_t *at = strings.start, *end = at ? at + strings.size : NULL;
	size_t length = strlen(name);

	/* An instance of a template has its arguments in its name. */
	for (; at && (at = memmem(at, end - at, name, length)) && at + length < end; at++)
		if (!at[length] || at[length] == '<')
			vec_push(debug->arena, &filter->offsets, at - strings.start);
}

struct unit_filter unit_filter(struct debug *debug, const char *name)
{
	struct unit_filter filter = {.section = section_bytes(debug->dwarf, "info"),
				     .string_offsets = section_bytes(debug->dwarf, "str_offsets")};

	filter.is_off =
		!name || filter.section.size < WORTHWHILE_SIZE || dwarf_getalt(debug->dwarf);
	if (filter.is_off)
		return filter;
	find_offsets(debug, section_bytes(debug->dwarf, "str"), name, &filter);
	/* GCC writes a name in place if that is no longer than an offset; Go always does. */
	if (strlen(name) < sizeof(uint32_t) || binary_is_go(debug->binary) ||
	    !section_bytes(debug->dwarf, "str").size)
		filter.inline_name = name;
	return filter;
}

/* Clang's units name their strings by index into a table of offsets, whose length precedes it. */
static struct bytes offset_table(const struct unit_filter *filter, Dwarf_Die *unit)
{
	struct bytes all = filter->string_offsets;
	uint64_t base = all.size ? die_number(unit, DW_AT_str_offsets_base, 0) : 0;
	uint32_t length;

	if (base < 8 || base > all.size)
		return (struct bytes){0};
	memcpy(&length, all.start + base - 8, sizeof(length));
	return (struct bytes){.start = all.start + base,
			      .size = length && length < all.size - base ? length
									 : all.size - base};
}

/* One pass for any number of offsets: each position is checked against a small bitmap. */
static bool holds_any(struct bytes haystack, const struct unit_filter *filter)
{
	uint8_t is_low_half[1 << 13] = {0};
	uint32_t word;

	vec_each(offset, &filter->offsets)
		is_low_half[(*offset & 0xffff) >> 3] |= 1 << (*offset & 7);
	for (size_t at = 0; at + sizeof(word) <= haystack.size; at++) {
		memcpy(&word, haystack.start + at, sizeof(word));
		if (!(is_low_half[(word & 0xffff) >> 3] >> (word & 7) & 1))
			continue;
		vec_each(offset, &filter->offsets)
			if (*offset == word)
				return true;
	}
	return false;
}

static bool passes(const struct unit_filter *filter, struct bytes bytes)
{
	if (filter->inline_name &&
	    holds(bytes, filter->inline_name, strlen(filter->inline_name) + 1))
		return true;
	if (filter->offsets.count > OFFSET_COUNT_MAX)
		return holds_any(bytes, filter);
	vec_each(offset, &filter->offsets)
		if (holds(bytes, offset, sizeof(*offset)))
			return true;
	return false;
}

bool unit_may_have(const struct unit_filter *filter, Dwarf_Die *unit, size_t start, size_t end)
{
	struct bytes table;

	if (filter->is_off || start > end || end > filter->section.size)
		return true;
	table = offset_table(filter, unit);
	return passes(filter, table.size ? table
					 : (struct bytes){.start = filter->section.start + start,
							  .size = end - start});
}

struct unit_filter file_filter(struct debug *debug, const char *name)
{
	struct unit_filter filter = {.inline_name = name,
				     .section = section_bytes(debug->dwarf, "line")};
	struct bytes strings = section_bytes(debug->dwarf, "line_str");

	find_offsets(debug, strings, name, &filter);
	/* A name can come with directories, and then the offset is that of the whole path. */
	for (size_t index = 0, count = filter.offsets.count; index < count; index++)
		for (uint32_t at = filter.offsets.items[index]; at && strings.start[at - 1];)
			vec_push(debug->arena, &filter.offsets, --at);
	return filter;
}

bool may_list_file(const struct unit_filter *filter, Dwarf_Die *unit)
{
	uint64_t start = die_number(unit, DW_AT_stmt_list, UINT64_MAX);
	const uint8_t *table;
	uint32_t length, header_length;
	uint16_t version;

	if (filter->section.size < LINE_HEADER_START ||
	    start > filter->section.size - LINE_HEADER_START)
		return true;
	table = filter->section.start + start;
	memcpy(&length, table, sizeof(length));
	memcpy(&version, table + 4, sizeof(version));
	memcpy(&header_length, table + (version < 5 ? 6 : 8), sizeof(header_length));
	return length == UINT32_MAX ||
	       header_length > filter->section.size - start - LINE_HEADER_START ||
	       passes(filter,
		      (struct bytes){.start = table, .size = header_length + LINE_HEADER_START});
}
