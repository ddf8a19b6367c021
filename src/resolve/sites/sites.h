/* From a place to its sites. */
#pragma once

#include "resolve/resolver.h"

struct site_search {
	struct resolver *resolver;
	const struct place *place;
	enum head_form form;
	bool is_listing; /* nothing is going to be probed: stay quiet, and keep every alias */
	const struct spec *spec; /* NULL where there is only a place */
	struct name_pattern pattern;
	site_vec found;
	struct table seen;
	struct skipped {
		size_t count;
		const char *examples;
	} skipped;
};

/* Finds at least one, or says why there is none. */
FALLIBLE find_sites(struct site_search *search);

/* The file that the place's target names. NULL, without an error, if it names a module. */
FALLIBLE find_target_binary(struct resolver *resolver, const struct place *place,
			    struct binary **binary);
/* The same, but a kernel that is not the running one is a file too. */
FALLIBLE find_code_file(struct resolver *resolver, const struct place *place,
			struct binary **binary);
/* The same, but the running kernel and its modules are their images. */
FALLIBLE find_source_binary(struct resolver *resolver, const struct place *place,
			    struct binary **binary);

/* The rest is for the finders of each kind of place. */

/* Keeps a copy, unless an alias of it is there already. */
void add_site(struct site_search *search, const struct site *site);
/* False if an alias of it was there already. */
bool remember_site(struct site_search *search, struct site *site);
bool has_site_at(const struct site_search *search, const struct binary *binary,
		 const struct point *point);
/* Under a glob, notes the reason and goes on; otherwise returns the error. */
FALLIBLE skip_site(struct site_search *search, const char *name, struct bprobe_error *reason);
/* Notes the reason and goes on, whatever the place is. */
void note_skipped(struct site_search *search, const char *name, struct bprobe_error *reason);
/* Several specs or sites can have one reason for a notice. */
void notify_once(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
NEVER_NULL FALLIBLE no_such_target(struct resolver *resolver, const struct place *place);
/* Sets `pattern`, which is_wanted goes by. */
void prepare_pattern(struct site_search *search);
bool is_excluded(const struct resolver *resolver, const char *function);
bool is_wanted(const struct site_search *search, const char *function);

FALLIBLE find_usdt_sites(struct site_search *search);
/* Says where the kernel is going to raise one in the wrong page. */
void warn_of_semaphores(const struct site_search *search);
FALLIBLE find_tracepoint_sites(struct site_search *search);

/* kernel_sites.c: by the symbols of the running kernel. */
/* Once for each module. */
void announce_wait(struct resolver *resolver, const char *module, const char *remark);
FALLIBLE find_kernel_sites(struct site_search *search, const char *module);
/* The loaded module that a function is in; NULL for the kernel's own, and for an unknown one. */
FALLIBLE find_owning_module(struct resolver *resolver, const char *function, const char **module);
void note_shared_names(struct site_search *search, const symbol_vec *symbols, bool has_owners);

/* file_sites.c: by the symbols of a file. */
FALLIBLE find_file_sites(struct site_search *search, struct binary *binary);
/* Fills in a site at site->address of any kind of file. */
FALLIBLE locate_file_site(struct site_search *search, struct binary *binary, struct site *site);
/* Whether a function's name stands for its clones and inlined copies too. */
bool means_every_copy(const struct site_search *search);
/* Whether the symbols may have left something for add_copies to do. */
bool needs_debug_search(const struct site_search *search);
/* Whether a name that finds nothing could be the end of a longer one. */
bool has_namespaces(struct binary *binary);
/* Whether the symbol is the place's function, or a clone of it. */
bool names_symbol(const struct site_search *search, const char *symbol);
/* Says which clones of the function that was found the kernel's form leaves out. */
void warn_of_clones(const struct site_search *search, const symbol_vec *symbols);
/* Sets `function` and `is_clone` of a site that names_symbol chose. */
void name_function(const struct site_search *search, struct site *site);
/* Of the sites that symbols gave, drops those on the later half of a function. */
void drop_later_halves(struct site_search *search);
NEVER_NULL FALLIBLE no_such_function(const struct site_search *search, struct binary *binary);

/* targets.c: a target can name several files. `first` is what find_target_binary gave. */
binary_vec target_files(struct resolver *resolver, const struct place *place, struct binary *first);
typedef struct bprobe_error *file_finder(struct site_search *search, struct binary *binary);
/* Fails only if the place is in none of them. */
FALLIBLE search_target_files(struct site_search *search, struct binary *first, file_finder *find);
/* Whether the file's symbols have a function that the place names. */
bool defines_place(const struct site_search *search, struct binary *binary);

/* folding.c: says which other functions have the code of those that were found. */
void warn_of_folded_functions(const struct site_search *search);
/* For a function that was not found: an error if that is why. */
FALLIBLE check_not_folded(const struct site_search *search, struct debug *debug);

/* aliases.c */
FALLIBLE add_ifunc(struct site_search *search, struct binary *binary,
		   const struct symbol *indirect);
/* Whether each of its calls goes on to another symbol of the same name, and would count twice. */
bool forwards_to_variant(struct binary *binary, const struct symbol *symbol);

/* user_sites.c */
FALLIBLE find_offset_site(struct site_search *search, struct binary *binary);
/* Checks that a uprobe at site->address does no harm, and fills in where that is. */
FALLIBLE locate_user_site(struct site_search *search, struct site *site);

/* image_sites.c */
FALLIBLE locate_image_site(struct site_search *search, struct site *site);
/* Finds a site of the running kernel in its image. */
bool link_site(struct binary *image, struct site *site);
void finish_image_sites(struct site_search *search, struct binary *image);

/* source_sites.c: by debug information. */
FALLIBLE find_line_sites(struct site_search *search, struct binary *binary);
/* Completes the sites that symbols gave with what the file's debug information adds. */
FALLIBLE add_copies(struct site_search *search, struct binary *binary);
/* The functions or the files that the place names. */
FALLIBLE find_source_scopes(struct site_search *search, struct binary *binary,
			    source_scope_vec *scopes);

/* prologue.c */
void wait_for_prologue(struct site_search *search, struct site *site);
