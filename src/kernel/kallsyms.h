/* Reading /proc/kallsyms goes by position, so it skips lines when a module loads or unloads. */
#pragma once

#include "base/clock.h"
#include "bpf/abi/module_watch.h"
#include "elf/symbol.h"

/* A reader that can be used repeatedly. It learns how much of the file no module changes. */
struct kallsyms {
	const volatile struct module_log *log; /* may be NULL */
	size_t steady_bytes;		       /* at the start, which no module changes */
	bool wants_only_modules; /* then `text` can start anywhere before their lines */
	char *text;
	const char *modules; /* what /proc/modules said of them meanwhile */
	uint64_t start;	     /* when the reading of their lines began */
	bool is_torn;	     /* they kept changing, and some of their lines may be missing */
};

enum module_stage {
	MODULE_UNLISTED, /* such as "bpf", which owns symbols and is no module */
	MODULE_LIVE,
	MODULE_CHANGING
};

/* Sets errno on failure. */
bool read_kallsyms(struct kallsyms *kallsyms, struct arena *arena);
/* In the file's order. Their names point into the text, which is cut up. */
symbol_vec parse_kallsyms(struct arena *arena, char *text);
void sort_and_measure(symbol_vec *symbols);
enum module_stage module_stage_in(const struct kallsyms *kallsyms, const char *module);

struct init_text {
	uint64_t start, size; /* the size is an upper bound */
};

/* A module's init text. While ftrace is in use, kallsyms lists its functions even once freed. */
struct init_text init_text_of(const char *module);

static inline bool init_text_holds(struct init_text text, uint64_t address)
{
	return address - text.start < text.size;
}
