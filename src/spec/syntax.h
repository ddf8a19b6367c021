/* A spec as it was written. Nothing here has been looked up yet. */
#pragma once

#include <stdint.h>

#include "arch/arch.h"
#include "base/error.h"
#include "base/vec.h"

enum node_kind {
	NODE_NUMBER,
	NODE_IMMEDIATE, /* \42 */
	NODE_STRING,
	NODE_NAME,
	NODE_REGISTER,
	NODE_BUILTIN,	   /* $name */
	NODE_ARGUMENT,	   /* $arg<number> */
	NODE_STACK_WORD,   /* $stack<number> */
	NODE_AT_ADDRESS,   /* @number */
	NODE_AT_SYMBOL,	   /* @name+number */
	NODE_AT_OFFSET,	   /* @+number */
	NODE_DEREFERENCE,  /* +number(left) */
	NODE_MEMBER,	   /* left.name or left->name */
	NODE_INDEX,	   /* left[right] */
	NODE_UNARY,	   /* operation left */
	NODE_BINARY,	   /* left operation right */
	NODE_CAST,	   /* (cast)left */
	NODE_GROUP,	   /* (left) or (left:type) */
	NODE_AT_ENTRY,	   /* $entry(left) */
	NODE_PER_CPU_READ, /* this_cpu_read(left) */
	NODE_PER_CPU_PTR,  /* this_cpu_ptr(left) */
	NODE_CPU_SET,	   /* CPUS{name} */
	NODE_FLOAT,	   /* its digits are in `name` */
	NODE_CONDITIONAL,  /* left ? right->left : right->right */
	NODE_ARMS,
	NODE_HAS,	/* has(name) */
	NODE_AGE,	/* age(name) */
	NODE_LEN,	/* len(left) */
	NODE_IS,	/* left is name */
	NODE_ASSERTION, /* left.(name) */
	NODE_RESULT,	/* $retval<number> */
};

enum operation {
	OPERATION_OR_ELSE,
	OPERATION_AND_ALSO,
	OPERATION_BIT_OR,
	OPERATION_BIT_XOR,
	OPERATION_BIT_AND,
	OPERATION_EQUAL,
	OPERATION_NOT_EQUAL,
	OPERATION_MATCH,
	OPERATION_LESS,
	OPERATION_LESS_EQUAL,
	OPERATION_GREATER,
	OPERATION_GREATER_EQUAL,
	OPERATION_SHIFT_LEFT,
	OPERATION_SHIFT_RIGHT,
	OPERATION_ADD,
	OPERATION_SUBTRACT,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_REMAINDER,
	OPERATION_NEGATE,
	OPERATION_NOT,
	OPERATION_COMPLEMENT,
	OPERATION_POINTEE,
	OPERATION_ADDRESS,
};

static inline bool is_equality(enum operation operation)
{
	return IS_ONE_OF(operation, OPERATION_EQUAL, OPERATION_NOT_EQUAL);
}

static inline bool is_ordering(enum operation operation)
{
	return IS_ONE_OF(operation, OPERATION_LESS, OPERATION_LESS_EQUAL, OPERATION_GREATER,
			 OPERATION_GREATER_EQUAL);
}

struct cast {
	const char *name;   /* "struct sock", "unsigned long", or a bare "task_struct" */
	const char *member; /* (STRUCT,MEMBER): the operand points at this member */
	unsigned pointers;
	struct span span;
};

/* How a value is shown. */
enum style {
	STYLE_UNSIGNED,
	STYLE_SIGNED,
	STYLE_HEX,
	STYLE_CHAR,
	STYLE_FLOAT,
	STYLE_BITFIELD,
	STYLE_BIG_ENDIAN,
	STYLE_SYMBOL,
	STYLE_SYMBOL_STRING,
	STYLE_ERRNO,
	STYLE_SYSCALL,
	STYLE_DEVICE,
	STYLE_ENUM,
	STYLE_IP4,
	STYLE_IP6,
	STYLE_STRING,
	STYLE_BYTES,
	STYLE_ARGV,
	STYLE_DENTRY,
	STYLE_FILE,
	STYLE_FUNCTION, /* $func */
	STYLE_CALLER,	/* $caller */
	STYLE_SIGNAL,
	STYLE_USER,
	STYLE_DURATION,
	STYLE_SIZE,
	STYLE_FLAGS,
	STYLE_PATH,
	STYLE_FD,
	STYLE_SOCKADDR,
	STYLE_SOCKNAME,
};

