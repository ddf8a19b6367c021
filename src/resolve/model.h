/* What the specs of a run mean: their sites, and for each site what to compute at a hit. */
#pragma once

#include <linux/perf_event.h>

#include "dwarf/debug.h"
#include "elf/usdt.h"
#include "kernel/tracepoint.h"
#include "resolve/site_kind.h"
#include "spec/syntax.h"

enum display_kind {
	DISPLAY_NUMBER,
	DISPLAY_TEXT,	 /* a span, or characters in place up to their NUL */
	DISPLAY_BYTES,	 /* a span, or bytes in place */
	DISPLAY_LITERAL, /* text that is known beforehand, and takes no fetch */
	DISPLAY_TEXT_LIST,
	DISPLAY_STACK,
	DISPLAY_ARRAY,
	DISPLAY_STRUCT,
	DISPLAY_CHOICE,	  /* the first child if its fetch is true, and else the second */
	DISPLAY_SOCKADDR, /* its fetches are those of enum sockaddr_part */
	/*
	 * Its child is in the one node of a FETCH_STREAM. There, text is all of a node, and any
	 * other kind above lies in the node's bytes as it would in a fetch. The rest occur only
	 * there.
	 */
	DISPLAY_STREAM,
	DISPLAY_SEQUENCE, /* a node for each element, unless it has a stride. A tag says it is cut
			   */
	DISPLAY_RECORD,	  /* a node for each child that is no literal */
	DISPLAY_VARIANT,  /* the child that its tag names. With no such child, the value is cut */
};

/* How a value in a stream is written, where its kind does not say it all. */
enum notation {
	NOTATION_USUAL,
	NOTATION_WORD,	  /* text without quotes: None */
	NOTATION_MANGLED, /* the name that C++ gives a type at run time */
	NOTATION_TUPLE,	  /* a record without names */
	NOTATION_ENTRY,	  /* the tuple of a key and its value */
	NOTATION_VARIANT, /* a record of one member: Some(5) */
	NOTATION_TYPED,	  /* the record of a type's name and a value */
};

enum sockaddr_part {
	SOCKADDR_FAMILY,
	SOCKADDR_PORT, /* in network order; for AF_UNIX, its low byte is 0 if the name is abstract
			*/
	SOCKADDR_FIRST_WORD,
	SOCKADDR_SECOND_WORD,
	SOCKADDR_PATH,
	SOCKADDR_PART_COUNT,
};

/* Whether the value is made up of its children's values. */
static inline bool is_composite(enum display_kind kind)
{
	switch (kind) {
	case DISPLAY_ARRAY:
	case DISPLAY_STRUCT:
		return true;
	case DISPLAY_NUMBER:
	case DISPLAY_TEXT:
	case DISPLAY_BYTES:
	case DISPLAY_LITERAL:
	case DISPLAY_TEXT_LIST:
	case DISPLAY_STACK:
	case DISPLAY_CHOICE:
	case DISPLAY_SOCKADDR:
	case DISPLAY_STREAM:
	case DISPLAY_SEQUENCE:
	case DISPLAY_RECORD:
	case DISPLAY_VARIANT:
		break;
	}
	return false;
}

/* How the fetches of a field make up the value that is shown. */
struct display_type {
	enum display_kind kind;
	enum style style;
	enum notation notation;
	const char *name; /* of a member */
	const char *literal;
	const struct type *enumeration;
	bool is_signed;
	bool is_time;		   /* in nanoseconds */
	bool is_size;		   /* in bytes */
	bool has_exec_id;	   /* user addresses: the field's last fetch says whose */
	size_t fetch;		   /* counted from the field's first */
	uint64_t bit_offset, bits; /* within that fetch */
	size_t count;		   /* elements, or members */
	uint64_t stride_bits;	   /* if set, one child stands for all elements, this far apart */
	const struct display_type *children;
};

static inline bool has_named_parts(const struct display_type *display)
{
	return display->kind == DISPLAY_STRUCT ||
	       (display->kind == DISPLAY_RECORD &&
		!IS_ONE_OF(display->notation, NOTATION_TUPLE, NOTATION_ENTRY));
}

typedef VEC(struct fetch) fetch_vec;

struct field {
	const char *name;
	const char *type_name;
	const char *source; /* the fetcharg as it was written */
	struct display_type display;
	fetch_vec fetches;
};

