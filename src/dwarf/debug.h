/*
 * What the DWARF of a program, a library, the kernel or a module tells. Addresses are those that
 * the file was linked at. Each question reads only the units that can hold its answer.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/suggest.h"
#include "elf/binary.h"
#include "ir/value.h"
#include "lang/source_names.h"

struct debug;

/* The error lists where the debug information was looked for, or why what was found is unusable. */
FALLIBLE binary_require_debug(struct binary *binary, struct debug **debug);
/* NULL if there is none. */
struct debug *binary_debug(struct binary *binary);
/* An error for any part that could not be read, such as a missing .dwo file; or NULL. */
FALLIBLE debug_trouble(const struct debug *debug);

/* A moment in the source, and the instruction that is about to run then. */
struct point {
	struct debug *debug;
	uint64_t address;
	unsigned view;	    /* which of the statements that share the address */
	Dwarf_Die function; /* whose code and frame this is */
	Dwarf_Die copy;	    /* whose source this is: the function, or a copy inlined into it */
	const char *name;   /* of the copy */
	const char *file;
	unsigned line;
	const struct point *callee; /* set if this point is the caller of the probed one */
	bool is_inlined;
	bool starts_call;
	bool is_outside_copy; /* so that `copy` is only the likeliest of its function's */
	bool lacks_locations; /* the code is a folded twin's, so `copy` has no locations */
};

/* Equal for the points of one copy of a function. */
static inline const void *point_copy_id(const struct point *point)
{
	return point->copy.addr;
}

#define VIEW_LAST UINT32_MAX

typedef VEC(struct point) point_vec;

struct function_query {
	const struct name_pattern *name;
	const char *file;      /* the end of the path that defines it, or NULL */
	symbol_refs symbols;   /* where the symbol tables have it */
	bool only_their_units; /* look no further than the units of those symbols */
};

/* Where each copy of the function starts, inlined or not. */
point_vec debug_find_function(struct debug *debug, const struct function_query *query);
/* The point at an address, in the scope of the function that holds it. */
bool debug_point_at(struct debug *debug, uint64_t address, struct point *point);
/* The line whose code is at the address. */
bool debug_source_line(struct debug *debug, uint64_t address, const char **file, unsigned *line);
struct inlined_call {
	const char *function;
	const char *file; /* where it was called; may be NULL */
	unsigned line;
};

typedef VEC(struct inlined_call) inlined_call_vec;

/* The inlined calls that the code at the address is in, from the outermost. */
inlined_call_vec debug_inlined_calls(struct debug *debug, uint64_t address);
/* Whether the unit with the code at the address defines that variable, or declares it. */
bool debug_unit_knows(struct debug *debug, uint64_t address, const struct symbol *variable);
/* Its address. At a function's start, that of the symbol, which nops can separate from it. */
uint64_t point_probe_address(const struct point *point);
/* Where the function has saved the frame pointer by then; NULL if it has not. */
const struct expr *point_frame_record(const struct point *point);
/* The file and line that define the point's copy. */
bool point_definition(const struct point *point, const char **file, unsigned *line);
struct binary *point_binary(const struct point *point);
/* The function that an inlined copy lies in. */
const char *point_host_name(const struct point *point);
/* Whether it is in an inline wrapper of _FORTIFY_SOURCE, which calls the function of its name. */
bool point_is_in_wrapper(const struct point *point);
bool point_is_optimised(const struct point *point);
/* Moves a function's entry to where unoptimised code has stored its parameters, if that is safe. */
bool point_skip_prologue(struct point *point);

/* A function whose calls the compiler or the linker has sent to another with the same code. */
struct fold {
	const char *gone, *kept;
	bool is_certain; /* else it may have been dropped as unused */
};

typedef VEC(struct fold) fold_vec;

/* Those that were folded into the point's function. */
fold_vec point_folds(const struct point *point);
/* The instance of a generic Rust function that the point is in, as id<i32>; else NULL. */
const char *point_rust_instance(const struct point *point);
/* Whether rustc may have merged another into that instance, which leaves no trace. */
bool point_may_hide_instance(const struct point *point);
/*
 * If the symbol's function was folded into the point's, switches the point to that function's DIE.
 */
