/* Builds the walk that writes a stream. What puts a node returns how that node is decoded. */
#pragma once

#include "ir/walk.h"
#include "resolve/values/bytes.h"
#include "resolve/values/context.h"

typedef VEC(struct display_type) display_vec;

/* How far a value is followed: through how many containers, and into how many dynamic types. */
struct reach {
	unsigned depth, breadth;
};

struct writer {
	struct arena *arena;
	const struct site_context *context;
	struct description description;
	struct walk walk;
	struct reach reach;
	size_t room, counted_steps; /* for how many more expressions; the steps that are in that */
	bool is_too_large;
	unsigned nesting;
	uint64_t size, repeats; /* of the stream, as a guess; of the node that is being put */
};

bool is_out_of_room(struct writer *writer);
const struct expr *open_node(struct writer *writer);
struct display_type close_node(struct writer *writer, const struct expr *node,
			       const struct expr *tag, enum display_kind kind,
			       display_vec children);
struct display_type close_record(struct writer *writer, const struct expr *node,
				 enum notation notation, display_vec children);
struct display_type as_member(struct display_type display, const char *name);
struct display_type literal_word(const char *text);
struct display_type put_cut_node(struct writer *writer);
struct display_type put_unavailable_node(struct writer *writer, const char *reason);
struct display_type put_text_node(struct writer *writer, struct fetch fetch,
				  enum notation notation);
void put_memory_node(struct writer *writer, const struct expr *address, const struct expr *size,
		     uint64_t size_max);
struct display_type put_number_node(struct writer *writer, const struct value *value);

/* A node with one of several children: the first whose test holds. */
struct branches {
	const struct expr *node, *tag;
	walk_label next, end;
	unsigned locals;
	display_vec children;
};

void begin_branch(struct writer *writer, struct branches *branches, const struct expr *test);
void end_branch(struct writer *writer, struct branches *branches, struct display_type display);
/* If no test holds the node is unknown, and a fault if the selector is. */
struct branches begin_branches(struct writer *writer, const struct expr **selector);
struct display_type end_branches(struct writer *writer, const struct branches *branches);
