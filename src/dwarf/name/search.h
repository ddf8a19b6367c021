/* Searches for a name among the DIEs outside functions. */
#pragma once

#include "dwarf/reader.h"

struct name_search {
	struct debug *debug;
	const char *name; /* the DIE's own */
	enum type_kind kind;
	/* True ends the search. */
	bool (*test)(struct name_search *search, Dwarf_Die *die);
	const char *qualified; /* with all its namespaces and classes; NULL if any will do */
	const char *classes;   /* only the classes and functions in this text are entered */
	uint64_t address;      /* if not 0, the blocks that hold it are entered */
	Dwarf_Die *scope;      /* of the DIE that is being tested */
	bool follows_imports;
	bool is_out_of_sight; /* what was found is a static of another unit */
	unsigned imports;
	Dwarf_Die found, declaration;
	struct suggestion *suggestion;
};

/* search.c */
/* Among what the point's function declares. `near` may be NULL, here and in search_near. */
bool search_function(struct name_search *search, const struct point *near);
/* In the point's unit. */
bool search_near(struct name_search *search, const struct point *near);
bool search_inside(struct name_search *search, Dwarf_Die *scope);
/* Where the point's unit keeps its answer to the question. */
void **unit_lookup(const struct point *near, const char *question);
/* In the units that can hold `mentioned`. */
bool search_units(struct name_search *search, const char *mentioned);
/* The same, with the answer kept under `what`. */
bool search_everywhere(struct name_search *search, const char *what, const char *mentioned);
/* The last component: c for a::b::c. */
const char *unqualified(const char *name);
bool is_class(Dwarf_Die *die);
/* Also true for an anonymous union that has a member of that name. */
bool has_wanted_name(struct name_search *search, Dwarf_Die *die);
bool has_enumerator(struct name_search *search, Dwarf_Die *die);

/* aliases.c */
struct alias {
	const char *name; /* qualified, without inline namespaces */
	size_t depth;	  /* the length of the scopes that it counts as being in */
	enum {
		ALIAS_DECLARED,
		ALIAS_INHERITED,
		ALIAS_NOMINATED /* by `using namespace` */
	} kind;
	bool is_doubtful; /* it may not apply at the point */
	Dwarf_Die scope;  /* the class or function that has it, if one does */
};

typedef VEC(struct alias) alias_vec;

/* `around` has the scopes around the point's function, which is `function`, followed by colons. */
alias_vec aliases_at(const struct point *near, struct scope_chain *around, const char *function,
		     const char *typed);

/* namespaces.c */
enum name_kind {
	NAME_OF_VALUE,
	NAME_OF_TYPE
};

/* USUAL omits inline and anonymous namespaces. SHORT also omits the name of a plain enum. */
enum {
	SPELLING_FULL,
	SPELLING_USUAL,
	SPELLING_SHORT,
	SPELLING_COUNT
};

struct meaning {
	const char *names[SPELLING_COUNT]; /* qualified */
	const char *symbol;		   /* or NULL */
	Dwarf_Die die;			   /* for a constant, its enum */
	bool is_constant, is_in_class;
	bool is_out_of_sight; /* a static of another unit */
};

typedef VEC(struct meaning) meaning_vec;

/* What a name of C++ or Rust can mean at the point. There are several only if it is ambiguous. */
meaning_vec meanings_at(struct debug *debug, const struct point *near, enum name_kind kind,
			const char *typed);
