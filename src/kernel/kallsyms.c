#include "kernel/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "arch/arch.h"
#include "base/file.h"
#include "base/libc.h"
#include "base/text.h"

/* kallsyms gives no sizes. A larger gap than this lies between two parts of memory. */
#define SYMBOL_SIZE_MAX (16u << 20)
#define READ_ATTEMPTS 4
#define PIECE_BYTES 65536
/* The kernel formats up to a page more than it is asked for. */
#define READ_AHEAD 8192

/* "\nNAME STATE ADDRESS" for each module, without the use counts, which keep changing. */
static const char *list_modules(const volatile struct module_log *log, struct arena *arena)
{
	AUTO_BUFFER struct buffer list = {0};
	char *text;

	/* A module that has come and gone again leaves the list as it was. */
	if (log)
		put_unsigned(&list, log->count);
	text = read_file(arena, "/proc/modules");
	for (char *line; (line = strsep(&text, "\n")) && *line;) {
		put_format(&list, "\n%s ", strsep(&line, " "));
		for (int skipped = 0; skipped < 3; skipped++)
			strsep(&line, " ");
		put_text(&list, line ?: "");
	}
	return buffer_to_arena(&list, arena);
}

/* What follows the module's name in the list, or NULL. */
static const char *find_module(const char *list, const char *module)
{
	AUTO_ARENA struct arena arena = {0};
	const char *start = arena_printf(&arena, "\n%s ", module), *line = strstr(list, start);

	return line ? line + strlen(start) : NULL;
}

enum module_stage module_stage_in(const struct kallsyms *kallsyms, const char *module)
{
	const char *state = find_module(kallsyms->modules, module);

	if (!state)
		return MODULE_UNLISTED;
	return starts_with(state, "Live") ? MODULE_LIVE : MODULE_CHANGING;
}

/* The module's other code starts at the address in the list, and is all in one piece. */
struct init_text init_text_of(const char *module)
{
	AUTO_ARENA struct arena arena = {0};
	const char *path = arena_printf(&arena, "/sys/module/%s/sections/.init.text", module);
	uint64_t start = strtoull(read_file(&arena, path) ?: "", NULL, 16), rest;
	const char *state = start ? find_module(list_modules(NULL, &arena), module) : NULL;

	if (!state)
		return (struct init_text){0};
	rest = strtoull(strchrnul(state, ' '), NULL, 16);
	return (struct init_text){.start = start,
				  .size = (rest > start ? rest : UINT64_MAX) - start};
}

/* Without `keeps`, the text passes through in pieces: all of it takes several megabytes. */
static bool read_steady_part(int fd, struct buffer *text, size_t length, bool keeps)
{
	ssize_t got = 1;

	for (; length && got > 0; length -= got) {
		size_t wanted = MIN(length, PIECE_BYTES);

		got = TEMP_FAILURE_RETRY(read(fd, buffer_room(text, wanted), wanted));
		if (got < 0)
			return false;
		text->length += keeps ? got : 0;
	}
	return true;
}

/* The kernel's own lines come first and take the longest. Changes during those do no harm. */
static bool read_once(struct kallsyms *kallsyms, struct arena *arena)
{
	AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	AUTO_BUFFER struct buffer steady = {0};
	size_t length;

	if (fd < 0 ||
	    !read_steady_part(fd, &steady, kallsyms->steady_bytes, !kallsyms->wants_only_modules))
		return false;
	kallsyms->start = monotonic_time();
	kallsyms->modules = list_modules(kallsyms->log, arena);
	kallsyms->text = read_descriptor(arena, fd, &length);
	if (!kallsyms->text)
		return false;
	kallsyms->is_torn = !same(kallsyms->modules, list_modules(kallsyms->log, arena));
	if (steady.length) {
		put_bytes(&steady, kallsyms->text, length);
		kallsyms->text = buffer_to_arena(&steady, arena);
	}
	if (kallsyms->steady_bytes)
		return true;
	length = strchrnul(kallsyms->text, '\t') - kallsyms->text;
	kallsyms->steady_bytes = length > READ_AHEAD ? length - READ_AHEAD : 0;
	return true;
}

bool read_kallsyms(struct kallsyms *kallsyms, struct arena *arena)
{
	for (int attempt = 1; read_once(kallsyms, arena); attempt++)
		if (!kallsyms->is_torn || attempt == READ_ATTEMPTS)
			return true;
	return false;
}

/* "ffffffff81000000 T name\t[module]" */
static void add_symbol(struct arena *arena, symbol_vec *symbols, char *line)
{
	struct symbol symbol = {.address = strtoull(line, &line, 16), .order = symbols->count};
	char *tab;

	if (strnlen(line, 4) < 4)
		return;
	symbol.kind = strchr("tTwW", line[1]) ? SYMBOL_FUNCTION : SYMBOL_DATA;
	symbol.name = line + 3;
	if ((tab = strchr(line, '\t')) && tab[1]) {
		*tab = '\0';
		symbol.owner = tab + 2;
		tab[2 + strcspn(tab + 2, "]")] = '\0';
	}
	if (!is_mapping_symbol(symbol.name))
		vec_push(arena, symbols, symbol);
}

/*
 * The gap after the kernel's last symbol, or after a module's last variable, is not that symbol's.
 * It can hold code that was loaded later, such as bprobe's own programs.
 */
static bool reaches(const struct symbol *symbol, const struct symbol *next)
{
	if (next->address - symbol->address > SYMBOL_SIZE_MAX)
		return false;
	return same(symbol->owner ?: "", next->owner ?: "") ||
	       (symbol->owner && symbol->kind == SYMBOL_FUNCTION);
}

void sort_and_measure(symbol_vec *symbols)
{
	const struct symbol *next = NULL;

	symbols_sort(symbols);
	for (size_t index = symbols->count; index-- > 0;) {
		struct symbol *symbol = &symbols->items[index];

		if (index + 1 < symbols->count && symbol[1].address != symbol->address)
			next = symbol + 1;
		symbol->size = next && reaches(symbol, next) ? next->address - symbol->address : 0;
	}
}

/* A kernel whose data section is marked executable lists its variables as text. */
static void find_variables_among_text(symbol_vec *symbols)
{
	uint64_t text_end = UINT64_MAX, init_start = 0, init_end = 0;

	vec_each(symbol, symbols) {
		if (symbol->owner || symbol->name[0] != '_')
			continue;
		if (same(symbol->name, "_etext"))
			text_end = symbol->address;
		else if (same(symbol->name, "_sinittext"))
			init_start = symbol->address;
		else if (same(symbol->name, "_einittext"))
			init_end = symbol->address;
	}
	vec_each(symbol, symbols)
		if (!symbol->owner && symbol->address > text_end &&
		    (symbol->address < init_start || symbol->address > init_end))
			symbol->kind = SYMBOL_DATA;
}

symbol_vec parse_kallsyms(struct arena *arena, char *text)
{
	symbol_vec symbols = {0};
	size_t lines = 0;

	for (const char *at = text; at && (at = strchr(at, '\n')); at++)
		lines++;
	vec_reserve(arena, &symbols, lines);
	for (char *line; (line = strsep(&text, "\n"));)
		add_symbol(arena, &symbols, line);
	find_variables_among_text(&symbols);
	return symbols;
}