/* Whether the style shows a fixed number of bits, and not data that they point to. */
static inline bool is_number_style(enum style style)
{
	switch (style) {
	case STYLE_UNSIGNED:
	case STYLE_SIGNED:
	case STYLE_HEX:
	case STYLE_CHAR:
	case STYLE_FLOAT:
	case STYLE_BITFIELD:
	case STYLE_BIG_ENDIAN:
	case STYLE_SYMBOL:
	case STYLE_SYMBOL_STRING:
	case STYLE_ERRNO:
	case STYLE_SYSCALL:
	case STYLE_DEVICE:
	case STYLE_ENUM:
	case STYLE_IP4:
	case STYLE_IP6:
	case STYLE_SIGNAL:
	case STYLE_USER:
	case STYLE_DURATION:
	case STYLE_SIZE:
	case STYLE_FLAGS:
	case STYLE_CALLER:
		return true;
	case STYLE_STRING:
	case STYLE_BYTES:
	case STYLE_ARGV:
	case STYLE_DENTRY:
	case STYLE_FILE:
	case STYLE_FUNCTION:
	case STYLE_PATH:
	case STYLE_FD:
	case STYLE_SOCKADDR:
	case STYLE_SOCKNAME:
		break;
	}
	return false;
}

/* What follows the colon of a field. */
struct suffix {
	enum style style;
	unsigned size; /* in bytes; 0 keeps the value's own */
	unsigned first_bit, bits;
	unsigned count; /* of an array; 0 for one value */
	bool in_user_memory;
	struct node *length;
	const char *enum_name; /* or the prefix of flags() */
	struct span span;
};

struct node {
	enum node_kind kind;
	struct span span;
	struct span name_span;
	const char *name;
	uint64_t number;
	bool is_time;	     /* a number with a unit */
	bool in_user_memory; /* +u0(x) */
	bool through_pointer;
	enum operation operation;
	struct register_part reg;
	struct node *left, *right;
	struct cast *cast;
	struct suffix *suffix;
};

struct field_syntax {
	const char *name; /* NULL unless it was given */
	struct node *fetcharg;
	struct suffix *suffix;
	struct span span;
};

typedef VEC(struct field_syntax) field_syntax_vec;

enum place_kind {
	PLACE_FUNCTION, /* with an offset, perhaps */
	PLACE_ADDRESS,	/* in the kernel, or an offset in the target */
	PLACE_LINE,	/* of the function if there is one, else of the source file */
	PLACE_PATTERN,
	PLACE_USDT,
	PLACE_TRACEPOINT,
	PLACE_PROFILE,
	PLACE_COUNTER, /* perf: */
	PLACE_WATCH,
};

/* Whether the user chose the instruction, and not the program's author. */
static inline bool names_code(enum place_kind kind)
{
	switch (kind) {
	case PLACE_FUNCTION:
	case PLACE_ADDRESS:
	case PLACE_LINE:
	case PLACE_PATTERN:
		return true;
	case PLACE_USDT:
	case PLACE_TRACEPOINT:
	case PLACE_PROFILE:
	case PLACE_COUNTER:
	case PLACE_WATCH:
		break;
	}
	return false;
}

static inline bool is_sampling_place(enum place_kind kind)
{
	return IS_ONE_OF(kind, PLACE_PROFILE, PLACE_COUNTER, PLACE_WATCH);
}

struct place {
	enum place_kind kind;
	const char *target;   /* a file or a module; NULL for the kernel */
	const char *name;     /* of the function, USDT probe or tracepoint; may be a glob */
	const char *category; /* the USDT provider, or the tracepoint's system */
	const char *source_file;
	const char *pattern;
	uint64_t number; /* the offset, address or line */
	uint64_t semaphore;
	uint64_t period; /* of a timer, in nanoseconds, or of a counter; 0 for its default */
	uint64_t size;	 /* of what is watched; 0 for the variable's own */
	bool watches_reads;
	bool is_glob;
	bool has_offset;
	bool is_return;
	struct span span, target_span, name_span;
	/* What a place with {a,b} stands for. It is a glob itself, and has their common kind. */
	VEC(struct place) members;
};