static inline size_t add_fetch(struct arena *arena, struct field *field, struct fetch fetch)
{
	vec_push(arena, &field->fetches, fetch);
	return field->fetches.count - 1;
}

typedef VEC(struct field) field_vec;
typedef VEC(const struct expr *) expr_vec;

struct aggregate {
	const char *name;
	enum aggregate_kind kind;
	double percentile;
	bool is_time, is_size;
	bool asks_for_unit; /* by the type `size`, and not only through --pretty */
	size_t accumulator; /* several percentiles of one value share theirs */
};

/* The aggregates of one spec, or of the specs that share an event's name. */
struct aggregation {
	size_t index;
	VEC(struct aggregate) aggregates;
	VEC(struct accumulator) accumulators;
	VEC(struct event *) events;
	const char *pending_mark; /* the name of the marks, if it is that of --pending */
	bool can_spill;		  /* it has samples or unwound stacks; see struct spill */
};

struct mark {
	const char *name;
	size_t key_count;
	bool is_nested; /* some spec pushes it */
	/* All that place this mark have the fields of this action. NULL until one is resolved. */
	const struct site *first_site;
	const struct action_ir *first_action;
};

struct clause_ir {
	enum clause_kind kind;
	expr_vec exprs; /* the conditions, of which all must hold; or the mark's key */
	const struct mark *mark;
	enum saved_map saved; /* where the hit keeps its copy of the mark */
};

struct action_ir {
	size_t index;
	enum verb verb;
	field_vec fields; /* printed, or saved by the mark, or the aggregates' keys */
	struct mark *mark;
	expr_vec mark_key;
	struct aggregation *aggregation;
	expr_vec accumulator_values; /* NULL for a count */
};

/* What a hit at one site computes. */
struct probe_ir {
	expr_vec scope; /* all must hold, or the hit is none of ours */
	VEC(struct clause_ir) clauses;
	VEC(struct action_ir) actions;
	expr_vec replaced_conditions; /* by a pinned set's filter; entries keep what they read */
};

/* The first clause that takes a mark, from which $latency counts; or NULL. */
static inline const struct clause_ir *first_since(const struct probe_ir *ir)
{
	vec_each(clause, &ir->clauses)
		if (clause->kind == CLAUSE_SINCE)
			return clause;
	return NULL;
}

/* The first action of that kind, or NULL. */
static inline const struct action_ir *action_of(const struct probe_ir *ir, enum verb verb)
{
	vec_each(action, &ir->actions)
		if (action->verb == verb)
			return action;
	return NULL;
}

/* Loops over the fields of all actions. `break` ends only one action's. */
#define each_field(field, ir)                                                                      \
	vec_each(action_, &(ir)->actions)                                                          \
		vec_each(field, &action_->fields)

/* How far a site's probe lies past its entry, and how much the stack grows on the way there. */
struct displacement {
	uint16_t bytes;
	uint32_t stack;
};

/* What happens between a probe and the return instruction that it stands for. */
struct epilogue {
	struct displacement length; /* with the stack that it gives back */
	register_set changed;
	enum reg result;      /* where the result is at its start; REGISTER_NONE if unknown */
	unsigned result_bits; /* how many of those it keeps */
};

/* An instruction that `ret` probes beside the entry. bpf/vm/waypoint.h explains the scheme. */
struct waypoint {
	enum waypoint_kind kind;
	struct binary *binary;
	uint64_t address, file_offset;
	uint64_t resume; /* in a caller: where its call returns to */
	/*
	 * These see the registers as they are at the instruction. A NULL `is_taken` means always,
	 * and a NULL `stays` means never.
	 */
	const struct expr *is_taken, *stays;
	const struct epilogue *epilogue; /* if the probe of a return is moved back, to a branch */
	bool is_through_got;
	bool returns_argument; /* an open jump to a function whose result is its first argument */
	bool can_end_fork;     /* a return of the function's own, which a child can reach first */
};

typedef VEC(struct waypoint) waypoint_vec;

enum return_method {
	RETURN_BY_KERNEL,      /* a kretprobe or a uretprobe, if it is a return at all */
	RETURN_BY_FIRST_EXITS, /* the first release's `ret`; see place/first_exits.h */
	RETURN_BY_WAYPOINTS,
};

