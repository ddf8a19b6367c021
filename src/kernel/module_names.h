/* Names for addresses in modules, which are right for the time at which an address was seen. */
#pragma once

#include "kernel/kallsyms.h"
#include "kernel/kernel.h"

#define MODULE_TABLE_COUNT 8

/* The modules' symbols, as they were read between two times. */
struct module_table {
	struct arena arena;
	symbol_vec symbols;
	struct table settled; /* the modules that were past their init functions */
	uint64_t start, end;
};

struct module_names {
	const volatile struct module_log *log;
	struct module_table
		tables[MODULE_TABLE_COUNT]; /* a ring; the older keep only what has changed since */
	size_t table_count;
	uint64_t changes_seen; /* by the latest table */
	struct kallsyms kallsyms;
	uint64_t last_attempt;
	struct table lasting_names; /* those that have been given out */
	struct symbol found;
};

uint64_t module_key(const char *module);
uint64_t module_symbol_key(const char *module, const char *symbol);

/* From now on names go by this log, which must outlive their use. */
void kernel_follow_modules(struct kernel *kernel, const volatile struct module_log *log);
/* Reads the modules' symbols, if a module has come since the last time. */
void kernel_refresh_modules(struct kernel *kernel);
/*
 * The symbol at the address at that time, or NULL if unsure. Only its texts outlast the next call.
 */
const struct symbol *kernel_symbol_then(struct kernel *kernel, uint64_t address, uint64_t time);
/* When the log last saw the module come; 0 if never. */
uint64_t module_load_time(const volatile struct module_log *log, const char *module);
