#include "base/table.h"

#define uthash_malloc(size) arena_alloc(arena, size)
#define uthash_free(memory, size) ((void)0)
#include <uthash.h>

struct table_entry {
	UT_hash_handle hh;
	void *value;
};

static struct table_entry *find(const struct table *table, const void *key, size_t size)
{
	struct table_entry *entry;

	HASH_FIND(hh, table->entries, key, size, entry);
	return entry;
}

void *table_get(const struct table *table, const void *key, size_t size)
{
	struct table_entry *entry = find(table, key, size);

	return entry ? entry->value : NULL;
}

void **table_slot(struct arena *arena, struct table *table, const void *key, size_t size)
{
	struct table_entry *entry = find(table, key, size);

	if (!entry) {
		const void *copy = arena_copy(arena, key, size);

		entry = arena_alloc(arena, sizeof(*entry));
		HASH_ADD_KEYPTR(hh, table->entries, copy, size, entry);
	}
	return &entry->value;
}
