/* The one site of a watchpoint: a variable with a fixed address, or a bare address. */
#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/text.h"
#include "dwarf/statics.h"
#include "elf/got.h"
#include "process/programs.h"
#include "resolve/expr/evaluate.h"
#include "resolve/expr/globals.h"
#include "resolve/sites/provider.h"
#include "resolve/sites/target.h"
#include "spec/cursor.h"

static uint64_t largest_size_at(uint64_t address, uint64_t room)
{
	uint64_t size = WORD_SIZE;

	while (size > 1 && (size > room || address % size))
		size /= 2;
	return size;
}

/* kallsyms has no sizes, only the distance to the next symbol. */
static bool find_symbol(struct resolver *resolver, const struct site *site, const char *name,
			uint64_t *address, uint64_t *size)
{
	symbol_refs found = site->target.binary
				    ? variables_named(resolver->arena, site->target.binary, name)
				    : (symbol_refs){0};
	const struct symbol *symbol = found.count == 1 ? found.items[0] : NULL;

	if (!site->target.binary && succeeded(kernel_load_symbols(&resolver->kernel)))
		symbol = kernel_symbol_named(&resolver->kernel, name);
	if (!symbol || symbol->kind != SYMBOL_DATA)
		return false;
	*address = symbol->address;
	*size = site->target.binary ? symbol->size
				    : largest_size_at(symbol->address, symbol->size ?: WORD_SIZE);
	return true;
}

static FALLIBLE evaluate_variable(struct site_search *search, struct site *site,
				  struct value *value)
{
	struct arena *arena = search->resolver->arena;
	struct spec spec = {.text = search->place->name};
	struct cursor cursor = {.arena = arena, .text = spec.text};
	struct evaluation evaluation = {
		.resolver = search->resolver, .arena = arena, .spec = &spec, .site = site};
	struct result result;
	struct node *node;

	TRY(parse_fetcharg(&cursor, &node));
	if (!at_end(&cursor))
		return expected(&cursor, "the end of the variable");
	TRY(evaluate(&evaluation, node, &result));
	*value = result.has_value ? result.value : (struct value){0};
	return NULL;
}

/* A library reaches its own exported variable through the GOT. */
static const struct expr *behind_got(struct arena *arena, struct binary *binary,
				     const struct expr *address)
{
	const struct got_entry *entry = binary && address && address->kind == EXPR_LOAD &&
							address->left->kind == EXPR_ADDRESS
						? binary_got_entry_at(binary, address->left->number)
						: NULL;
	symbol_refs found = entry && entry->name ? variables_named(arena, binary, entry->name)
						 : (symbol_refs){0};

	return found.count == 1 ? expr_address(arena, found.items[0]->address, NULL) : address;
}

static FALLIBLE find_variable(struct site_search *search, struct site *site, uint64_t *size)
{
	const struct place *place = search->place;
	struct value value = {0};
	struct bprobe_error *error = evaluate_variable(search, site, &value);
	const struct expr *base =
		value.expr ? expr_split_offset(value.expr, &site->target.address) : NULL;

	base = behind_got(search->resolver->arena, site->target.binary, base);
	if (error &&
	    find_symbol(search->resolver, site, place->name, &site->target.address, size)) {
		error_discard(error);
		return NULL;
	}
	if (error) {
		const struct expr *address;

		error->span = place->name_span;
		if (!succeeded(site_symbol_address(search->resolver, site, place->name, &address)))
			return error;
		error_discard(error);
		return error_at(place->name_span,
				"%s is a function, or the name of several variables", place->name);
	}
	if (value.place != VALUE_IN_MEMORY || !base || base->kind != EXPR_ADDRESS)
		return error_hint(
			error_at(place->name_span, "%s has no fixed address%s%s", place->name,
				 value.expr && value_unavailable_reason(&value) ? ": " : "",
				 value.expr ? value_unavailable_reason(&value) ?: "" : ""),
			"print its address with &, and give that to watch:");
	if (value.bits)
		return error_at(place->name_span, "%s is a bitfield; a watchpoint sees whole bytes",
				place->name);
	site->target.address += base->number;
	site->target.sampling.watched = value.type;
	*size = value.type ? type_size(value.type) : WORD_SIZE;
	return NULL;
}