enum aggregate_kind {
	AGGREGATE_COUNT_HITS,
	AGGREGATE_SUM,
	AGGREGATE_MIN,
	AGGREGATE_MAX,
	AGGREGATE_AVG,
	AGGREGATE_HIST,
	AGGREGATE_LHIST,
	AGGREGATE_PERCENTILE,
};

struct aggregate_syntax {
	enum aggregate_kind kind;
	const char *name;
	struct node *value;
	struct node *low, *high, *step;
	double percentile;
	struct span span;
};

/* NAME(EXPR,...) in a clause or an action. */
struct mark_syntax {
	const char *name;
	VEC(struct node *) keys;
	struct span span;
};

struct aggregation_syntax {
	VEC(struct aggregate_syntax) aggregates;
	field_syntax_vec keys;
};

enum clause_kind {
	CLAUSE_IF,
	CLAUSE_SINCE,
	CLAUSE_WITH,
};

struct clause_syntax {
	enum clause_kind kind;
	struct node *predicate;	  /* for `if` */
	struct mark_syntax *mark; /* for the others */
};

typedef VEC(struct clause_syntax) clause_syntax_vec;

enum verb {
	VERB_PRINT,
	VERB_AGGREGATE,
	VERB_MARK,
	VERB_PUSH,
	VERB_UNMARK,
	VERB_EXIT,
};

const char *verb_name(enum verb verb);

static inline bool places_mark(enum verb verb)
{
	return verb == VERB_MARK || verb == VERB_PUSH;
}

/* Whether the action takes the spec's fields. */
static inline bool uses_fields(enum verb verb)
{
	return verb == VERB_PRINT || places_mark(verb);
}

struct action_syntax {
	enum verb verb;
	struct mark_syntax *mark; /* or NULL */
	struct aggregation_syntax aggregation;
	struct span span; /* empty for the `print` of a spec without => */
};

enum head_form {
	FORM_SHORT,
	FORM_KERNEL,
	FORM_EITHER, /* only the probed code can tell */
	FORM_REMOVAL,
};

struct spec {
	const char *text;
	const char *origin;
	enum head_form form;
	const char *group, *event; /* NULL unless given */
	unsigned maxactive;
	struct span kind_span, event_span;
	struct place place;
	field_syntax_vec fields;
	clause_syntax_vec clauses;
	VEC(struct action_syntax) actions; /* at least one */
};

enum head_form spec_head_form(const char *text);
/* `form` is FORM_SHORT or FORM_KERNEL. The spec keeps pointing at `text`. */
FALLIBLE spec_parse(struct arena *arena, const char *text, enum head_form form, struct spec *spec);
/* All after the place, in a form that only quoted spaces change, and no comment. For comparing. */
const char *spec_body(struct arena *arena, const struct spec *spec);
/* A place on its own, as `lines` and `vars` take it. */
FALLIBLE place_parse_text(struct arena *arena, const char *text, struct place *place);
/* Judges by the name's suffix. */
bool is_source_file(const char *name);
/* What --pending takes: "sum(size) by ustack if $latency > 30s". Either part can be left out. */
FALLIBLE pending_parse_text(struct arena *arena, const char *text, struct spec *spec);
/* Whether `test` holds for any node of the field, or of the spec's fields, clauses and actions. */
typedef bool node_test(const struct node *node, void *context);
bool field_has_node(const struct field_syntax *field, node_test *test, void *context);
bool spec_has_node(const struct spec *spec, node_test *test, void *context);
/* Whether the spec has no => and reads no mark. */
bool spec_only_prints(const struct spec *spec);

/* The spec's `if`s as one expression; or NULL. */
struct node *spec_predicate(struct arena *arena, const struct spec *spec);

/* An `f` definition of dynamic_events. */
static inline bool is_fprobe(const struct spec *spec)
{
	return spec->form == FORM_KERNEL && spec->text[spec->kind_span.start] == 'f';
}

static inline bool is_builtin(const struct node *node, const char *name)
{
	return node->kind == NODE_BUILTIN && !strcmp(node->name, name);
}
