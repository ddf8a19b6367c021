#include "resolve/sites/target_files.h"

#include "base/text.h"
#include "elf/symtab.h"
#include "process/dynamic_linker.h"
#include "process/file_search.h"
#include "process/mapped_files.h"
#include "process/programs.h"
#include "resolve/resolver.h"
#include "resolve/sites/search.h"

bool defines_place(const struct site_search *search, struct binary *binary)
{
	/* A hint does not justify a search for a debug file, which can be a download. */
	bool has_own =
		binary->cache.has_symbols || binary_section(binary, ".symtab", &(GElf_Shdr){0});
	const symbol_vec *symbols = has_own ? binary_symbols(binary) : binary_exports(binary);

	vec_each(symbol, symbols)
		if (symbol->kind != SYMBOL_DATA && is_wanted(search, symbol->name))
			return true;
	return false;
}

binary_vec target_files(struct resolver *resolver, const struct place *place, struct binary *first)
{
	struct files *files = &resolver->files;
	binary_vec named = {0}, all = {0};

	if (strchr(place->target, '/'))
		add_file_once(files, &named, first);
	else
		named = files_find_all(files, place->target);
	add_file_once(files, &all, first);
	vec_each(each, &named) {
		add_file_once(files, &all, *each);
		files_add_versions(files, *each, &all);
	}
	return all;
}

/* A static program is its own C library. A glob would match the program's other functions too. */
static void add_static_programs(const struct site_search *search, binary_vec *list)
{
	const struct place *place = search->place;
	struct files *files = &search->resolver->files;

	if (place->kind != PLACE_FUNCTION || place->is_glob ||
	    !is_short_for(place->target, "libc.so.6"))
		return;
	vec_each(program, files_programs(files)) {
		if (!(*program)->elf || (*program)->interpreter || holds_file(list, *program) ||
		    !binary_symbols(*program)->count || !defines_place(search, *program))
			continue;
		add_file_once(files, list, *program);
		if (search->spec)
			notify_once(search->resolver,
				    "%s is linked statically, so its own %s is probed too",
				    (*program)->path, place->name);
	}
}

/* `absence` keeps the first error of a file that does not have the place. */
static void add_file(struct site_search *search, struct binary *binary, file_finder *find,
		     struct bprobe_error **absence)
{
	struct site_search part = {.resolver = search->resolver,
				   .place = search->place,
				   .form = search->form,
				   .is_listing = search->is_listing,
				   .spec = search->spec,
				   .skipped = search->skipped};
	struct bprobe_error *error;

	prepare_pattern(&part);
	error = find(&part, binary);
	search->skipped = part.skipped;
	if (!error)
		vec_each(site, &part.found)
			vec_push(search->resolver->arena, &search->found, *site);
	else if (search->place->name && defines_place(search, binary))
		note_skipped(search, binary->path, error);
	else if (*absence)
		error_discard(error);
	else
		*absence = error;
}

/* An offset means something only in the file that it was taken from. */
static void report_files_left(const struct site_search *search, const binary_vec *all)
{
	for (size_t index = 1; search->spec && index < all->count; index++)
		notify_once(search->resolver,
			    "an offset fits one file, so '%s' is taken as %s; %s%s is left out",
			    search->place->target, all->items[0]->path,
			    same(all->items[0]->path, all->items[index]->path)
				    ? "another version of "
				    : "",
			    all->items[index]->path);
}

static FALLIBLE search_files(struct site_search *search, const binary_vec *all, file_finder *find)
{
	AUTO_ERROR struct bprobe_error *absence = NULL;
	const site_vec *found = &search->found;

	if (all->count == 1)
		return find(search, all->items[0]);
	vec_each(binary, all)
		add_file(search, *binary, find, &absence);
	/* One file can lack the debug information that the fields need. */
	vec_each(site, found)
		(*site)->match.is_optional |= found->items[0]->target.binary !=
					      found->items[found->count - 1]->target.binary;
	return found->count || search->skipped.count ? NULL : take_error(&absence);
}

struct bprobe_error *search_target_files(struct site_search *search, struct binary *first,
					 file_finder *find)
{
	const struct place *place = search->place;
	binary_vec all = target_files(search->resolver, place, first);

	if (place->kind == PLACE_ADDRESS || place->has_offset) {
		report_files_left(search, &all);
		return find(search, first);
	}
	add_static_programs(search, &all);
	return search_files(search, &all, find);
}

/* Whether an earlier file exports every such function that this one does, and so takes its calls.
 */
static bool is_interposed(const struct site_search *search, const binary_vec *order,
			  struct binary *binary)
{
	AUTO_ARENA struct arena arena = {0};
	struct table earlier = {0};
	size_t count = 0;

	if (!holds_file(order, binary))
		return false;
	for (struct binary **other = order->items; *other != binary; other++)
		vec_each(symbol, binary_exports(*other))
			if (symbol->kind != SYMBOL_DATA && is_wanted(search, symbol->name))
				*table_name_slot(&arena, &earlier, symbol->name) = symbol;
	vec_each(symbol, binary_exports(binary)) {
		if (symbol->kind == SYMBOL_DATA || !is_wanted(search, symbol->name))
			continue;
		if (!table_get_name(&earlier, symbol->name))
			return false;
		count++;
	}
	return count;
}

static void add_definers(const struct site_search *search, const binary_vec *mapped,
			 const binary_vec *order, binary_vec *all)
{
	vec_each(binary, mapped)
		if ((*binary)->elf && !holds_file(all, *binary) && defines_place(search, *binary) &&
		    !is_interposed(search, order, *binary))
			add_file_once(&search->resolver->files, all, *binary);
}

struct bprobe_error *search_traced_files(struct site_search *search, file_finder *find)
{
	struct files *files = &search->resolver->files;
	const struct place *place = search->place;
	binary_vec all = {0};

	if (!files->command && !files->pids.count)
		return error_hint(
			error_of_absence(error_at(place->target_span,
						  "* stands for the files of a traced process")),
			"give -p PID or -- CMD, or name the file");
	if (files->command)
		add_definers(search, files_mapped(files), files_mapped(files), &all);
	vec_each(pid, &files->pids) {
		binary_vec mapped = files_of_process(files, *pid),
			   order = lookup_order_of(files, *pid);

		add_definers(search, &mapped, &order, &all);
	}
	if (!all.count)
		return error_of_absence(
			error_at(place->name_span,
				 "no file of the traced program has a function '%s'", place->name));
	return search_files(search, &all, find);
}
