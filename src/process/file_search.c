#include "process/file_search.h"

#include <errno.h>

#include "base/file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "process/dynamic_linker.h"
#include "process/files.h"
#include "process/mapped_files.h"
#include "process/overlay.h"

static binary_vec find_mapped(struct files *files, const char *name)
{
	binary_vec exact = {0}, shortened = {0};

	vec_each(each, files_mapped(files)) {
		const char *file_name = file_name_of((*each)->path);

		/* "curl" is the program, although it is short for libcurl.so too. */
		if (same(name, file_name) && !strstr(name, ".so"))
			add_file_once(files, &exact, *each);
		else if (is_short_for(name, file_name) || is_part_of_musl(name, *each))
			add_file_once(files, &shortened, *each);
	}
	return exact.count ? exact : shortened;
}

binary_vec files_find_all(struct files *files, const char *name)
{
	const char *root = root_of(files->arena, first_process(files));
	binary_vec found = find_mapped(files, name);
	struct binary *program;

	if (found.count)
		return found;
	program = files_try_open(files, root, find_on_path(files->arena, root, name));
	if (!program || starts_with(name, "lib"))
		vec_each(library, files_linker_cache(files, root))
			if (is_short_for(name, library->name))
				add_file_once(files, &found,
					      files_try_open(files, root, library->path));
	if (!found.count)
		add_file_once(files, &found, program);
	return found;
}

struct binary *files_find(struct files *files, const char *name)
{
	binary_vec found = files_find_all(files, name);

	return found.count ? found.items[0] : NULL;
}

static void consider_library(struct arena *arena, struct suggestion *suggestion,
			     const char *file_name)
{
	const char *suffix = strstr(file_name, ".so");
	const char *stem = suffix ? arena_strndup(arena, file_name, suffix - file_name) : file_name;

	suggest_consider(suggestion, file_name);
	suggest_consider(suggestion, stem);
	if (suffix && starts_with(stem, "lib"))
		suggest_consider(suggestion, stem + strlen("lib"));
}

const char *files_suggest(struct files *files, const char *name)
{
	struct suggestion suggestion = {.typed = name};

	vec_each(each, files_mapped(files))
		consider_library(files->arena, &suggestion, file_name_of((*each)->path));
	vec_each(library, files_linker_cache(files, root_of(files->arena, first_process(files))))
		consider_library(files->arena, &suggestion, library->name);
	return suggestion.best;
}

static void add_lower_files_in_use(struct files *files, const struct binary *binary,
				   binary_vec *list)
{
	AUTO_ARENA struct arena arena = {0};
	const char *path = read_link(&arena, arena_printf(&arena, "/proc/self/fd/%d", binary->fd));
	pid_vec processes = {0};

	if (path && overlay_layer_files(&arena, getpid(), path).count > 1)
		processes = numbered_entries(&arena, "/proc");
	vec_each(pid, &processes) {
		AUTO_ARENA struct arena scratch = {0};
		mapping_vec mappings = process_mappings(&scratch, *pid);

		vec_each(mapping, &mappings)
			if (same(mapping->path, path))
				add_file_once(files, list,
					      files_open_mapping(files, *pid, mapping));
	}
}

void files_add_versions(struct files *files, const struct binary *binary, binary_vec *list)
{
	if (files->pids.count) {
		vec_each(each, files_mapped(files))
			if (same((*each)->path, binary->path))
				add_file_once(files, list, *each);
	} else if (!files->command && is_on_overlay(binary->fd)) {
		add_lower_files_in_use(files, binary, list);
	}
}

/*
 * The path with symbolic links resolved, as /proc/PID/maps has it. Only the directory need exist.
 */
static const char *resolved_path(struct arena *arena, const char *root, const char *path)
{
	const char *name = file_name_of(path), *directory;
	AUTO_CLOSE int located = locate_in_root(root, path);

	if (located >= 0)
		return read_link(arena, arena_printf(arena, "/proc/self/fd/%d", located));
	located = locate_in_root(root, arena_strndup(arena, path, name - path));
	directory = read_link(arena, arena_printf(arena, "/proc/self/fd/%d", located));
	return directory ? arena_printf(arena, "%s/%s", directory, name) : NULL;
}

struct bprobe_error *files_open_path(struct files *files, const char *path, struct binary **binary)
{
	const char *root = root_of(files->arena, first_process(files));
	AUTO_CLOSE int located = -1;

	/* The file that a process runs wins over a newer one at the same path. */
	if (files->pids.count) {
		const char *real = resolved_path(files->arena, root, path);

		vec_each(each, files_mapped(files)) {
			*binary = *each;
			if (same((*each)->path, path) || same((*each)->path, real))
				return NULL;
		}
	}
	located = locate_in_root(root, path);
	/* A relative path is ours, or else the process's. */
	if (located < 0 && errno == ENOENT && *root && *path != '/') {
		const char *directory =
			read_link(files->arena,
				  arena_printf(files->arena, "/proc/%d/cwd", first_process(files)));

		if (directory && *directory == '/' &&
		    succeeded(files_open_path(
			    files, arena_printf(files->arena, "%s/%s", directory, path), binary)))
			return NULL;
		errno = ENOENT;
	}
	return open_binary(files, located, root, path, binary);
}
