#include "elf/symbol.h"

#include <ctype.h>

#include "base/text.h"

static int by_address(const void *left_pointer, const void *right_pointer)
{
	const struct symbol *left = left_pointer, *right = right_pointer;

	return COMPARE(left->address, right->address) ?: COMPARE(left->order, right->order);
}

#define RADIX_BITS 11
#define RADIX (1 << RADIX_BITS)

struct sort_key {
	uint64_t address;
	size_t index;
};

static void distribute(const struct sort_key *from, struct sort_key *to, size_t count,
		       unsigned shift)
{
	size_t starts[RADIX + 1] = {0};

	for (size_t index = 0; index < count; index++)
		starts[(from[index].address >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t index = 0; index < count; index++)
		to[starts[(from[index].address >> shift) % RADIX]++] = from[index];
}

/* For a kernel's symbols, qsort took a third of a whole `explain`. */
static void radix_sort(struct symbol *symbols, size_t count)
{
	AUTO_FREE struct sort_key *keys = checked_realloc(NULL, 2 * count * sizeof(*keys));
	struct sort_key *spare = keys + count;

	for (size_t index = 0; index < count; index++)
		keys[index] = (struct sort_key){.address = symbols[index].address, .index = index};
	for (unsigned shift = 0; shift < 64; shift += 2 * RADIX_BITS) {
		distribute(keys, spare, count, shift);
		distribute(spare, keys, count, shift + RADIX_BITS);
	}
	/* Moves each symbol once, along the cycles of the permutation. */
	for (size_t start = 0; start < count; start++) {
		struct symbol first = symbols[start];

		for (size_t at = start, from; (from = keys[at].index) != at; at = from) {
			symbols[at] = from == start ? first : symbols[from];
			keys[at].index = at;
		}
	}
}

void symbols_sort(symbol_vec *symbols)
{
	struct symbol *items = symbols->items;
	size_t sorted = 1;

	while (sorted < symbols->count && by_address(&items[sorted - 1], &items[sorted]) <= 0)
		sorted++;
	if (sorted >= symbols->count)
		return;
	radix_sort(items, symbols->count);
	for (size_t first = 0, end = 1; first < symbols->count; first = end++) {
		while (end < symbols->count && items[end].address == items[first].address)
			end++;
		if (end - first > 1)
			qsort(items + first, end - first, sizeof(*items), by_address);
	}
}

/* A label without a size can lie inside a function, so a few earlier symbols are tried too. */
#define LOOK_BACK 16

static const struct symbol *find_at(const symbol_vec *symbols, uint64_t address, bool takes_data)
{
	const struct symbol *found = NULL;
	size_t low = 0, high = symbols->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t index = low; index-- > 0 && (found || low - index <= LOOK_BACK);) {
		const struct symbol *symbol = &symbols->items[index];

		if (found && symbol->address != found->address)
			break;
		if (address - symbol->address < (symbol->size ?: 1) &&
		    (takes_data || symbol->kind != SYMBOL_DATA))
			found = symbol;
	}
	return found;
}

const struct symbol *symbol_at(const symbol_vec *symbols, uint64_t address)
{
	return find_at(symbols, address, true);
}

const struct symbol *function_symbol_at(const symbol_vec *symbols, uint64_t address)
{
	return find_at(symbols, address, false);
}

bool symbol_is_cold(const char *name)
{
	const char *cold = strstr(name, ".cold");

	return cold && (!cold[5] || cold[5] == '.');
}

static const struct suffix {
	const char *text;
	bool changes_signature;
} suffixes[] = {
	{.text = ".constprop.", .changes_signature = true},
	{.text = ".isra.", .changes_signature = true},
	{.text = ".part.", .changes_signature = true},
	{.text = ".specialized.", .changes_signature = true},
	{.text = ".lto_priv."},
	{.text = ".llvm."},
	{.text = ".__uniq."},
};

/* A number follows each compiler suffix, which tells it from the dots in Go's names. */
static const struct suffix *suffix_at(const char *dot)
{
	for (size_t index = 0; index < COUNT_OF(suffixes); index++)
		if (starts_with(dot, suffixes[index].text) &&
		    isdigit((unsigned char)dot[strlen(suffixes[index].text)]))
			return &suffixes[index];
	return NULL;
}

size_t symbol_source_length(const char *name)
{
	const char *dot = strchrnul(name, '.');

	while (*dot && !suffix_at(dot))
		dot = strchrnul(dot + 1, '.');
	return dot - name;
}

bool symbol_is_clone(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if (suffix_at(dot) && suffix_at(dot)->changes_signature)
			return true;
	return false;
}

bool symbol_is_part(const char *name)
{
	const char *dot = strstr(name, ".part.");

	return dot && suffix_at(dot);
}

bool symbol_may_drop_result(const char *name)
{
	return symbol_is_clone(name) && (strstr(name, ".isra.") || symbol_is_part(name));
}

bool symbol_is_padding(const char *name)
{
	return starts_with(name, "__pfx_") || starts_with(name, "__cfi_");
}
