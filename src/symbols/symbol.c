#include "symbols/symbol.h"

static int by_address(const void *left_pointer, const void *right_pointer)
{
	const struct symbol *left = left_pointer, *right = right_pointer;

	return COMPARE(left->address, right->address) ?: COMPARE(left->order, right->order);
}

void symbols_sort(symbol_vec *symbols)
{
	vec_sort(symbols, by_address);
}

/* A label without a size can lie inside a function, so a few earlier symbols are tried too. */
#define LOOK_BACK 16

const struct symbol *symbol_at(const symbol_vec *symbols, uint64_t address)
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
		if (address - symbol->address < (symbol->size ?: 1))
			found = symbol;
	}
	return found;
}

bool symbol_is_cold(const char *name)
{
	const char *cold = strstr(name, ".cold");

	return cold && (!cold[5] || cold[5] == '.');
}
