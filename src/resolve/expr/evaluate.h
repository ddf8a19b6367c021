/*
 * Gives the nodes of a spec their meaning at one site. It is one recursive descent, so the files of
 * this folder and fields/capture.c call each other and share this header.
 */
#pragma once

#include "lang/recognition.h"
#include "resolve/expr/variables.h"
#include "resolve/values/context.h"

/* What a fetcharg or an expression stands for. It has a value, a field, or both. */
struct result {
	bool has_value;
	struct value value;
	const struct field *field; /* how it is shown, where that is already settled */
	const struct expr *length; /* of an array whose size only the hit knows */
	enum address_space pointee_space;
	bool is_from_entry; /* its expressions are for the function's entry, not this hit */
	bool is_argument;   /* $argN, which :string may follow whatever its type */
	bool is_untyped;    /* computed from a raw word, so that its sign is not known */
	bool is_time, is_size;
	bool is_errno;	    /* which is positive, unlike the errors that the kernel returns */
	bool keeps_pointer; /* after the field sk:sockaddr, sk is a pointer where a number is due */
	bool is_buffer;	    /* the pointer within a slice */
	bool shows_contents; /* even without --pretty: no release has shown its members */
};

struct binding {
	const char *name;
	bool hides_variable;
	bool is_used; /* by an expression */
	struct result result;
};

struct evaluation {
	struct resolver *resolver;
	struct arena *arena;
	const struct spec *spec;
	struct site *site;
	VEC(struct binding) bindings;	/* the fields so far */
	const struct type *enumeration; /* of the other operand, whose constants come first */
	size_t clauses_done;		/* those that have run before what is evaluated now */
	VEC(const struct node *)
	owned; /* what is, or lies in, an argument that the function can free */
	bool in_expression;
	/* A fetcharg that tracefs would accept keeps the meaning that it has there. */
	bool as_kernel_does;
	bool needs_raw_arguments;
	bool has_no_hit; /* it is for --pending, which has only what a mark saved */
};

FALLIBLE evaluate(struct evaluation *evaluation, const struct node *node, struct result *result);
/* Evaluates an expression, in which named fields come before variables. */
FALLIBLE evaluate_expression(struct evaluation *evaluation, const struct node *node,
			     struct result *result);
/* For what is read at the entry of a return probe, which knows no fields and no mark. */
struct evaluation entry_evaluation(const struct evaluation *evaluation);
FALLIBLE evaluate_at_entry(struct evaluation *evaluation, const struct node *node,
			   struct result *result);
/* Replaces the node's result if it lies in a container that can have been freed by the return. */
void read_owned_at_entry(struct evaluation *evaluation, const struct node *node,
			 struct result *result);
FALLIBLE evaluate_name(struct evaluation *evaluation, const struct node *node,
		       struct result *result);
FALLIBLE evaluate_builtin(struct evaluation *evaluation, const struct node *node,
			  struct result *result);
FALLIBLE evaluate_argument(struct evaluation *evaluation, const struct node *node,
			   struct result *result);
FALLIBLE evaluate_cast(struct evaluation *evaluation, const struct node *node,
		       struct result *result);
FALLIBLE find_member(struct arena *arena, const struct type *type, const char *name,
		     struct span span, struct member *member);
/* left.name and left->name. */
FALLIBLE evaluate_member(struct evaluation *evaluation, const struct node *node,
			 struct result *result);
/* Follows a pointer, or goes to an array's first element. */
void follow(struct arena *arena, struct result *result);
bool is_followed_by_dot(const struct type *type);
FALLIBLE dereference(struct evaluation *evaluation, struct span span, struct result *result);
NEVER_NULL FALLIBLE needs_type(struct span span);
/* Goes to what a smart pointer, an optional or a cell holds. False for anything else. */
bool enter_holder(struct arena *arena, struct result *result);
/* Follows references and holders as far as they lead. */
void unwrap(struct arena *arena, struct result *result);
/* Goes to the payload of that variant, or to the object as that class. `found` says if there is
 * one. */
FALLIBLE enter_variant(struct evaluation *evaluation, const struct node *node,
		       struct result *result, bool *found);
/* `left is name` and left.(name). */
FALLIBLE evaluate_variant(struct evaluation *evaluation, const struct node *node,
			  struct result *result);
/* `left == nil` and the like, for what is no number. Leaves `test` NULL for any other comparison.
 */
FALLIBLE compare_with_nothing(struct evaluation *evaluation, const struct node *node,
			      const struct expr **test);
/* The member of whichever of the program's types the interface holds. */
bool find_dynamic_member(struct evaluation *evaluation, const char *name, struct result *result);
/* The text of a string class, or of a Go error, behind any holders. */
bool find_inner_text(struct evaluation *evaluation, const struct result *result,
		     struct fetch *fetch);
FALLIBLE evaluate_length(struct evaluation *evaluation, const struct node *node,
			 struct result *result);