/* How the user's place led to a site. */
struct site_match {
	const struct place *place;  /* the spec's, or a member of its list */
	bool is_optional;	    /* from a glob: if the kernel refuses it, the others go on */
	bool is_clone;		    /* of the function that the user named */
	bool is_shared_name;	    /* other functions have this symbol's name too */
	bool is_unchecked;	    /* nothing in its file shows that an instruction starts there */
	const struct point *point;  /* if it was found through debug information; see site_point */
	size_t site_count;	    /* of the whole place */
	const struct site *sibling; /* the next site of the same place, in a ring; not for a glob */
};

/* The perf event of a sampled site. A watchpoint's address is the target's. */
struct sampling {
	uint32_t type; /* as in struct perf_event_attr */
	uint64_t config, period;
	bool is_in_program; /* its variables are those of a process, and not the kernel's */
	const struct expr *load_bias; /* of that program, where no address of a hit tells it */
	const struct type *watched;
	bool watches_reads;
};

static inline bool is_timer(const struct sampling *sampling)
{
	return sampling->type == PERF_TYPE_SOFTWARE &&
	       (sampling->config == PERF_COUNT_SW_CPU_CLOCK ||
		sampling->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* What is probed. */
struct site_target {
	const char *symbol; /* what the address is in, or NULL */
	uint64_t symbol_offset, symbol_size;
	uint64_t address; /* in a file, as it was linked; in the kernel, as it runs, if known */
	bool at_entry;	  /* the first instruction of `symbol`, before any frame is made */

	/* In a program. */
	struct binary *binary;
	uint64_t file_offset, semaphore_offset;
	const struct usdt_note *usdt;

	/* In the kernel. */
	const char *module;
	bool is_deferred; /* that module is not loaded */
	struct tracepoint *tracepoint;
	struct binary *image; /* the vmlinux or module file that it was found in, or NULL */
	uint64_t image_address;

	struct sampling sampling;
};

/* Where the probes for a site really go, and by which mechanism. */
struct site_placement {
	struct displacement moved;
	bool is_moved_for_speed; /* and no further than `needed_move` otherwise */
	struct displacement needed_move;
	bool is_raw;	      /* a tracepoint whose raw arguments are read */
	bool fits_trampoline; /* until the kernel refuses it one */

	/* For a return in a program. */
	enum return_method return_method;
	const char *method_reason; /* why it has that one */
	waypoint_vec waypoints;	   /* which a pinned set does not store */
	const char *uncovered;	   /* which calls they give no result for, and why; or NULL */
	bool covers_results;	   /* those calls have their result all the same */
	const char *slowed;	   /* a function behind the GOT that they are in; or NULL */
	bool in_goroutine;
};

/* One instruction, tracepoint or perf event. */
struct site {
	size_t index;
	enum site_kind kind;
	bool is_return;
	const char *function; /* as the user knows it: the value of $func */
	const char *label;    /* "vfs_read+0x0" */
	const struct spec *spec;
	struct event *event;
	struct site_match match;
	struct site_target target;
	struct site_placement placement;
	struct probe_ir ir;
};

typedef VEC(struct site *) site_vec;

static inline bool is_user_site(const struct site *site)
{
	return site_traits(site->kind)->in_user_space;
}

static inline bool is_instruction(const struct site *site)
{
	return site_traits(site->kind)->is_instruction;
}

static inline bool is_sampled(const struct site *site)
{
	return is_sampling_hook(site_traits(site->kind)->hook);
}

static inline bool has_registers(const struct site *site)
{
	return is_instruction(site) || is_sampled(site);
}

/* Whether the names and pointers of the site's spec are those of a program. */
static inline bool reads_program(const struct site *site)
{
	return is_user_site(site) || (is_sampled(site) && site->target.sampling.is_in_program);
}

static inline bool is_kernel_code(const struct site *site)
{
	return is_instruction(site) && !is_user_site(site);
}

struct event {
	size_t index;
	const char *name;
	const char *group; /* NULL unless it was given */
	site_vec sites;
	/* These three change only in a pinned set. */
	bool is_disabled, is_detached;
	const char *filter; /* in place of its specs' predicates; NULL for none, "" to pass all */
};

/* All sites of an event have the same actions. */
static inline const struct probe_ir *ir_of_event(const struct event *event)
{
	return &event->sites.items[0]->ir;
}

static inline bool is_printed(const struct event *event)
{
	return action_of(ir_of_event(event), VERB_PRINT);
}

/* The action by which the event adds to the aggregation; or NULL. */
static inline const struct action_ir *aggregating_action(const struct event *event,
							 const struct aggregation *aggregation)
{
	vec_each(action, &ir_of_event(event)->actions)
		if (action->aggregation == aggregation)
			return action;
	return NULL;
}

/* How a run differs from a plain attach. A pinned set has all three. */
struct run_mode {
	bool replaces_plans;   /* a later command can give a site another filter */
	bool outlives_process; /* the probes stay, with no bprobe there to look after them */
	bool keeps_rows;       /* reading does not start the aggregates afresh */
};

#define PINNED_MODE                                                                                \
	((struct run_mode){.replaces_plans = true, .outlives_process = true, .keeps_rows = true})

struct model {
	site_vec sites;
	VEC(struct event *) events;
	VEC(struct aggregation *) aggregations;
	VEC(struct mark *) marks;
};

static inline size_t mark_index(const struct model *model, const struct mark *mark)
{
	size_t index = 0;

	while (model->marks.items[index] != mark)
		index++;
	return index;
}

/* An entry site can have waypoints too, to tell a loop from a call. */
static inline bool has_waypoints(const struct site *site)
{
	return site->placement.return_method || site->placement.waypoints.count;
}

static inline bool ends_call(enum waypoint_kind kind)
{
	return kind == WAYPOINT_RETURN || kind == WAYPOINT_RESUME || kind == WAYPOINT_OPEN_JUMP;
}

/* Whether a call can be anywhere but in the function's own code, or pass its entry again. */
static inline bool is_chained(const struct site *site)
{
	vec_each(waypoint, &site->placement.waypoints)
		if (waypoint->kind != WAYPOINT_RETURN)
			return true;
	return false;
}

/*
 * All expressions of the IR, apart from its scope and its fields. Their order decides the layout of
 * a saved entry, which a pinned set's filter must keep.
 */
static inline expr_vec exprs_of(struct arena *arena, const struct probe_ir *ir)
{
	expr_vec exprs = {0};

	vec_each(clause, &ir->clauses)
		if (clause->kind == CLAUSE_IF)
			vec_each(expr, &clause->exprs)
				vec_push(arena, &exprs, *expr);
	vec_each(clause, &ir->clauses)
		if (clause->kind != CLAUSE_IF)
			vec_each(expr, &clause->exprs)
				vec_push(arena, &exprs, *expr);
	vec_each(action, &ir->actions) {
		vec_each(expr, &action->mark_key)
			vec_push(arena, &exprs, *expr);
		vec_each(expr, &action->accumulator_values)
			vec_push(arena, &exprs, *expr);
	}
	return exprs;
}

static inline bool unwinds_stack(const field_vec *fields)
{
	vec_each(field, fields)
		if (field->fetches.count && field->fetches.items[0].kind == FETCH_UNWOUND_STACK)
			return true;
	return false;
}

static inline bool shows_syscalls(const struct display_type *display)
{
	if (display->kind == DISPLAY_ARRAY && display->stride_bits && display->children)
		display = display->children;
	return display->kind == DISPLAY_NUMBER && display->style == STYLE_SYSCALL;
}

/* See resolve/fields/syscall_abi.h. */
static inline bool has_abi_fetch(const struct field *field)
{
	return shows_syscalls(&field->display) && field->fetches.count > 1;
}

static inline bool shows_text(const struct display_type *display)
{
	return IS_ONE_OF(display->kind, DISPLAY_TEXT, DISPLAY_LITERAL, DISPLAY_CHOICE);
}

/* A value that is made of several, or that needs a last fetch of its field, is no arm of a choice.
 */
static inline bool can_be_arm(const struct display_type *display)
{
	return shows_text(display) || display->kind == DISPLAY_BYTES ||
	       (display->kind == DISPLAY_NUMBER && !display->has_exec_id &&
		!shows_syscalls(display));
}

/* How much of the stack is given back between the probe and its return instruction. */
static inline uint32_t released_after(const struct waypoint *waypoint)
{
	return waypoint->epilogue ? waypoint->epilogue->length.stack : 0;
}
