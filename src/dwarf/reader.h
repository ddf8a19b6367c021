/* What the files of this folder share. */
#pragma once

#include <dwarf.h>
#include <limits.h>

#include "arch/flow.h"
#include "base/limits.h"
#include "base/table.h"
#include "base/text.h"
#include "dwarf/debug.h"

struct bytes {
	const uint8_t *start;
	size_t size;
};

typedef VEC(Dwarf_Die) die_vec;

struct scope_chain {
	Dwarf_Die items[NESTING_MAX]; /* the innermost first */
	size_t count;
};

enum scope_detail {
	SCOPES_USUAL,
	SCOPES_NAMED, /* with inline namespaces */
	SCOPES_ALL    /* and with those that have no name, as "anonymous" */
};

struct unit_range {
	uint64_t start, end;
	Dwarf_Off unit;
};

struct unit_ranges {
	VEC(struct unit_range) all;
	bool is_read;
};

struct debug {
	struct arena *arena;
	struct binary *binary;
	Dwarf *dwarf;
	const char *path;
	const char *root, *directory; /* where the paths in it lead from */
	const char *trouble, *trouble_hint;
	struct package *package;
	const char *package_fault; /* why a unit may be missing from the .dwp file that is there */
	bool has_sought_package;
	Dwarf_CFI *exception_frames;
	struct unit_ranges listed_ranges, own_ranges;
	Dwarf_Off units_met; /* how far libdw has been led through .debug_info */
	struct table definitions_by_name;
	unsigned twin_searches;
	bool has_checked_references, has_references_across_units;
	struct table types, functions_by_unit, definitions_by_unit, line_tables, graphs, copies,
		statements;
	struct table paths, paths_as_written, lookups, split_units, pointer_uses;
};

/* die.c: entries and their attributes. Those that say so follow origins and specifications. */
#define each_child(child, parent)                                                                  \
	for (Dwarf_Die child, *child##_more = dwarf_child(parent, &child) ? NULL : &child;         \
	     child##_more; child##_more = next_sibling(&child))

Dwarf_Die *next_sibling(Dwarf_Die *die);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);   /* follows */
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise); /* follows */
bool die_flag(Dwarf_Die *die, unsigned attribute);			     /* follows */
const char *die_text(Dwarf_Die *die, unsigned attribute);		     /* follows */
/* The entry that a concrete one is a copy of; itself if there is none. */
Dwarf_Die die_origin(Dwarf_Die die);
/* The same, but where that stands outside its class or namespace, the entry inside. */
Dwarf_Die die_declaration(Dwarf_Die die);
Dwarf_Die die_unit(Dwarf_Die die);
bool die_entry(Dwarf_Die *die, uint64_t *address);
bool die_has_code(Dwarf_Die *die);
const char *die_file_by(struct debug *debug, Dwarf_Die *die, unsigned attribute);
const char *die_file(struct debug *debug, Dwarf_Die *die);
bool is_by_gcc(Dwarf_Die die);
/* The character after -O, where GCC has recorded its options; else 0. */
char optimisation_level(Dwarf_Die die);
bool is_link_time_optimised(Dwarf_Die die); /* by GCC */
bool is_c_or_cxx(Dwarf_Die die);
bool is_go(Dwarf_Die die);
bool is_rust(Dwarf_Die die);
/* Whether its language puts functions into namespaces and classes. */
bool has_scoped_names(Dwarf_Die die);
/* The mangled name, or NULL. */
const char *die_symbol(Dwarf_Die *function);
/* What the entry stands in for; itself if it is no stand-in. */
Dwarf_Die die_in_type_unit(Dwarf_Die die);
/* Also of a class that stands in for its type unit, which Clang leaves nameless. */
const char *scope_name(Dwarf_Die *scope);
/* The namespaces, classes, functions and blocks around it. */
void die_surroundings(Dwarf_Die die, struct scope_chain *chain);
/* The names of those, from the outside in, each followed by two colons. */
const char *scopes_text(struct arena *arena, struct scope_chain *chain, size_t first,
			enum scope_detail detail);
