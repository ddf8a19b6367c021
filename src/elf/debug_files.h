/* The search for a file with debug information, which must come from the very same build. */
#pragma once

#include "elf/binary.h"

struct debug_search {
	struct arena *arena;
	const struct search_paths *paths;
	const char *root; /* of the traced process, which is tried before ours */
	struct build_id build_id;
	bool has_checksum; /* that of a debug link, which counts where there is no build id */
	uint32_t checksum;
	const char *tried; /* a line for each path, with what was wrong there */
	bool is_in_root;   /* what was found is the traced process's own */
	bool met_other_build;
	struct binary *found;
	struct binary *symbols_only; /* the right build, but without DWARF */
};

/* These do nothing once a file is found. */
void debug_search_try(struct debug_search *search, const char *format, ...) PRINTF_LIKE(2, 3);
/* Below each directory of debug files: the user's, then the system's. */
void debug_search_below(struct debug_search *search, const char *relative_path);
void debug_search_by_build_id(struct debug_search *search);
void debug_search_servers(struct debug_search *search);
/* For a search that found nothing. */
NEVER_NULL FALLIBLE debug_search_failure(const struct debug_search *search, const char *what);

/* Searches every usual place for a program or a library, once. */
const struct debug_search *binary_debug_search(struct binary *binary);
/* The file that dwz moved the shared DIEs of `file` to. */
struct debug_search search_shared_file(struct binary *file, const char *name, struct build_id id);
/* NAME.dwp: beside the file, beside its debug file, or in a --debug-dir. It has no build id. */
struct binary *search_package(struct binary *binary);