void point_follow_symbol(struct point *point, const char *symbol);
/* Whether the symbol is of another function with the same code, and no alias. */
bool point_has_twin(const struct point *point, const char *symbol);
/* The fold that removed the named function; NULL if GCC has not folded it. */
const struct fold *debug_find_fold(struct debug *debug, const struct name_pattern *name);

/* A stretch of source: a function, or a whole file. */
struct source_scope {
	const char *file; /* as the debug information has it */
	const char *function;
	unsigned first_line;
	VEC(Dwarf_Die) holders; /* the functions whose code it can be in, or the units */
};

typedef VEC(struct source_scope) source_scope_vec;
typedef VEC(unsigned) line_vec;

/* One for each definition among the points. */
source_scope_vec debug_function_scopes(struct debug *debug, const point_vec *copies);
/* One for each file whose path ends in `file`. */
source_scope_vec debug_file_scopes(struct debug *debug, const char *file);
/* The lines that have code, in order. */
line_vec debug_scope_lines(struct debug *debug, const struct source_scope *scope);
/* Adds the points of a line, chosen so that each pass through it meets one. */
void debug_find_line(struct debug *debug, const struct source_scope *scope, unsigned line,
		     point_vec *points);
/* Whether `end` is the path, or its last components. */
bool path_ends_with(const char *path, const char *end);

struct variable {
	const char *name; /* NULL if the parameter has none */
	struct value value;
};

typedef VEC(struct variable) variable_vec;

const struct type *point_prototype(const struct point *point);
/* In the order of the source. */
variable_vec point_parameters(const struct point *point);
/* The value, or unavailable if the point lacks locations. */
struct value point_own_value(const struct point *point, struct value value);
/* The parameters, then the locals in scope. */
variable_vec point_variables(const struct point *point);
/* The member of `this` that a bare name means in the source; NULL if something hides it. */
const char *point_own_member(const struct point *point, const char *name);
bool point_find_local(const struct point *point, const char *name, struct value *value);
/* The type of a local of the point's function that is not in scope there; or NULL. */
const struct type *point_find_elsewhere(const struct point *point, const char *name);
/*
 * The result of the function that starts at the point, as located at its return. It is inferred if
 * C's convention does not place it, and the code had to show where it is.
 */
struct value point_result(const struct point *point, bool *is_inferred);
/* The results of a Go function, which can have several. Unnamed ones are r0, r1 and so on. */
variable_vec point_go_results(const struct point *point);

struct runtime_type {
	const char *name;
	uint64_t place; /* of its descriptor: an address, or an offset from runtime.types */
	const struct type *type;
};

typedef VEC(struct runtime_type) runtime_type_vec;

/* The types of a Go program that an interface can hold. `sample` is any of its structs. */
runtime_type_vec debug_runtime_types(struct debug *debug, const struct type *sample);

/* These look around the point first, if there is one, and then in the whole file. */
bool debug_find_global(struct debug *debug, const struct point *near, const char *name,
		       struct value *value);
/* If the name is a static of several other units, says which of them is taken; else NULL. */
const char *debug_static_choice(struct debug *debug, const struct point *near, const char *name);
const struct type *debug_find_type(struct debug *debug, const struct point *near,
				   enum type_kind kind, const char *name);
bool debug_find_enumerator(struct debug *debug, const struct point *near, const char *name,
			   struct member *found);
/* The lookups find nothing for a name that several namespaces have; this error lists those. */
FALLIBLE debug_check_unambiguous(struct debug *debug, const struct point *near, const char *name);
void point_suggest_global(const struct point *point, struct suggestion *suggestion);
void point_suggest_type(const struct point *point, enum type_kind kind,
			struct suggestion *suggestion);
/* The line of source whose code is at the address; false without debug information. */
bool binary_source_line(struct binary *binary, uint64_t address, const char **file, unsigned *line);
