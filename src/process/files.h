/* Finds the file that a target names, as the traced process would. Each is opened once. */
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
	binary_vec mapped;
	bool has_mapped;
	struct table beside; /* by file */
	struct search_paths paths;
	binary_vec programs;
	bool has_programs;
	struct table linker_caches; /* by root */
};

/* A regular file. With a traced process, an absolute path is that process's own. */
FALLIBLE files_open_path(struct files *files, const char *path, struct binary **binary);
/* NULL for any failure. `root` is "", or a process's /proc/PID/root. `path` may be NULL. */
struct binary *files_try_open(struct files *files, const char *root, const char *path);
/* For "libc" or "bash": the mapped files, else a program or the libraries in the linker's cache. */
binary_vec files_find_all(struct files *files, const char *name);
/* The first of those, or NULL. */
struct binary *files_find(struct files *files, const char *name);
/* For a name that finds nothing: a similar one that finds a file, or NULL. */
const char *files_suggest(struct files *files, const char *name);
/* Adds the files that had this one's path earlier or later, and that processes in scope run. */
void files_add_versions(struct files *files, const struct binary *binary, binary_vec *list);
/* The executables of the traced processes, and first of the command. */
const binary_vec *files_programs(struct files *files);
struct binary *files_program_of(struct files *files, pid_t pid);
binary_vec files_of_process(struct files *files, pid_t pid);
/* What the traced processes map, or the command is going to. */
const binary_vec *files_mapped(struct files *files);
/* The files that may share a process with this one: those, or else what its users map now. */
const binary_vec *files_beside(struct files *files, struct binary *binary);
bool holds_file(const binary_vec *files, const struct binary *binary);
/* Ignores NULL. */
void add_file_once(struct files *files, binary_vec *list, struct binary *binary);
/* The file behind one mapping of any process, even if it was deleted or replaced; or NULL. */
struct binary *files_open_mapping(struct files *files, pid_t pid, const struct mapping *mapping);
/* The same with the bytes that it had at that time, although it may have been rewritten since. */
struct binary *files_open_past_mapping(struct files *files, pid_t pid,
				       const struct mapping *mapping, uint64_t time);
/* Checks now whether an open file had its bytes at that time. A later rewrite would hide that. */
void files_confirm(struct files *files, const struct mapping *mapping, uint64_t time);

/* The path of a program on PATH, or NULL. */
const char *find_on_path(struct arena *arena, const char *root, const char *name);
const cached_library_vec *files_linker_cache(struct files *files, const char *root);
