#include "resolve/sites/reach.h"

#include "base/text.h"
#include "elf/symtab.h"
#include "process/dynamic_linker.h"
#include "process/mapped_files.h"
#include "process/programs.h"
#include "resolve/resolver.h"
#include "resolve/sites/search.h"
#include "resolve/sites/target_files.h"

/* The workers of one parent are alike, and each takes a read of its mappings. */
#define PROCESSES_ASKED 16

static binary_vec probed_files(const struct site_search *search)
{
	binary_vec list = {0};

	vec_each(site, &search->found)
		add_file_once(&search->resolver->files, &list, (*site)->target.binary);
	return list;
}

static bool holds_any(const binary_vec *list, const binary_vec *wanted)
{
	vec_each(each, wanted)
		if (holds_file(list, *each))
			return true;
	return false;
}

static const char *name_of(const struct binary *binary)
{
	string_vec sonames = binary_dynamic_strings(binary, DT_SONAME);

	return sonames.count ? sonames.items[0] : file_name_of(binary->path);
}

/* A file in use that is likely the one meant: another copy, or one with the library linked in. */
static const struct binary *find_stand_in(const struct site_search *search, const binary_vec *used,
					  const struct binary *probed)
{
	vec_each(each, used)
		if (same(name_of(*each), name_of(probed)))
			return *each;
	if (search->place->kind != PLACE_FUNCTION || search->place->is_glob ||
	    !binary_is_library(probed))
		return NULL;
	vec_each(each, used)
		if (defines_place(search, *each))
			return *each;
	return NULL;
}

static void report_stand_in(struct resolver *resolver, const struct binary *probed,
			    const struct binary *stand_in)
{
	notify_once(resolver, "the probe is on %s, but the traced program uses %s instead",
		    probed->path, stand_in->path);
}

/* Whoever gives a path or a program with a command knows the file, and likely runs a wrapper. */
static void warn_of_unloaded_file(const struct site_search *search, const binary_vec *probed)
{
	struct resolver *resolver = search->resolver;
	struct files *files = &resolver->files;
	const struct binary *file = probed->items[0], *stand_in;
	bool is_library = binary_is_library(file);
	const binary_vec *used =
		is_library || files->pids.count ? files_mapped(files) : files_programs(files);
	const char *target = search->place->target ?: "";

	if (!used->count || holds_any(used, probed))
		return;
	stand_in = find_stand_in(search, used, file);
	if (stand_in)
		report_stand_in(resolver, file, stand_in);
	else if (!files->command)
		notify_once(resolver, "no traced process has %s loaded; it fires once one does",
			    file->path);
	else if (is_library && !strchr(target, '/'))
		notify_once(resolver,
			    "%s is not linked with %s, so that is taken as %s; if it loads or runs "
			    "something with a copy of its own, give that copy's path",
			    files->command, target, file->path);
}

/* A call that asks for a version passes over a definition that has another. */
static const struct symbol *find_interposed(const struct table *probed, struct binary *other)
{
	vec_each(symbol, binary_exports(other)) {
		const struct symbol *own = table_get_name(probed, symbol->name);

		if (own && symbol->kind != SYMBOL_DATA &&
		    (!symbol->owner || !own->owner || same(symbol->owner, own->owner)))
			return symbol;
	}
	return NULL;
}

/* The site of an IFUNC has the function's name, and the symbol of an implementation. */
static struct table probed_exports(struct arena *arena, const struct site_search *search,
				   struct binary *library)
{
	struct table names = {0}, exports = {0};

	vec_each(site, &search->found) {
		if ((*site)->target.binary != library)
			continue;
		*table_name_slot(arena, &names, (*site)->function) = *site;
		if ((*site)->target.symbol &&
		    !((*site)->match.point && (*site)->match.point->is_inlined))
			*table_name_slot(arena, &names, (*site)->target.symbol) = *site;
	}
	vec_each(symbol, binary_exports(library))
		if (!symbol->is_old_version && table_get_name(&names, symbol->name))
			*table_name_slot(arena, &exports, symbol->name) = symbol;
	return exports;
}

/* The first definition in the order of lookup takes the calls, as another allocator's does. */
static void warn_of_interposer(const struct site_search *search, const binary_vec *probed,
			       const binary_vec *order, struct binary *library)
{
	AUTO_ARENA struct arena arena = {0};
	struct table exports = probed_exports(&arena, search, library);

	vec_each(other, order) {
		const struct symbol *symbol;
		const char *name;

		if (holds_file(probed, *other) || !exports.entries)
			return;
		if (!(symbol = find_interposed(&exports, *other)))
			continue;
		name = source_name(&arena, symbol->name);
		notify_once(search->resolver,
			    "%s has a %s of its own, which takes the program's calls, so %s gets "
			    "only those that are passed on; probe %s:%s",
			    (*other)->path, name, file_name_of(library->path), (*other)->path,
			    name);
		return;
	}
}

