#include "symbols/module_names.h"

#include <sys/param.h>
#include <time.h>

#include "arch/arch.h"
#include "base/text.h"

static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = hash_more(hash, *text);
	while (*text++);
	return hash;
}

uint64_t module_key(const char *module)
{
	return hash_text(NAME_HASH_START, module);
}

uint64_t module_symbol_key(const char *module, const char *symbol)
{
	return hash_text(module_key(module), symbol);
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ull + time.tv_nsec;
}

static void release_tables(void *names)
{
	for (size_t index = 0; index < MODULE_TABLE_COUNT; index++)
		arena_release(&((struct module_names *)names)->tables[index].arena);
}

void kernel_follow_modules(struct kernel *kernel, const volatile struct module_log *log)
{
	kernel->module_names = NEW(kernel->arena, struct module_names, log);
	arena_defer(kernel->arena, release_tables, kernel->module_names);
}

/* A module's last function does not reach to whatever is listed next. */
static void keep_module_symbols(struct module_table *table, const symbol_vec *all)
{
	uint64_t page = getpagesize();

	vec_each(symbol, all) {
		const struct symbol *next = symbol;
		struct symbol kept = *symbol;

		if (!symbol->owner)
			continue;
		while (next < all->items + all->count - 1 && next->address == symbol->address)
			next++;
		if (!kept.size || !same(next->owner, symbol->owner) || next->kind != symbol->kind)
			kept.size = MIN(kept.size ?: page, page - symbol->address % page);
		kept.name = arena_strdup(&table->arena, symbol->name);
		kept.owner = arena_strdup(&table->arena, symbol->owner);
		vec_push(&table->arena, &table->symbols, kept);
	}
}

static bool has_new_module(struct module_names *names)
{
	uint64_t count = names->log->count;
	bool has_new = !names->table_count || count - names->changes_seen > MODULE_CHANGE_COUNT;

	for (uint64_t index = names->changes_seen; !has_new && index < count; index++)
		has_new = names->log->changes[index % MODULE_CHANGE_COUNT].is_load;
	names->changes_seen = count;
	return has_new;
}

void kernel_refresh_modules(struct kernel *kernel)
{
	struct module_names *names = kernel->module_names;
	AUTO_ARENA struct arena arena = {0};
	struct kernel fresh = {&arena};
	struct module_table *table;
	uint64_t start = now();

	if (!has_new_module(names) || !succeeded(kernel_load_symbols(&fresh)) ||
	    fresh.has_torn_modules)
		return;
	table = &names->tables[names->table_count++ % MODULE_TABLE_COUNT];
	arena_release(&table->arena);
	*table = (struct module_table){.start = start, .end = now()};
	keep_module_symbols(table, &fresh.symbols);
}

/* Another module's coming matters too: it can take the memory of freed init functions. */
static bool held_then(const volatile struct module_log *log, const struct module_table *table,
		      uint64_t module, uint64_t time)
{
	uint64_t count = log->count, first = MIN(time, table->start), last = MAX(time, table->end);

	for (uint64_t back = 1; back <= count; back++) {
		const volatile struct module_change *change =
			&log->changes[(count - back) % MODULE_CHANGE_COUNT];

		if (back > MODULE_CHANGE_COUNT)
			return false;
		if (change->time < first)
			break;
		if (change->time <= last &&
		    (change->module == module ||
		     (change->is_load && change->time >= table->start && change->time <= time)))
			return false;
	}
	return true;
}

const struct symbol *kernel_symbol_then(struct kernel *kernel, uint64_t address, uint64_t time)
{
	const struct symbol *symbol = kernel_symbol_at(kernel, address);
	struct module_names *names = kernel->module_names;

	if (!names || (symbol && !symbol->owner) || address < MODULE_SPACE_START)
		return symbol;
	kernel_refresh_modules(kernel);
	for (size_t index = 0; index < MIN(names->table_count, MODULE_TABLE_COUNT); index++) {
		symbol = symbol_at(&names->tables[index].symbols, address);
		if (symbol &&
		    held_then(names->log, &names->tables[index], module_key(symbol->owner), time))
			return symbol;
	}
	return NULL;
}

uint64_t module_load_time(const volatile struct module_log *log, const char *module)
{
	uint64_t key = module_key(module), latest = 0;

	for (size_t index = 0; index < MODULE_CHANGE_COUNT; index++)
		if (log->changes[index].module == key && log->changes[index].is_load)
			latest = MAX(latest, log->changes[index].time);
	return latest;
}
