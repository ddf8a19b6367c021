/*
 * A line has many rows: its code is scattered, and may be duplicated. To fire once a pass, a probe
 * goes on the rows that control reaches first, and on copies of those that start another pass.
 * That takes the function's flow of control, which is read from its instructions.
 */
#include "dwarf/function.h"
#include "dwarf/line/line.h"
#include "dwarf/line/rows.h"
#include "dwarf/reader.h"
#include "dwarf/unit/die.h"

#define NODE_COUNT_MAX (1 << 20)

struct node {
	uint64_t address;
	struct node *next, *target;
	uint64_t target_address;
	unsigned length;
	enum flow flow;
	bool is_padding, is_jump_target, has_predecessor;
	row_vec statements;
};

struct graph {
	VEC(struct node) nodes;
	struct node *entry;
};

bool instruction_at(struct debug *debug, uint64_t address, struct instruction *instruction)
{
	return decode_instruction(binary_code(debug->binary, address), address, instruction);
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct node *)left)->address, ((const struct node *)right)->address);
}

static struct node *node_at(const struct graph *graph, uint64_t address)
{
	return graph->nodes.count ? bsearch(&(struct node){.address = address}, graph->nodes.items,
					    graph->nodes.count, sizeof(struct node), by_address)
				  : NULL;
}

static void decode_function(struct debug *debug, Dwarf_Die *function, struct graph *graph)
{
	struct instruction each;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
		for (; start < end && graph->nodes.count < NODE_COUNT_MAX &&
		       instruction_at(debug, start, &each);
		     start += each.length)
			vec_push(debug->arena, &graph->nodes,
				 {.address = start,
				  .target_address = each.target,
				  .flow = each.flow,
				  .length = each.length,
				  .is_padding = each.is_padding});
	vec_sort(&graph->nodes, by_address);
}

static void connect_nodes(struct graph *graph)
{
	vec_each(node, &graph->nodes) {
		if (node->flow == FLOW_JUMP || node->flow == FLOW_BRANCH)
			node->target = node_at(graph, node->target_address);
		if (node->target)
			node->target->has_predecessor = node->target->is_jump_target = true;
	}
	vec_each(node, &graph->nodes) {
		if (node->flow != FLOW_JUMP && node->flow != FLOW_LEAVE)
			node->next = node_at(graph, node->address + node->length);
		/* Padding that nothing reaches does not lead into the block after it. */
		if (node->next && (node->has_predecessor || !node->is_padding))
			node->next->has_predecessor = true;
	}
}

static const struct graph *graph_of(struct debug *debug, Dwarf_Die *function)
{
	void **slot = table_slot(debug->arena, &debug->graphs, &function->addr, sizeof(void *));
	row_vec statements = function_statements(debug, function);
	struct graph *graph = *slot;
	uint64_t entry = 0;

	if (graph)
		return graph;
	*slot = graph = NEW(debug->arena, struct graph, .nodes = 0);
	decode_function(debug, function, graph);
	die_entry(function, &entry);
	if ((graph->entry = node_at(graph, entry)))
		graph->entry->has_predecessor = true;
	connect_nodes(graph);
	vec_each(row, &statements) {
		struct node *node = node_at(graph, (*row)->address);

		if (node)
			vec_push(debug->arena, &node->statements, *row);
	}
	return graph;
}

bool is_jump_target(struct debug *debug, Dwarf_Die *function, uint64_t address)
{
	const struct node *node = node_at(graph_of(debug, function), address);

	return !node || node->is_jump_target;
}

/* How a walk came to a row of the line. */
enum arrival {
	FROM_NOWHERE = 1, /* from code that only a table of jumps or a patch leads to */
	FROM_OUTSIDE = 2, /* without having met the line */
	FROM_LINE = 4,	  /* straight from an earlier row of it */
	FROM_LATER = 8,	  /* from the line, through another line of its function */
};

struct step {
	const struct node *node;
	enum arrival state;
};

struct passes {
	struct arena *arena;
	struct debug *debug;
	Dwarf_Die *function;
	const struct graph *graph;
	const row_vec *rows;
	const struct copy *owner;
	uint8_t *arrivals; /* for each row */
	bool *is_kept;
	uint8_t *visited; /* for each node, the states that it was entered in */
	VEC(struct step) pending;
};

static ptrdiff_t index_of(const struct passes *passes, const struct line_row *row)
{
	for (size_t index = 0;
	     row->line == passes->rows->items[0]->line && index < passes->rows->count; index++)
		if (passes->rows->items[index] == row)
			return (ptrdiff_t)index;
	return -1;
}

/* The statements of a function that the line calls, inlined, are part of the line's pass. */
static bool leaves_line(const struct passes *passes, const struct line_row *row)
{
	const struct line_row *first = passes->rows->items[0];
	const struct copy *owner;

	if (row->file != first->file || row->line == first->line)
		return false;
	owner = row_owner(passes->debug, passes->function, row);
	return owner && passes->owner && owner->line == passes->owner->line;
}

static void enter(struct passes *passes, const struct node *node, enum arrival state)
{
	uint8_t *visited = node ? &passes->visited[node - passes->graph->nodes.items] : NULL;

	if (!visited || *visited & state)
		return;
	*visited |= state;
	vec_push(passes->arena, &passes->pending, {.node = node, .state = state});
}