const char *die_scopes(struct arena *arena, Dwarf_Die die, enum scope_detail detail);
/* The usual scopes of what is declared in it. */
const char *scopes_inside(struct arena *arena, Dwarf_Die *scope);
const char *die_qualified_name(struct arena *arena, Dwarf_Die die);
/* As its symbol has it. */
const char *die_source_name(struct arena *arena, Dwarf_Die *function);
Elf_Data *section_data(Dwarf *dwarf, const char *name_after_debug);
struct bytes section_bytes(Dwarf *dwarf, const char *name_after_debug);

/* units.c. The visitors stop the search by returning true. */
typedef bool unit_visitor(Dwarf_Die *unit, void *context);

bool unit_at(struct debug *debug, uint64_t address, Dwarf_Die *unit);
/* Leaves out units that provably do not hold the name; NULL visits all. */
bool visit_units(struct debug *debug, const char *name, unit_visitor *visit, void *context);
/* The same, without opening what a skeleton unit stands for. */
void visit_line_tables(struct debug *debug, unit_visitor *visit, void *context);
/* The entry that describes a unit: for a skeleton, that of its .dwo file. */
bool unit_contents(struct debug *debug, Dwarf_Die *unit, Dwarf_Die *contents);
/* Whether a function of one unit can be inlined in another, as after link-time optimisation. */
bool has_references_across_units(struct debug *debug);

/* package.c: a descriptor of the .dwo file with this id, taken from the .dwp package; or -1. */
int packaged_unit(struct debug *debug, uint64_t id);

/* split.c. Leaves `split` alone if the .dwo file is not found. */
bool split_unit(struct debug *debug, Dwarf_Die *skeleton, Dwarf_Die *split);

/* mentions.c: a search of the raw bytes of a unit for a name. */
struct unit_filter {
	VEC(uint32_t) offsets; /* of the name, among the shared strings */
	const char *inline_name;
	struct bytes section, string_offsets;
	bool is_off;
};

struct unit_filter unit_filter(struct debug *debug, const char *name);
bool unit_may_have(const struct unit_filter *filter, Dwarf_Die *unit, size_t start, size_t end);
/* The same for the name of a file, in the header of a unit's line table. */
struct unit_filter file_filter(struct debug *debug, const char *name);
bool may_list_file(const struct unit_filter *filter, Dwarf_Die *unit);

/* functions.c */
struct copy {
	Dwarf_Die die;
	const char *file;
	unsigned line;
	bool is_split_part; /* the rest of the copy around it, and no call of its own */
};

typedef VEC(struct copy) copy_vec;

bool is_linked(struct debug *debug, Dwarf_Die *function);
const die_vec *unit_functions(struct debug *debug, Dwarf_Die *unit);
/* With those that have no code, or whose code the linker has dropped. */
const die_vec *unit_definitions(struct debug *debug, Dwarf_Die *unit);
/* The function itself, then all that is inlined into it. */
const copy_vec *function_copies(struct debug *debug, Dwarf_Die *function);
struct point point_in(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t address);
struct point start_of(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t entry);

/* starts.c */
void add_inlined_starts(struct debug *debug, Dwarf_Die *function, Dwarf_Die *copy, uint64_t entry,
			point_vec *points);

/* rows.c: the line table. */
struct line_row {
	uint64_t address;
	const char *file;
	unsigned line, column, view;
	bool is_statement, ends_prologue, ends_sequence;
};

struct line_table {
	VEC(struct line_row) rows;
	/* Optimising GCC marks the start of each statement and each copy of it, and nothing else.
	 */
	bool has_markers;
};

typedef VEC(const struct line_row *) row_vec;

const struct line_table *line_table_of(struct debug *debug, Dwarf_Die die);
/* NULL where the code has no line. */
const struct line_row *row_covering(struct debug *debug, uint64_t address);
row_vec function_statements(struct debug *debug, Dwarf_Die *function);
/* The one copy of a path, absolute where the unit allows, so that pointers can be compared. */
const char *source_path(struct debug *debug, Dwarf_Die *unit, const char *path);
uint64_t prologue_end(struct debug *debug, Dwarf_Die *function);