/* Without a target, a variable is the traced program's if that has one of the name. */
static FALLIBLE find_owner(struct site_search *search, struct binary **binary)
{
	const struct place *place = search->place;
	struct arena *arena = search->resolver->arena;
	const char *name = arena_strndup(arena, place->name, strcspn(place->name, ".[-"));

	TRY(find_target_binary(search->resolver, place, binary));
	if (place->target && (!*binary || (*binary)->is_kernel))
		return error_hint(error_at(place->target_span, "%s is not a program or a library",
					   place->target),
				  "a variable of the kernel or a module takes no target: watch:%s",
				  place->name);
	if (!place->target)
		vec_each(program, files_programs(&search->resolver->files))
			if (!*binary && (*program)->elf &&
			    variables_named(arena, *program, name).count)
				*binary = *program;
	return *binary ? error_locate(binary_require_elf(*binary), place->span) : NULL;
}

static FALLIBLE check_watched(struct site_search *search, const struct site *site, uint64_t size)
{
	const struct place *place = search->place;
	const struct files *files = &search->resolver->files;
	const struct binary *program =
		site->target.binary ? program_taking_over(search->resolver, site->target.binary,
							  site->target.address)
				    : NULL;

	if (program)
		return error_hint(error_at(place->span,
					   "%s has its own copy of %s, which is the one in use",
					   program->path, place->name),
				  "did you mean 'watch:%s:%s'?", program->path, place->name);
	if (!is_watchable_size(size))
		return error_hint(error_at(place->name_span,
					   "%s has %" PRIu64
					   " bytes, and a watchpoint's size is 1, 2, 4 or 8",
					   place->name, size),
				  "watch one member or element, or its start with %s:%" PRIu64,
				  place->name, largest_size_at(site->target.address, size));
	if (site->target.address % size)
		return error_at(place->span,
				"0x%" PRIx64 " is not aligned to %" PRIu64
				" bytes, as a watchpoint of that size must be",
				site->target.address, size);
	if (!site->target.address)
		return error_at(place->name_span, "the address is 0, or the kernel hides it");
	if (site->target.sampling.is_in_program && !files->pids.count && !files->command &&
	    (!site->target.binary || search->resolver->mode.outlives_process))
		return error_hint(error_at(place->span, "this address is in a process"),
				  "say which with -p PID");
	return NULL;
}

static FALLIBLE find_watchpoint_site(struct site_search *search)
{
	const struct place *place = search->place;
	struct arena *arena = search->resolver->arena;
	bool is_address = is_digit(*place->name);
	struct site site = {.kind = SITE_WATCHPOINT,
			    .function = is_address ? "watch" : place->name,
			    .label = arena_printf(arena, "watch:%s", place->name),
			    .target.sampling = {.type = PERF_TYPE_BREAKPOINT,
						.period = 1,
						.watches_reads = place->watches_reads}};
	struct sampling *sampling = &site.target.sampling;
	uint64_t size = largest_size_at(place->number, WORD_SIZE);

	if (!is_address)
		TRY(find_owner(search, &site.target.binary));
	sampling->is_in_program =
		is_address ? (int64_t)place->number >= 0 : site.target.binary != NULL;
	if (is_address)
		site.target.address = place->number;
	else
		TRY(find_variable(search, &site, &size));
	TRY(check_watched(search, &site, place->size ?: size));
	if (!sampling->watched || (place->size && place->size != size))
		sampling->watched = type_integer(place->size ?: size, false);
	add_site(search, &site);
	return NULL;
}

const struct site_provider watchpoint_sites = {.find = find_watchpoint_site};