/* The element of the container at the node's index or key. */
FALLIBLE find_element(struct evaluation *evaluation, const struct node *node, struct view *view,
		      struct result *result);
/* $retval, for which `number` is 1, and the further results of a Go function. */
FALLIBLE evaluate_result(struct evaluation *evaluation, struct span span, uint64_t number,
			 struct result *result);
FALLIBLE evaluate_error(struct evaluation *evaluation, struct span span, struct result *result);
FALLIBLE evaluate_failed(struct evaluation *evaluation, struct span span, struct result *result);
FALLIBLE evaluate_errno(struct evaluation *evaluation, struct span span, struct result *result);
FALLIBLE evaluate_goid(struct evaluation *evaluation, struct span span, struct result *result);
/* Elements, * and &. */
FALLIBLE evaluate_access(struct evaluation *evaluation, const struct node *node,
			 struct result *result);
FALLIBLE evaluate_operator(struct evaluation *evaluation, const struct node *node,
			   struct result *result);
/* Says that a raw word is taken for unsigned. Once for a spec, however many its sites. */
void warn_of_unknown_sign(struct evaluation *evaluation, const struct node *node);
/* `left` and `right` are the operands of `node`, and at least one of them is text. */
FALLIBLE compare_text(struct evaluation *evaluation, const struct node *node,
		      const struct result *left, const struct result *right,
		      const struct expr **test);

bool is_text(const struct result *result);
/* The result as text, which a pointer to it is too. */
FALLIBLE text_field(struct evaluation *evaluation, const struct result *result, struct span span,
		    const struct field **field);
/* `node` is the ==, != or ~ that compares $caller with the name. */
FALLIBLE test_caller(struct evaluation *evaluation, const struct node *node,
		     const struct result *caller, const char *name, const struct expr **test);
/* Compares a float with a constant. Leaves `test` NULL if the operands are anything else. */
FALLIBLE compare_with_fraction(struct evaluation *evaluation, const struct node *node,
			       const struct expr **test);
FALLIBLE compare_float(struct evaluation *evaluation, const struct node *node,
		       const struct result *left, const struct result *right,
		       const struct expr **test);
/* Gives an error for an unknown name the form that a user of bpftrace meant, if there is one. */
FALLIBLE hint_at_builtin(struct evaluation *evaluation, const struct node *node,
			 struct bprobe_error *error);
/* Offers a fetch as the error's hint, or else says why that would fail here too. */
FALLIBLE offer_fetch(struct evaluation *evaluation, const char *text, struct bprobe_error *error);
FALLIBLE evaluate_caller(struct evaluation *evaluation, struct span span, struct result *result);
/* $func, where only the hit knows it. */
struct result sampled_function(struct evaluation *evaluation);

/* The arguments of a function, USDT probe or tracepoint, with their names. False if unknown. */
bool list_arguments(struct evaluation *evaluation, variable_vec *arguments);

struct number {
	const struct expr *expr;
	const struct type *type; /* never NULL; an array has become a pointer */
};

struct result result_of(struct value value);
/* For a value that only holders, variants or lookups lead to. */
struct result result_inside(struct value value);
const struct site_context *context_of(const struct evaluation *evaluation);
struct result result_of_number(const struct expr *expr, const struct type *type);
/* The clause that reads the mark of that name, or NULL. */
const struct clause_ir *clause_named(const struct evaluation *evaluation, const char *name);
/* One of a mark's fields, read from the record that the mark saved. */
struct result marked_result(struct arena *arena, const struct clause_ir *clause,
			    const struct field *saved);
FALLIBLE evaluate_marked_field(struct evaluation *evaluation, const struct clause_ir *clause,
			       const struct node *node, struct result *result);
/* has() and age(). */
FALLIBLE evaluate_mark_test(struct evaluation *evaluation, const struct node *node,
			    struct result *result);
/* The nanoseconds since the entry or the mark. */
struct result time_since(struct arena *arena, enum saved_map saved);
FALLIBLE evaluate_conditional(struct evaluation *evaluation, const struct node *node,
			      struct result *result);
/* The number that a fetch brings, whenever that is. */
const struct expr *fetched_number(struct arena *arena, const struct fetch *fetch);
/* Whether the result is declared as a size_t, or was given a size's type. */
bool is_size(const struct result *result);
/* Gives the result the type that was written after it. */
void show_as(struct result *result, const struct field *field);
/* What a reference to a number or a string stands for. Any other result stays as it is. */
struct result through_reference(struct arena *arena, const struct result *result);
/* The value as this hit can read it. */
struct value settled_value(struct arena *arena, const struct result *result);
FALLIBLE result_number(struct evaluation *evaluation, const struct result *result, struct span span,
		       struct number *number);
FALLIBLE evaluate_number(struct evaluation *evaluation, const struct node *node,
			 struct number *number);

/* Decides how a result is read and shown. `suffix` may be NULL. */
FALLIBLE capture(struct evaluation *evaluation, const struct result *result,
		 const struct suffix *suffix, struct span span, struct field *field);