/* Whether the unit has the lines of another function at the addresses of this one. */
bool has_lines_twice(struct debug *debug, Dwarf_Die *function);

/* twins.c: the descriptions of functions that were folded into `kept`. */
bool find_twin(struct debug *debug, Dwarf_Die *kept, const char *symbol, Dwarf_Die *twin);
/* `symbol` is the twin's, or NULL. */
void point_become_twin(struct point *point, Dwarf_Die *twin, const char *symbol);
/* The one whose source has the row, if `owner`, which may be NULL, does not. */
const struct copy *twin_owning(struct debug *debug, Dwarf_Die *function, const struct line_row *row,
			       const struct copy *owner);

/* lines.c */
const struct copy *row_owner(struct debug *debug, Dwarf_Die *function, const struct line_row *row);

/* passes.c: the flow of control in a function. */
/* Of rows of one line and one copy, those that start a pass through it. */
row_vec rows_starting_passes(struct debug *debug, Dwarf_Die *function, const row_vec *rows);
bool is_jump_target(struct debug *debug, Dwarf_Die *function, uint64_t address);
bool instruction_at(struct debug *debug, uint64_t address, struct instruction *instruction);

/* types.c */
const struct type *type_from(struct debug *debug, Dwarf_Die *die);
bool takes_reference(struct debug *debug, Dwarf_Die *function);
void note_class_convention(struct debug *debug, struct type *class, Dwarf_Die *die);
void complete_standard_class(struct debug *debug, struct type *class, Dwarf_Die *die);
/* What the entry's DW_AT_type names. */
const struct type *type_of(struct debug *debug, Dwarf_Die *die);
/* The formal parameters among the children, with those of parameter packs. */
die_vec parameters_of(struct debug *debug, Dwarf_Die *function);

/* names.c. Replaces the entry of a struct or union that is only declared. Fills
 * `namesakes` if that takes a choice. */
bool find_type_definition(struct debug *debug, const struct type *declared, Dwarf_Die *die,
			  namesake_vec *namesakes);

/* frame.c */
const struct expr *cfa_at(const struct point *point);
const struct expr *point_register(const struct point *point, enum reg reg);
/* What a register holds in the body of the function, wherever the point is. */
const struct expr *frame_register(const struct point *point, enum reg reg);
/* What the register held when the function was entered. */
const struct expr *register_at_entry(const struct point *point, enum reg reg);
/* Whether the point is at the entry, or only instructions without effect lie between. */
bool is_at_entry(const struct point *point);
/* The address after the instruction at the point, if the entry is as good as there; else 0. */
uint64_t next_entry_address(const struct point *point);
/* How far from the canonical frame address reg + offset is, and a value that is in the frame. */
bool slot_of(struct debug *debug, uint64_t address, enum reg reg, uint64_t offset, int64_t *slot);
bool home_of(const struct point *point, const struct value *value, int64_t *home);
bool is_stack_argument(const struct point *point, const struct value *value);
/* Whether the value is among the arguments on the stack, and no instruction refers to it. */
bool is_untouched_argument(const struct point *point, const struct value *value);
/* Whether the function has yet to store to the variable, which is in its frame. */
bool awaits_store(const struct point *point, const struct value *value);

/* spills.c: at the entry, turns a parameter's place in the frame into the registers that fill it.
 */
bool find_before_spill(const struct point *point, Dwarf_Die *parameter, struct value *value);
/* For a Rust function, and the register that its result or a half of it is due in. */
bool may_drop_result(const struct point *point, enum reg reg);

/* callers.c: an argument, by its register or, if the function never got it, by its parameter. */
struct passed {
	enum reg reg;
	Dwarf_Die parameter;
};

/* NULL if no caller says. */
const struct expr *passed_by_caller(const struct point *point, const struct passed *wanted);

/* expression.c */
#define REFERENCE_DEPTH_MAX 4

/* `depth` counts the expressions that led to this one. */
const struct expr *compute(const struct point *point, Dwarf_Attribute *attribute,
			   const Dwarf_Op *operations, size_t count, unsigned depth);
