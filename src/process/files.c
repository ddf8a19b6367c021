#include "process/files.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/suggest.h"
#include "base/text.h"
#include "process/dynamic_linker.h"
#include "process/identity.h"
#include "process/mounts.h"
#include "process/overlay.h"

static const char *root_of(struct arena *arena, pid_t pid)
{
	return pid ? arena_printf(arena, "/proc/%d/root", pid) : "";
}

static pid_t first_process(const struct files *files)
{
	return files->pids.count ? process_live_thread(files->pids.items[0]) : 0;
}

static int locate(const char *root, const char *path)
{
	return locate_file(*path == '/' && !starts_with(path, "/proc/") ? root : "", path);
}

/* Only a new ELF file is worth another opening: a JIT writes to its files all the time. */
static bool is_superseded(const struct binary *binary)
{
	char magic[SELFMAG];

	return !contents_are_current(binary->contents) &&
	       pread(binary->fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

static FALLIBLE open_binary(struct files *files, int located, const char *root, const char *path,
			    struct binary **binary)
{
	struct stat status;
	int fd;

	if (located < 0 || fstat(located, &status))
		return error_path(errno, "cannot open %s", path);
	if (!S_ISREG(status.st_mode))
		return error_input("%s is not a regular file", path);
	vec_each(each, &files->opened) {
		*binary = *each;
		if (is_same_inode(&(*each)->status, &status) && !is_superseded(*each))
			return NULL;
	}
	fd = open_located(located);
	if (fd < 0)
		return require_mount("/proc") ?: error_system(errno, "cannot read %s", path);
	TRY(binary_open(files->arena, fd, path, binary));
	(*binary)->root = arena_strdup(files->arena, root);
	(*binary)->in_container = is_foreign_root(root);
	(*binary)->paths = &files->paths;
	vec_push(files->arena, &files->opened, *binary);
	return NULL;
}

/* The path can come from a container's own files. */
struct binary *files_try_open(struct files *files, const char *root, const char *path)
{
	AUTO_CLOSE int located = !path			 ? -1
				 : is_foreign_root(root) ? locate_file(root, path)
							 : locate(root, path);
	struct binary *binary;

	return located >= 0 && succeeded(open_binary(files, located, root, path, &binary)) ? binary
											   : NULL;
}

/* Replaces a located file that overlayfs has copied up; false if the original is out of reach. */
static bool locate_mapped_layer(pid_t pid, const struct mapping *mapping, int *located)
{
	AUTO_ARENA struct arena arena = {0};
	string_vec layers;

	if (!is_on_overlay(*located) || mapping_backing(pid, mapping, *located) != BACKING_OTHER)
		return true;
	layers = overlay_layer_files(&arena, pid, mapping->path);
	vec_each(path, &layers) {
		AUTO_CLOSE int layer = locate_file("", *path);

		if (mapping_backing(pid, mapping, layer) == BACKING_SAME) {
			close(*located);
			*located = take_descriptor(&layer);
			return true;
		}
	}
	return false;
}

static struct binary *open_if_mapped(struct files *files, const char *root,
				     const struct mapping *mapping)
{
	struct binary *binary = files_try_open(files, root, mapping->path);

	return binary && fits_mapping(&binary->status, mapping) ? binary : NULL;
}

/* NULL if two would fit. */
static struct binary *find_by_former_path(struct files *files, const struct mapping *mapping)
{
	struct binary *found = NULL;

	vec_each(each, &files->opened) {
		if (!fits_mapping(&(*each)->status, mapping) ||
		    ((*each)->status.st_dev != mapping->device &&
		     !has_path((*each)->fd, mapping->path)))
			continue;
		if (found && !is_same_inode(&found->status, &(*each)->status))
			return NULL;
		found = *each;
	}
	return found;
}

struct binary *files_open_mapping(struct files *files, pid_t pid, const struct mapping *mapping)
{
	AUTO_ARENA struct arena arena = {0};
	const char *root = root_of(&arena, pid);
	AUTO_CLOSE int located = locate_mapping(pid, mapping);
	bool is_mapped_file = locate_mapped_layer(pid, mapping, &located);
	struct binary *binary;

	if (located >= 0 && succeeded(open_binary(files, located, root, mapping->path, &binary))) {
		if (!is_mapped_file)
			binary->unreached_user = pid;
		return binary;
	}
	/* That takes a privilege, and a process that is still there. */
	return open_if_mapped(files, root, mapping)
		       ?: find_by_former_path(files, mapping) ?: open_if_mapped(files, "", mapping);
}

static struct binary *find_version(struct files *files, const struct stat *file, uint64_t time)
{
	vec_each(each, &files->opened)
		if (is_same_inode(&(*each)->status, file) &&
		    contents_were_current((*each)->contents, time))
			return *each;
	return NULL;
}

struct binary *files_open_past_mapping(struct files *files, pid_t pid,
				       const struct mapping *mapping, uint64_t time)
{
	struct stat named = {.st_dev = mapping->device, .st_ino = mapping->inode};
	struct binary *binary = mapping->inode ? find_version(files, &named, time) : NULL;

	if (binary || !mapping->inode)
		return binary;
	binary = files_open_mapping(files, pid, mapping);
	if (binary && is_superseded(binary) && !find_version(files, &binary->status, time))
		error_discard(open_binary(files, binary->fd, binary->root, binary->path, &binary));
	/* The path can be a newer file's by now. */
	if (!binary || !find_version(files, &binary->status, time))
		binary = find_by_former_path(files, mapping);
	return binary ? find_version(files, &binary->status, time) : NULL;
}

void files_confirm(struct files *files, const struct mapping *mapping, uint64_t time)
{
	if (mapping->inode)
		vec_each(each, &files->opened)
			if (fits_mapping(&(*each)->status, mapping))
				contents_were_current((*each)->contents, time);
}

bool holds_file(const binary_vec *files, const struct binary *binary)
{
	vec_each(each, files)
		if (*each == binary)
			return true;
	return false;
}

void add_file_once(struct files *files, binary_vec *list, struct binary *binary)
{
	if (binary && !holds_file(list, binary))
		vec_push(files->arena, list, binary);
}

/* What runs is a script's interpreter, or the program that env finds for it. */
static struct binary *program_of(struct files *files, struct binary *command)
{
	char line[256] = "", *rest = line + 2, *word;

	if (!command || command->elf || pread(command->fd, line, sizeof(line) - 1, 0) < 2 ||
	    !starts_with(line, "#!"))
		return command;
	line[strcspn(line, "\n")] = '\0';
	while ((word = strsep(&rest, " \t")))
		if (*word && *word != '-' && !same(file_name_of(word), "env"))
			return files_try_open(
				files, "",
				strchr(word, '/') ? word : find_on_path(files->arena, "", word));
	return command;
}

struct binary *files_program_of(struct files *files, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	pid_t thread = process_live_thread(pid);
	mapping_vec mappings = process_mappings(&arena, thread);
	AUTO_CLOSE int located = locate_file("", arena_printf(&arena, "/proc/%d/exe", thread));
	struct stat program;

	if (located >= 0 && !fstat(located, &program))
		vec_each(mapping, &mappings)
			if (is_mapping_of(mapping, located, &program))
				return files_open_mapping(files, thread, mapping);
	return NULL;
}

const binary_vec *files_programs(struct files *files)
{
	if (files->has_programs)
		return &files->programs;
	files->has_programs = true;
	add_file_once(files, &files->programs,
		      program_of(files, files_try_open(files, "", files->command)));
	vec_each(pid, &files->pids)
		add_file_once(files, &files->programs, files_program_of(files, *pid));
	return &files->programs;
}

/* Only if the process maps `wanted`, unless that is NULL. */
static void add_process(struct files *files, binary_vec *list, pid_t pid,
			const struct binary *wanted)
{
	AUTO_ARENA struct arena arena = {0};
	pid_t thread = process_live_thread(pid);
	mapping_vec mappings = process_mappings(&arena, thread);
	bool is_wanted = !wanted;

	vec_each(mapping, &mappings)
		is_wanted = is_wanted || (mapping->inode == wanted->status.st_ino &&
					  files_open_mapping(files, thread, mapping) == wanted);
	vec_each(mapping, &mappings)
		if (is_wanted)
			add_file_once(files, list, files_open_mapping(files, thread, mapping));
}

binary_vec files_of_process(struct files *files, pid_t pid)
{
	binary_vec list = {0};

	add_process(files, &list, pid, NULL);
	return list;
}

const binary_vec *files_mapped(struct files *files)
{
	if (files->has_mapped)
		return &files->mapped;
	files->has_mapped = true;
	if (files->command)
		files->mapped = files_loaded_by(
			files, program_of(files, files_try_open(files, "", files->command)));
	vec_each(pid, &files->pids)
		add_process(files, &files->mapped, *pid, NULL);
	return &files->mapped;
}

const binary_vec *files_beside(struct files *files, struct binary *binary)
{
	binary_vec **known = (binary_vec **)table_slot(files->arena, &files->beside,
						       (const void *)&binary, sizeof(void *));
	binary_vec *beside = *known;
	pid_vec processes = {0};

	if (holds_file(files_mapped(files), binary))
		return &files->mapped;
	if (beside)
		return beside;
	beside = *known = NEW_ARRAY(files->arena, binary_vec, 1);
	vec_push(files->arena, beside, binary);
	if (!binary->in_container)
		add_needed_files(files, beside);
	vec_each(each, &files->mapped)
		add_file_once(files, beside, *each);
	if (!files->mapped.count && binary_is_library(binary))
		processes = numbered_entries(files->arena, "/proc");
	vec_each(pid, &processes)
		if (*pid != getpid())
			add_process(files, beside, *pid, binary);
	return beside;
}

/* Without links, as /proc/PID/maps has it. Only the directory need still exist. */
static const char *resolved_path(struct arena *arena, const char *root, const char *path)
{
	const char *name = file_name_of(path), *directory;
	AUTO_CLOSE int located = locate(root, path);

	if (located >= 0)
		return read_link(arena, arena_printf(arena, "/proc/self/fd/%d", located));
	located = locate(root, arena_strndup(arena, path, name - path));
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
	located = locate(root, path);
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

const char *find_on_path(struct arena *arena, const char *root, const char *name)
{
	char *directories = arena_strdup(arena, getenv("PATH") ?: "/usr/bin:/bin"), *directory;
	struct stat status;

	while ((directory = strsep(&directories, ":"))) {
		const char *path = arena_printf(arena, "%s/%s", *directory ? directory : ".", name);
		AUTO_CLOSE int located = locate(root, path);

		if (located >= 0 && !fstat(located, &status) && S_ISREG(status.st_mode) &&
		    !faccessat(located, "", X_OK, AT_EMPTY_PATH))
			return path;
	}
	return NULL;
}

const cached_library_vec *files_linker_cache(struct files *files, const char *root)
{
	void **known = table_name_slot(files->arena, &files->linker_caches, root);

	if (!*known) {
		cached_library_vec libraries = read_linker_cache(files->arena, root);

		*known = arena_copy(files->arena, &libraries, sizeof(libraries));
	}
	return *known;
}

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
