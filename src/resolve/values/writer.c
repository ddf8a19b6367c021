#include "resolve/values/writer.h"

#include <sys/param.h>

#include "ir/shorthand.h"

#define WALK_LOCAL_MAX 80
#define USUAL_TEXT_SIZE 64

bool is_out_of_room(struct writer *writer)
{
	for (; !writer->is_too_large && writer->counted_steps < writer->walk.steps.count;
	     writer->counted_steps++)
		writer->is_too_large =
			!expr_fits(writer->walk.steps.items[writer->counted_steps], &writer->room);
	return writer->is_too_large |= writer->walk.locals_max > WALK_LOCAL_MAX;
}

static void expect_node(struct writer *writer, uint64_t size)
{
	writer->size += writer->repeats * (sizeof(struct node_header) + roundup(size, WORD_SIZE));
}

const struct expr *open_node(struct writer *writer)
{
	expect_node(writer, 0);
	return walk_open(&writer->walk);
}

struct display_type close_node(struct writer *writer, const struct expr *node,
			       const struct expr *tag, enum display_kind kind, display_vec children)
{
	walk_close(&writer->walk, node, tag);
	writer->walk.locals = node->number;
	return (struct display_type){
		.kind = kind, .count = children.count, .children = children.items};
}

struct display_type close_record(struct writer *writer, const struct expr *node,
				 enum notation notation, display_vec children)
{
	struct display_type record =
		close_node(writer, node, expr_constant(writer->arena, 0), DISPLAY_RECORD, children);

	record.notation = notation;
	return record;
}

struct display_type as_member(struct display_type display, const char *name)
{
	display.name = name;
	return display;
}

struct display_type literal_word(const char *text)
{
	return (struct display_type){
		.kind = DISPLAY_LITERAL, .notation = NOTATION_WORD, .literal = text};
}

struct display_type put_cut_node(struct writer *writer)
{
	return close_node(writer, open_node(writer), expr_constant(writer->arena, 0),
			  DISPLAY_VARIANT, (display_vec){0});
}

struct display_type put_unavailable_node(struct writer *writer, const char *reason)
{
	return close_node(writer, open_node(writer), expr_unavailable(writer->arena, reason),
			  DISPLAY_VARIANT, (display_vec){0});
}

struct display_type put_text_node(struct writer *writer, struct fetch fetch, enum notation notation)
{
	expect_node(writer, USUAL_TEXT_SIZE);
	walk_put_span(&writer->walk, fetch);
	return (struct display_type){
		.kind = DISPLAY_TEXT, .style = STYLE_STRING, .notation = notation};
}

void put_memory_node(struct writer *writer, const struct expr *address, const struct expr *size,
		     uint64_t size_max)
{
	expect_node(writer, size_max);
	walk_put_span(&writer->walk, (struct fetch){.kind = FETCH_BYTES,
						    .expr = address,
						    .length = size,
						    .length_max = size_max});
}

struct display_type put_number_node(struct writer *writer, const struct value *value)
{
	expect_node(writer, WORD_SIZE);
	walk_put_number(&writer->walk, value_number(writer->arena, value));
	return scalar_display(&writer->description, value->type);
}

void begin_branch(struct writer *writer, struct branches *branches, const struct expr *test)
{
	branches->locals = writer->walk.locals;
	branches->next = walk_if(&writer->walk, test);
}

void end_branch(struct writer *writer, struct branches *branches, struct display_type display)
{
	walk_set(&writer->walk, branches->tag,
		 expr_constant(writer->arena, branches->children.count));
	walk_jump(&writer->walk, branches->end);
	walk_place(&writer->walk, branches->next);
	writer->walk.locals = branches->locals;
	vec_push(writer->arena, &branches->children, display);
}

struct branches begin_branches(struct writer *writer, const struct expr **selector)
{
	struct branches branches = {.node = open_node(writer),
				    .end = walk_new_label(&writer->walk)};

	*selector = walk_local(&writer->walk, *selector);
	branches.tag = walk_local(&writer->walk, unknown_like(writer->arena, *selector));
	walk_require(&writer->walk, expr_alu_constant(writer->arena, ALU_OR, *selector, 1),
		     branches.end);
	return branches;
}

struct display_type end_branches(struct writer *writer, const struct branches *branches)
{
	walk_place(&writer->walk, branches->end);
	return close_node(writer, branches->node, branches->tag, DISPLAY_VARIANT,
			  branches->children);
}