bool names_register(const Dwarf_Op *operation, enum reg *reg);

/* distrust.c: for the operations of a computed value, with their DW_OP_stack_value. */
bool is_misdescribed(const struct point *point, const struct type *type, const Dwarf_Op *operations,
		     size_t count);

/* location.c */
/* By its location or constant alone. `depth` counts the variables that led to this one. */
struct value variable_value(const struct point *point, Dwarf_Die *variable, unsigned depth);
/* The same at the earliest moment, at the point's address, for which it has a location. */
struct value variable_first_value(const struct point *point, Dwarf_Die *variable);
bool location_at(const struct point *point, Dwarf_Attribute *attribute, Dwarf_Op **operations,
		 size_t *count);
bool has_location_list(Dwarf_Die *variable);

/* go.c */
/* At a function's entry: puts its parameters where Go's convention has them, if that is certain. */
void place_go_parameters(const struct point *point, variable_vec *parameters);

/* parameters.c */
/* The child of a concrete entry that stands for an abstract one. */
bool concrete_child(Dwarf_Die *parent, Dwarf_Die *abstract, Dwarf_Die *concrete);
/* Whether a location, taken at the entry, is in the frame that the function has yet to make. */
bool needs_prologue(const struct value *value);
/* The entries of the parameters that the point's copy has. */
die_vec point_declared(const struct point *point);
/* The value, without what the code does not keep where the variable's description says. */
struct value while_kept(const struct point *point, Dwarf_Die *variable, const struct value *value);

/* assignments.c: the first line of the point's function that can change the parameter. */
#define ASSIGNMENT_UNKNOWN 0
#define ASSIGNMENT_NONE UINT_MAX

unsigned first_assignment(const struct point *point, Dwarf_Die *parameter);
/* Whether the source has an assignment to it; taking its address is none. */
bool is_assigned_by_name(const struct point *point, Dwarf_Die *parameter);
/* The lines before `end` that assign to the variable or a part of it; none without the source. */
line_vec assignments_before(const struct point *point, Dwarf_Die *variable, unsigned end);
/* The value, unless it may be that of an assignment at the point which needs no instruction. */
struct value before_assignment(const struct point *point, Dwarf_Die *variable,
			       const struct value *value);

/* Of a struct in pieces: compilers keep a member's old constant when they drop a store to it. */
struct value after_assignment(const struct point *point, Dwarf_Die *variable,
			      const struct value *value);

/* arguments.c: `argument` points into the line, at one that is a variable and nothing more. */
bool call_can_change(const struct point *point, const char *line, const char *argument);

/* callees.c: whether a call can load and store through a pointer. */
struct pointer_use {
	bool loads, stores;
};

struct pointer_use call_pointer_use(struct debug *debug, const struct instruction *call);

/* homes.c: leaves out what optimised code does not keep in a variable's place in the frame. */
struct value stored_parts(const struct point *point, Dwarf_Die *variable,
			  const struct value *value);

/* incoming.c, at the entry of a function in C or C++. */
#define MAY_BE_ASSIGNED "its description may be of a value that is assigned later"

bool point_has_views(const struct point *point);
int argument_position(const struct expr *expr);
const struct symbol *symbol_of(const struct point *point);
bool has_known_passing(const struct type *type);
bool has_usual_convention(const struct point *point);
bool keeps_signature(const struct point *point);
/* Whether the parameters' locations show that the function is called in another way. */
bool departs_from_convention(const struct point *point);
/* Replaces what DWARF says of each parameter by what the caller passed, or by unavailable. */
void place_passed(const struct point *point, variable_vec *parameters);
/* For Rust, which has no convention: leaves out those that show another's value. */
void drop_reassigned(const struct point *point, variable_vec *parameters);
/* Places only those that DWARF does not. */
void fill_in_passed(const struct point *point, variable_vec *parameters);
/* Whether the code at the address makes use of what is in the register. */
bool reads_register(struct debug *debug, uint64_t address, enum reg reg);
