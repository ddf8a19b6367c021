#include "process/files.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "process/identity.h"
#include "process/mounts.h"
#include "process/overlay.h"

const char *root_of(struct arena *arena, pid_t pid)
{
	return pid ? arena_printf(arena, "/proc/%d/root", pid) : "";
}

pid_t first_process(const struct files *files)
{
	return files->pids.count ? process_live_thread(files->pids.items[0]) : 0;
}

int locate_in_root(const char *root, const char *path)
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

struct bprobe_error *open_binary(struct files *files, int located, const char *root,
				 const char *path, struct binary **binary)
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
							 : locate_in_root(root, path);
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

struct binary *files_open_doubtful_layer(struct files *files, pid_t pid,
					 const struct mapping *mapping,
					 const struct binary *assumed)
{
	AUTO_ARENA struct arena arena = {0};
	string_vec layers = is_on_overlay(assumed->fd)
				    ? overlay_layer_files(&arena, pid, mapping->path)
				    : (string_vec){0};
	AUTO_CLOSE int lower = layers.count > 1 ? locate_file("", layers.items[1]) : -1;
	struct binary *binary;
	struct stat status;

	return !fstat(lower, &status) && status.st_size == assumed->status.st_size &&
			       mapping_backing(pid, mapping, assumed->fd) == BACKING_UNKNOWN &&
			       succeeded(open_binary(files, lower, assumed->root, assumed->path,
						     &binary))
		       ? binary
		       : NULL;
}

static struct binary *open_if_mapped(struct files *files, const char *root,
				     const struct mapping *mapping)
{
	struct binary *binary = files_try_open(files, root, mapping->path);

	return binary && fits_mapping(&binary->status, mapping) ? binary : NULL;
}

/* Finds an open file by the path that it once had. NULL if two would fit. */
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
	/* /proc/PID/map_files needs a privilege and a live process, so fall back on the path. */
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

const char *find_on_path(struct arena *arena, const char *root, const char *name)
{
	char *directories = arena_strdup(arena, getenv("PATH") ?: "/usr/bin:/bin"), *directory;
	struct stat status;

	while ((directory = strsep(&directories, ":"))) {
		const char *path = arena_printf(arena, "%s/%s", *directory ? directory : ".", name);
		AUTO_CLOSE int located = locate_in_root(root, path);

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
