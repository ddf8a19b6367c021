/* The sites of USDT probes, in one file or in all that the traced processes map. */
#include "base/text.h"
#include "process/file_search.h"
#include "process/mapped_files.h"
#include "process/semaphores.h"
#include "resolve/resolver.h"
#include "resolve/sites/provider.h"
#include "resolve/sites/search.h"
#include "resolve/sites/target.h"
#include "resolve/sites/target_files.h"
#include "resolve/sites/user.h"

/* Sources write query__start, and people also say query-start. */
static const char *with_underscores(struct arena *arena, const char *name)
{
	AUTO_BUFFER struct buffer text = {0};

	if (strchr(name, '['))
		return name;
	for (; *name; name++)
		put_bytes(&text, *name == '-' ? "__" : name, *name == '-' ? 2 : 1);
	return buffer_to_arena(&text, arena);
}

static bool is_named(const struct site_search *search, const char *provider,
		     const struct usdt_note *note)
{
	AUTO_ARENA struct arena arena = {0};

	/* A lone glob can be the start of a provider's name too, as in a completion. */
	if (!search->spec && !provider && search->place->is_glob &&
	    glob_matches(search->place->name, note->provider))
		return true;
	return glob_matches(provider ?: "*", note->provider) &&
	       (is_wanted(search, note->name) ||
		(strchr(search->place->name, '-') &&
		 glob_matches(with_underscores(&arena, search->place->name), note->name)));
}

static FALLIBLE add_note(struct site_search *search, struct binary *binary,
			 const struct usdt_note *note)
{
	struct site site = {
		.target.binary = binary, .target.usdt = note, .target.address = note->address};

	if (note->semaphore &&
	    !binary_offset_of(binary, note->semaphore, &site.target.semaphore_offset))
		return error_input("the semaphore of %s is not in the data of %s", note->name,
				   binary->path);
	TRY(locate_user_site(search, &site));
	add_site(search, &site);
	return NULL;
}

static FALLIBLE add_notes(struct site_search *search, const binary_vec *binaries,
			  const char *provider)
{
	vec_each(binary, binaries) {
		vec_each(note, &binary_usdt(*binary)->all) {
			struct bprobe_error *error = is_named(search, provider, note)
							     ? add_note(search, *binary, note)
							     : NULL;

			if (error)
				TRY(skip_site(search, note->name, error));
		}
	}
	return NULL;
}

NEVER_NULL static FALLIBLE no_such_probe(const struct site_search *search,
					 const binary_vec *binaries, const char *where)
{
	const struct place *place = search->place;
	struct arena *arena = search->resolver->arena;
	struct suggestion suggestion = {
		.typed = arena_printf(arena, "%s:%s", place->category ?: "*", place->name)};
	bool has_any = false;

	vec_each(binary, binaries) {
		vec_each(note, &binary_usdt(*binary)->all) {
			has_any = true;
			suggest_consider(&suggestion,
					 arena_printf(arena, "%s:%s",
						      place->category ? note->provider : "*",
						      note->name));
			if (same(note->name, place->name))
				suggestion.best =
					arena_printf(arena, "%s:%s", note->provider, note->name);
		}
	}
	if (!has_any)
		return error_at(place->span, "%s has no USDT probes", where);
	return error_suggest(error_hint(error_at(place->name_span, "%s has no USDT probe %s", where,
						 suggestion.typed),
					"`bprobe list` shows those that it has"),
			     &suggestion);
}

/* Without a target, a listing covers every process, and a probe only the traced ones. */
static FALLIBLE mapped_binaries(struct site_search *search, binary_vec *binaries)
{
	struct files *files = &search->resolver->files;

	if (!files->pids.count && !files->command) {
		if (!search->is_listing)
			return error_hint(
				error_at(search->place->span, "in which file is this probe?"),
				"write usdt:FILE:PROVIDER:NAME, or give -p PID or -- CMD");
		files->pids = numbered_entries(files->arena, "/proc");
	}
	*binaries = *files_mapped(files);
	return NULL;
}

static FALLIBLE find_usdt_sites(struct site_search *search)
{
	const struct place *place = search->place;
	struct files *files = &search->resolver->files;
	const char *provider = place->category;
	bool is_tracing = files->pids.count || files->command;
	binary_vec binaries = {0};
	struct binary *binary;

	TRY(find_target_binary(search->resolver, place, &binary));
	if (binary) {
		binaries = target_files(search->resolver, place, binary);
	} else if (provider && !is_tracing && (binaries = files_find_all(files, provider)).count) {
		/* In usdt:python3.11:*, the first word can only be a file. */
		binary = binaries.items[0];
		provider = NULL;
	}
	if (binary) {
		TRY(error_locate(binary_require_elf(binary), place->target_span));
	} else {
		TRY(mapped_binaries(search, &binaries));
	}
	TRY(add_notes(search, &binaries, provider));
	if (search->found.count || search->skipped.count || search->is_listing)
		return NULL;
	return error_of_absence(
		no_such_probe(search, &binaries, binary ? binary->path : "the traced program"));
}

/* Whether each process in scope has the file by now, or is the command, which
 * engine/attach/launch.c mends. */
static bool is_semaphore_reached(struct files *files, const struct site *site)
{
	if (files->command && !holds_file(files_mapped(files), site->target.binary))
		return false;
	vec_each(pid, &files->pids)
		if (!is_raised_in_place(site->target.binary, site->target.semaphore_offset, *pid))
			return false;
	return files->command || files->pids.count;
}

/* Says where the kernel is going to raise a semaphore in the wrong page. */
static void warn_of_semaphores(const struct site_search *search)
{
	struct files *files = &search->resolver->files;
	const struct binary *checked = NULL;

	vec_each(each, &search->found) {
		const struct site *site = *each;
		bool is_reached;

		if (!site->target.semaphore_offset || site->target.binary == checked ||
		    !is_mapped_twice(site->target.binary, site->target.semaphore_offset))
			continue;
		checked = site->target.binary;
		is_reached = is_semaphore_reached(files, site);
		if (!is_reached || files->has_children)
			notify_once(
				search->resolver,
				"the semaphores of %s are in a page that is mapped twice, and the "
				"kernel raises the wrong copy in a %s that loads the file from now "
				"on: the probes will not fire there. Attach with -p after the "
				"start, or link with -z separate-loadable-segments",
				site->target.binary->path, is_reached ? "descendant" : "process");
	}
}

const struct site_provider usdt_sites = {.find = find_usdt_sites, .warn = warn_of_semaphores};
