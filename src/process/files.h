/* Opens files as the traced processes see them. Each is opened once. */
#pragma once

#include "elf/binary.h"
#include "process/linker_cache.h"
#include "process/proc.h"

typedef VEC(struct binary *) binary_vec;

struct files {
	struct arena *arena;
	pid_vec pids;
	const char *command; /* the program that is going to be run, or NULL */
	bool has_children;   /* their descendants are traced too */
	binary_vec opened;
	struct binary *vdso;
	binary_vec mapped;
	bool has_mapped;
	struct table beside; /* by file */
	struct search_paths paths;
	binary_vec programs;
	bool has_programs;
	struct table linker_caches; /* by root */
};

/* NULL for any failure. `root` is "", or a process's /proc/PID/root. `path` may be NULL. */
struct binary *files_try_open(struct files *files, const char *root, const char *path);
bool holds_file(const binary_vec *files, const struct binary *binary);
/* Ignores NULL. */
void add_file_once(struct files *files, binary_vec *list, struct binary *binary);
/* The file behind one mapping of any process, even if it was deleted or replaced; or NULL. */
struct binary *files_open_mapping(struct files *files, pid_t pid, const struct mapping *mapping);
/* The lower layer's file, if no page shows that the process maps the assumed one instead; or NULL.
 */
struct binary *files_open_doubtful_layer(struct files *files, pid_t pid,
					 const struct mapping *mapping,
					 const struct binary *assumed);
/* The same with the bytes that it had at that time, although it may have been rewritten since. */
struct binary *files_open_past_mapping(struct files *files, pid_t pid,
				       const struct mapping *mapping, uint64_t time);
/* Checks now whether an open file had its bytes at that time. A later rewrite would hide that. */
void files_confirm(struct files *files, const struct mapping *mapping, uint64_t time);

/* The path of a program on PATH, or NULL. */
const char *find_on_path(struct arena *arena, const char *root, const char *name);
const cached_library_vec *files_linker_cache(struct files *files, const char *root);
/* "" for 0, else the process's /proc/PID/root. */
const char *root_of(struct arena *arena, pid_t pid);
/* 0 if no process is traced. */
pid_t first_process(const struct files *files);
/* An O_PATH descriptor of the path under that root, or -1 with errno set. */
int locate_in_root(const char *root, const char *path);
FALLIBLE open_binary(struct files *files, int located, const char *root, const char *path,
		     struct binary **binary);
