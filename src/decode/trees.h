/* Puts a graph's entries and returns together into each task's call tree. */
#pragma once

#include "decode/value.h"
#include "resolve/graph.h"

struct call {
	const struct site *site;
	size_t depth, parent;
	uint64_t start, stack_pointer;
	unsigned interrupt_level, cpu;
	bool is_root;		/* a call of the function that trees start at */
	bool passes;		/* that function's condition */
	struct record returned; /* its bytes are NULL if the return was not seen */
	bool has_ended, is_unwound;
	bool is_ending; /* a call in the same frame has returned, so this one is about to */
};

struct tree {
	struct arena arena;
	struct record_header header; /* of the root's entry */
	VEC(struct call) calls;	     /* in the order in which they began */
	size_t innermost;	     /* the call that is under way */
	bool is_cut;		     /* it has lost calls, or one whose return was not seen */
	bool has_lost;		     /* calls are missing from it */
};

struct forest {
	struct arena *arena;
	const struct graph_request *request;
	struct table by_task;
	VEC(struct tree *) trees;
	void (*print)(void *context, const struct tree *tree);
	void *context;
	uint64_t printed;
	VEC(uint32_t) printed_events; /* one for each record in those trees, until it is emptied */
};

void forest_add(struct forest *forest, struct decoder *decoder, const struct record *record);
/* Prints the trees whose root has not returned. */
void forest_finish(struct forest *forest);
bool find_item(const struct record *record, const char *name, struct item *item);
