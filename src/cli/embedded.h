/* The files that are built into the command. Each table ends in a row without a name. */
#pragma once

#include <string.h>

struct embedded_file {
	const char *name; /* without its folder and its suffix */
	const char *text;
};

extern const struct embedded_file embedded_tools[], embedded_pages[];

static inline const struct embedded_file *find_embedded(const struct embedded_file *table,
							const char *name)
{
	while (table->name && strcmp(table->name, name) != 0)
		table++;
	return table->name ? table : NULL;
}
