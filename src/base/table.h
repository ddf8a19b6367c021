/* A hash table from bytes to a pointer, which lives in an arena. */
#pragma once

#include "base/arena.h"

struct table {
	struct table_entry *entries;
};

void *table_get(const struct table *table, const void *key, size_t size);
/* Where the key's value is kept; it holds NULL if the key is new. The key is copied. */
void **table_slot(struct arena *arena, struct table *table, const void *key, size_t size);

#define table_get_name(table, name) table_get(table, name, strlen(name))
#define table_name_slot(arena, table, name) table_slot(arena, table, name, strlen(name))