static void start_walk(struct passes *passes)
{
	memset(passes->visited, 0, passes->graph->nodes.count);
	passes->pending.count = 0;
}

static void note_arrivals(struct passes *passes)
{
	while (passes->pending.count) {
		struct step step = passes->pending.items[--passes->pending.count];

		vec_each(row, &step.node->statements) {
			ptrdiff_t index = index_of(passes, *row);

			if (index >= 0) {
				passes->arrivals[index] |= step.state;
				step.state = FROM_LINE;
			} else if (step.state & (FROM_LINE | FROM_NOWHERE) &&
				   leaves_line(passes, *row)) {
				step.state = step.state == FROM_LINE ? FROM_LATER : FROM_OUTSIDE;
			}
		}
		enter(passes, step.node->next, step.state);
		enter(passes, step.node->target, step.state);
	}
}

static bool has_kept_row(const struct passes *passes, const struct node *node)
{
	for (size_t index = 0; index < passes->rows->count; index++)
		if (passes->is_kept[index] && passes->rows->items[index]->address == node->address)
			return true;
	return false;
}

struct outcomes {
	bool comes_back, leaves;
};

/* Where control can go from a row without meeting one that is kept. */
static struct outcomes follow(struct passes *passes, size_t index)
{
	const struct node *start = node_at(passes->graph, passes->rows->items[index]->address);
	struct outcomes outcomes = {0};

	start_walk(passes);
	enter(passes, start, FROM_LINE);
	while (passes->pending.count) {
		const struct node *node = passes->pending.items[--passes->pending.count].node;

		if (node != start && has_kept_row(passes, node))
			continue;
		outcomes.comes_back |= node->next == start || node->target == start;
		outcomes.leaves |= node->flow == FLOW_BRANCH ? !node->next || !node->target
							     : !node->next && !node->target;
		enter(passes, node->next, FROM_LINE);
		enter(passes, node->target, FROM_LINE);
	}
	return outcomes;
}

static bool keep_arrivals(struct passes *passes, enum arrival arrival)
{
	bool found = false;

	for (size_t index = 0; index < passes->rows->count; index++)
		found |= passes->is_kept[index] = passes->arrivals[index] & arrival;
	return found;
}

static bool is_copy_of_kept(const struct passes *passes, const struct line_row *row)
{
	for (size_t index = 0; index < passes->rows->count; index++)
		if (passes->is_kept[index] && passes->rows->items[index]->column == row->column)
			return true;
	return false;
}

/* Without markers, a line's own code alternates with its neighbours', so only a loop counts. */
static void keep_later_copies(struct passes *passes, bool has_markers)
{
	for (size_t index = 0; index < passes->rows->count; index++)
		if (!passes->is_kept[index] && passes->arrivals[index] & FROM_LATER &&
		    !(passes->arrivals[index] & FROM_LINE) &&
		    is_copy_of_kept(passes, passes->rows->items[index]))
			passes->is_kept[index] = has_markers || follow(passes, index).comes_back;
}

/* Part of a line, or its marker, can be in one of the branches that lead to the rest. */
static void drop_preludes(struct passes *passes)
{
	for (size_t index = 0; index < passes->rows->count; index++) {
		struct outcomes outcomes;

		if (!passes->is_kept[index])
			continue;
		outcomes = follow(passes, index);
		passes->is_kept[index] = outcomes.comes_back || outcomes.leaves;
	}
}

static void choose(struct passes *passes)
{
	bool has_markers = line_table_of(passes->debug, *passes->function)->has_markers;

	enter(passes, passes->graph->entry, FROM_OUTSIDE);
	vec_each(node, &passes->graph->nodes)
		if (!node->has_predecessor && (!node->is_padding || node->statements.count))
			enter(passes, node, FROM_NOWHERE);
	note_arrivals(passes);
	if (!keep_arrivals(passes, FROM_OUTSIDE))
		keep_arrivals(passes, FROM_NOWHERE);
	drop_preludes(passes);
	keep_later_copies(passes, has_markers);
}

row_vec rows_starting_passes(struct debug *debug, Dwarf_Die *function, const row_vec *rows)
{
	AUTO_ARENA struct arena scratch = {0};
	struct passes passes = {
		.arena = &scratch, .debug = debug, .function = function, .rows = rows};
	row_vec kept = {0};

	if (rows->count < 2)
		return *rows;
	passes.graph = graph_of(debug, function);
	passes.owner = row_owner(debug, function, rows->items[0]);
	passes.arrivals = NEW_ARRAY(&scratch, uint8_t, rows->count);
	passes.is_kept = NEW_ARRAY(&scratch, bool, rows->count);
	passes.visited = NEW_ARRAY(&scratch, uint8_t, passes.graph->nodes.count + 1);
	choose(&passes);
	for (size_t index = 0; index < rows->count; index++)
		if (passes.is_kept[index])
			vec_push(debug->arena, &kept, rows->items[index]);
	if (!kept.count)
		vec_push(debug->arena, &kept, rows->items[0]);
	return kept;
}
