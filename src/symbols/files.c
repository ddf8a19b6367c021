#include "symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/text.h"

static const char *root_of(struct arena *arena, pid_t pid)
{
	return pid ? arena_printf(arena, "/proc/%d/root", pid) : "";
}

static pid_t first_process(const struct files *files)
{
	return files->pids.count ? process_live_thread(files->pids.items[0]) : 0;
}

/* Only names the file, so that a FIFO or a device is never opened. Links stay within the root. */
static int locate(const char *root, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
	AUTO_CLOSE int directory = -1;

	if (!*root || *path != '/' || starts_with(path, "/proc/"))
		return open(path, O_PATH | O_CLOEXEC);
	directory = open(root, O_PATH | O_CLOEXEC);
	return directory < 0 ? -1 : (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
}

static FALLIBLE open_located(struct files *files, int located, const char *root, const char *path,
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
		if ((*each)->status.st_dev == status.st_dev &&
		    (*each)->status.st_ino == status.st_ino)
			return NULL;
	}
	fd = open(arena_printf(files->arena, "/proc/self/fd/%d", located), O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_system(errno, "cannot read %s", path);
	TRY(binary_open(files->arena, fd, path, binary));
	(*binary)->root = root;
	(*binary)->paths = &files->paths;
	vec_push(files->arena, &files->opened, *binary);
	return NULL;
}

static struct binary *try_open(struct files *files, const char *root, const char *path)
{
	AUTO_CLOSE int located = path ? locate(root, path) : -1;
	struct binary *binary;

	return located >= 0 && succeeded(open_located(files, located, root, path, &binary)) ? binary
											    : NULL;
}

struct binary *files_open_mapping(struct files *files, pid_t pid, const struct mapping *mapping)
{
	const char *root = root_of(files->arena, pid);
	AUTO_CLOSE int located =
		locate("", arena_printf(files->arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
					pid, mapping->start, mapping->end));
	struct binary *binary;

	if (located >= 0 && succeeded(open_located(files, located, root, mapping->path, &binary)))
		return binary;
	/* That takes a privilege, and a process that is still there. */
	binary = try_open(files, root, mapping->path) ?: try_open(files, "", mapping->path);
	return binary && binary->status.st_ino == mapping->inode ? binary : NULL;
}

static void add_mapped(struct files *files, struct binary *binary)
{
	vec_each(each, &files->mapped)
		if (*each == binary)
			return;
	if (binary)
		vec_push(files->arena, &files->mapped, binary);
}

static struct binary *find_in_directories(struct files *files, const char *list,
					  const struct binary *user, const char *name)
{
	char *directories = list ? arena_strdup(files->arena, list) : NULL, *directory;
	AUTO_FREE char *real = realpath(user->path, NULL);
	const char *origin = real ? dirname(real) : ".";
	struct binary *found = NULL;

	while (!found && (directory = strsep(&directories, ":"))) {
		size_t variable = starts_with(directory, "$ORIGIN")	? 7
				  : starts_with(directory, "${ORIGIN}") ? 9
									: 0;

		found = try_open(files, "",
				 arena_printf(files->arena, "%s%s/%s", variable ? origin : "",
					      *directory ? directory + variable : ".", name));
	}
	return found;
}

/* In the dynamic linker's order. */
static struct binary *find_needed(struct files *files, const struct binary *user, const char *name)
{
	string_vec early = binary_dynamic_strings(user, DT_RPATH);
	string_vec late = binary_dynamic_strings(user, DT_RUNPATH);

	if (strchr(name, '/'))
		return try_open(files, "", name);
	return find_in_directories(files, early.count && !late.count ? early.items[0] : NULL, user,
				   name)
		       ?: find_in_directories(files, getenv("LD_LIBRARY_PATH"), user, name)
		       ?: find_in_directories(files, late.count ? late.items[0] : NULL, user, name)
		       ?: try_open(files, "", find_in_linker_cache(files->arena, "", name));
}

static void add_command(struct files *files)
{
	add_mapped(files, try_open(files, "", files->command));
	for (size_t index = 0; index < files->mapped.count; index++) {
		const struct binary *user = files->mapped.items[index];
		string_vec needed = binary_dynamic_strings(user, DT_NEEDED);

		vec_each(name, &needed)
			add_mapped(files, find_needed(files, user, *name));
	}
}

const binary_vec *files_mapped(struct files *files)
{
	if (files->has_mapped)
		return &files->mapped;
	files->has_mapped = true;
	if (files->command)
		add_command(files);
	vec_each(pid, &files->pids) {
		pid_t thread = process_live_thread(*pid);
		mapping_vec mappings = process_mappings(files->arena, thread);

		vec_each(mapping, &mappings)
			add_mapped(files, files_open_mapping(files, thread, mapping));
	}
	return &files->mapped;
}

struct bprobe_error *files_open_path(struct files *files, const char *path, struct binary **binary)
{
	const char *root = root_of(files->arena, first_process(files));
	AUTO_CLOSE int located = -1;

	/* The file that a process runs wins over a newer one at the same path. */
	if (files->pids.count) {
		AUTO_FREE char *real = realpath(path, NULL);

		vec_each(each, files_mapped(files)) {
			*binary = *each;
			if (same((*each)->path, path) || same((*each)->path, real))
				return NULL;
		}
	}
	located = locate(root, path);
	return open_located(files, located, root, path, binary);
}

const char *find_on_path(struct arena *arena, const char *name)
{
	char *directories = arena_strdup(arena, getenv("PATH") ?: "/usr/bin:/bin"), *directory;
	struct stat status;

	while ((directory = strsep(&directories, ":"))) {
		const char *path = arena_printf(arena, "%s/%s", *directory ? directory : ".", name);

		if (!stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
			return path;
	}
	return NULL;
}

struct binary *files_find(struct files *files, const char *name)
{
	const char *root = root_of(files->arena, first_process(files));
	struct binary *program;

	vec_each(each, files_mapped(files))
		if (is_short_for(name, file_name_of((*each)->path)))
			return *each;
	/* "perl" is the program, although it is short for libperl.so too. */
	program = starts_with(name, "lib")
			  ? NULL
			  : try_open(files, root, find_on_path(files->arena, name));
	return program ?: try_open(files, root, find_in_linker_cache(files->arena, root, name))
		       ?: try_open(files, root, find_on_path(files->arena, name));
}