static void warn_of_interposers(const struct site_search *search, const binary_vec *probed)
{
	struct files *files = &search->resolver->files;
	struct binary *library = probed->items[0];
	binary_vec programs = {0};

	if (search->place->kind == PLACE_USDT || !binary_is_library(library) ||
	    !holds_file(files_mapped(files), library))
		return;
	if (files->command)
		warn_of_interposer(search, probed, files_mapped(files), library);
	for (size_t index = 0; index < files->pids.count && index < PROCESSES_ASKED; index++) {
		struct binary *program = files_program_of(files, files->pids.items[index]);
		binary_vec order;

		if (holds_file(&programs, program))
			continue;
		add_file_once(files, &programs, program);
		order = lookup_order_of(files, files->pids.items[index]);
		/* What came through dlopen may bind to its own definitions. */
		if (holds_file(&order, library))
			warn_of_interposer(search, probed, &order, library);
	}
}

static bool holds_process(const pid_vec *pids, pid_t wanted)
{
	vec_each(pid, pids)
		if (*pid == wanted)
			return true;
	return false;
}

/* A worker runs its parent's program, and a wrapper's child has the file that the wrapper lacks. */
static bool may_do_the_work(struct files *files, const binary_vec *probed, pid_t child)
{
	binary_vec mapped;

	if (holds_file(files_programs(files), files_program_of(files, child)))
		return true;
	if (!probed->count || holds_any(files_mapped(files), probed))
		return false;
	mapped = files_of_process(files, child);
	return holds_any(&mapped, probed);
}

static void warn_of_children(struct resolver *resolver, const binary_vec *probed)
{
	struct files *files = &resolver->files;
	AUTO_ARENA struct arena arena = {0};
	pid_vec parents = {0};
	size_t asked = 0;

	vec_each(pid, &files->pids)
		vec_push(&arena, &parents, *pid);
	for (size_t next = 0; next < parents.count && asked < PROCESSES_ASKED; next++) {
		pid_vec children = process_children(&arena, parents.items[next]);

		vec_each(child, &children) {
			if (*child == getpid() || holds_process(&files->pids, *child) ||
			    asked++ >= PROCESSES_ASKED)
				continue;
			if (may_do_the_work(files, probed, *child)) {
				notify_once(resolver,
					    "process %d has children that may do the work, such as "
					    "%d, and -p leaves them out; %s",
					    parents.items[next], *child,
					    resolver->mode.outlives_process
						    ? "--cgroup can cover them"
						    : "-f traces them too");
				return;
			}
			vec_push(&arena, &parents, *child);
		}
	}
}

void warn_of_unreached_sites(const struct site_search *search)
{
	struct resolver *resolver = search->resolver;
	const struct files *files = &resolver->files;
	binary_vec probed = probed_files(search);

	if (probed.count && (files->command || files->pids.count)) {
		warn_of_unloaded_file(search, &probed);
		warn_of_interposers(search, &probed);
	}
	if (!files->has_children && !resolver->scope.tids.count)
		warn_of_children(resolver, &probed);
	vec_each(file, &probed)
		if ((*file)->unreached_user)
			notify_once(
				resolver,
				"%s cannot fire in process %d: overlayfs has copied the file up "
				"since it was mapped, and the lower layer is out of reach. Attach "
				"from where the layers are, or restart the process",
				(*file)->path, (*file)->unreached_user);
}

static void check_again(struct site_search *search, pid_t pid)
{
	struct files *files = &search->resolver->files;
	binary_vec probed = probed_files(search), mapped, order;
	const struct binary *stand_in;

	if (!probed.count || !binary_is_library(probed.items[0]) ||
	    (holds_any(files_mapped(files), &probed) &&
	     holds_file(files_programs(files), files_program_of(files, pid))))
		return;
	prepare_pattern(search);
	mapped = files_of_process(files, pid);
	if (!holds_any(&mapped, &probed)) {
		if ((stand_in = find_stand_in(search, &mapped, probed.items[0])))
			report_stand_in(search->resolver, probed.items[0], stand_in);
		return;
	}
	order = lookup_order_of(files, pid);
	if (search->place->kind != PLACE_USDT && holds_file(&order, probed.items[0]))
		warn_of_interposer(search, &probed, &order, probed.items[0]);
}

void warn_of_later_files(struct resolver *resolver, const struct model *model, pid_t pid)
{
	for (size_t first = 0, end = 0; first < model->sites.count; first = end) {
		const struct place *place = model->sites.items[first]->match.place;
		struct site_search search = {.resolver = resolver, .place = place};

		while (end < model->sites.count && model->sites.items[end]->match.place == place)
			end++;
		search.found =
			(site_vec){.items = model->sites.items + first, .count = end - first};
		check_again(&search, pid);
	}
}
