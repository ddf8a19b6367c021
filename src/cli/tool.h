/* A ready-made tool: a spec file whose first comment is its help. docs/tools.md has the format. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define TOOL_OPTION_MAX 32

struct tool {
	const char *name;
	char *text;
	size_t length;
	char *summary, *help;
	char *argument, *default_value; /* NULL if it has none */
	char *options[TOOL_OPTION_MAX]; /* each with its value after a space */
	size_t option_count;
};

/* These do not return on an error. A name with a slash is the path of a user's own tool. */
void tool_open(const char *name, struct tool *tool);
/* The text with the value in the place of ${ARGUMENT}. The caller frees it. */
char *tool_fill_in(const struct tool *tool, const char *text, const char *value);

void tool_release(struct tool *tool);
void print_tool_help(const struct tool *tool);
