/*
 * What differs between source languages. Each has a folder here, and a row in languages.c. Other
 * code asks for a trait or calls a hook, and not for the language. A member left zero means "as in
 * C".
 */
#pragma once

#include "elf/binary.h"
#include "lang/view.h"

#define MEMBER_PATH_LENGTH 2

/* A struct that stands for a run of elements. */
struct sequence_form {
	const char *name; /* a glob for the type's name */
	/* The first pointer in this member is to the first element. */
	const char *start[MEMBER_PATH_LENGTH];
	/* A number of elements, or a pointer to their end. */
	const char *length[MEMBER_PATH_LENGTH];
	bool is_text;
};

/* For a language whose functions are called, or run, in another way than C's. */
struct language_runtime {
	bool (*is_in_file)(struct binary *binary);
	bool (*owns_code)(struct binary *binary, uint64_t address);
	/* Whether the function that starts there has its arguments, and its task, in registers. */
	bool (*uses_registers)(struct binary *binary, uint64_t address);
	/* REGISTER_NONE after the last of `argument_register_count`. */
	enum reg (*argument_register)(size_t index);
	size_t argument_register_count;
	/* The bytes at a function's start that can run again within one call. */
	size_t (*repeated_prologue_size)(struct code code);
	const char *uretprobe_harm; /* why no function of such a file can have one */
	bool has_frame_pointers;
};

struct language {
	const char *name;
	const int *dwarf_codes;		       /* its DW_LANG_ numbers, up to a 0 */
	const struct sequence_form *sequences; /* up to one without a name */
	const struct view_form *const *forms;  /* tables, up to NULL, that end likewise */
	const struct language_runtime *runtime;
	const char *duration_type; /* the name of an integer that counts nanoseconds */

	bool has_implicit_pointers; /* p.x follows p, and a slice's pointer is the slice */
	bool borrows_strings;	    /* a pointer to a string is shown as the string */
	bool shows_borrowed;	    /* within a container, so is any pointer that is not raw */
	bool checks_indexes;	    /* an index past an array's declared end is unavailable */
	bool has_empty_classes;	    /* which take a byte, and are not shown */
	bool returns_slices_in_registers; /* in the two that C returns a struct of two words in */
	bool collects_garbage;		  /* so that no function frees its arguments */
	bool has_package_variables;	  /* a global is written PACKAGE.NAME */
	bool has_escaped_variables; /* one on the heap is described as a pointer named &NAME */
};

extern const struct language c_language, go_language, rust_language;
