/* Finds the file that a target names, as the traced process would. Each is opened once. */
#pragma once

#include "symbols/binary.h"
#include "symbols/process.h"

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
};

/* A regular file. With a traced process, an absolute path is that process's own. */
FALLIBLE files_open_path(struct files *files, const char *path, struct binary **binary);
/* "libc" or "bash": a mapped file, a library in the linker's cache, or a program; else NULL. */
struct binary *files_find(struct files *files, const char *name);
/* What the traced processes map, or the command is going to. */
const binary_vec *files_mapped(struct files *files);
/* The files that may share a process with this one: those, or else what its users map now. */
const binary_vec *files_beside(struct files *files, struct binary *binary);
bool holds_file(const binary_vec *files, const struct binary *binary);
/* The file behind one mapping of any process, even if it was deleted or replaced; or NULL. */
struct binary *files_open_mapping(struct files *files, pid_t pid, const struct mapping *mapping);
/* The same with the bytes that it had at that time, although it may have been rewritten since. */
struct binary *files_open_past_mapping(struct files *files, pid_t pid,
				       const struct mapping *mapping, uint64_t time);
/* Checks now whether an open file had its bytes at that time. A later rewrite would hide that. */
void files_confirm(struct files *files, const struct mapping *mapping, uint64_t time);

/* The path of a program on PATH, or NULL. */
const char *find_on_path(struct arena *arena, const char *root, const char *name);
/* Whether `name` is short for the file's name, as "libc" and "c" are for libc.so.6. */
bool is_short_for(const char *name, const char *file_name);
/* The path that the dynamic linker's cache under `root` has for a library, or NULL. */
const char *find_in_linker_cache(struct arena *arena, const char *root, const char *name);
