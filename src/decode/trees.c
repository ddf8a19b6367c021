#include "decode/trees.h"

#include "base/text.h"

#define CALL_COUNT_MAX 200000
#define KERNEL_STACK_SIZE 16384
#define SERVING_SOFT_INTERRUPT 0x100

enum {
	LEVEL_TASK,
	LEVEL_SOFT,
	LEVEL_HARD
};

bool find_item(const struct record *record, const char *name, struct item *item)
{
	for (*item = (struct item){0}; next_field(record, item);)
		if (same(item->field->name, name))
			return true;
	return false;
}

static uint64_t number_in(struct decoder *decoder, const struct record *record, const char *name)
{
	struct item item;
	struct datum datum = find_item(record, name, &item) ? read_datum(decoder, &item)
							    : (struct datum){DATUM_UNKNOWN};

	return datum.kind == DATUM_UNKNOWN ? 0 : datum.number;
}

/* A kprobe that traps counts as an NMI, and that as a hard interrupt too. */
static unsigned interrupt_level(uint64_t preempt_count)
{
	bool is_hard = (preempt_count >> 16 & 0xf) > (preempt_count >> 20 & 0xf);

	if (is_hard)
		return LEVEL_HARD;
	return preempt_count & SERVING_SOFT_INTERRUPT ? LEVEL_SOFT : LEVEL_TASK;
}

static void release_tree(void *tree)
{
	arena_release(&((struct tree *)tree)->arena);
}

/* Where interrupts are hidden, each kind has its own trees. Every CPU has an idle task 0. */
static struct tree *tree_for(struct forest *forest, const struct record_header *header,
			     unsigned level, bool may_add)
{
	uint32_t own_level = forest->request->hides_interrupts ? level : 0;
	uint32_t key[] = {own_level ? 0 : header->tid, own_level || !header->tid ? header->cpu : 0,
			  own_level};
	struct tree *tree = table_get(&forest->by_task, key, sizeof(key));

	if (tree || !may_add)
		return tree;
	tree = *vec_push(forest->arena, &forest->trees, NEW_ARRAY(forest->arena, struct tree, 1));
	arena_defer(forest->arena, release_tree, tree);
	return *table_slot(forest->arena, &forest->by_task, key, sizeof(key)) = tree;
}

static void note_records(struct forest *forest, const struct tree *tree)
{
	vec_each(call, &tree->calls) {
		vec_push(forest->arena, &forest->printed_events, call->site->event->index);
		if (call->returned.bytes)
			vec_push(forest->arena, &forest->printed_events,
				 call->returned.site->event->index);
	}
}

static void close_tree(struct forest *forest, struct tree *tree, bool is_kept)
{
	if (is_kept) {
		forest->print(forest->context, tree);
		forest->printed++;
		note_records(forest, tree);
	}
	arena_release(&tree->arena);
	*tree = (struct tree){0};
}

/*
 * A call whose frame lies deeper than a new one's, on the same stack, has ended unseen.
 * At the same depth the new one is its tail call, unless the stack has just been unwound.
 */
static bool is_abandoned(const struct call *open, const struct call *next, bool was_unwound)
{
	uint64_t distance = next->stack_pointer - open->stack_pointer;

	if (open->interrupt_level != next->interrupt_level ||
	    open->site->kind != next->site->kind || next->stack_pointer < open->stack_pointer)
		return false;
	return distance ? next->site->kind == SITE_USER || distance < KERNEL_STACK_SIZE
			: was_unwound || open->site == next->site;
}

static void enter(struct forest *forest, struct tree *tree, const struct record *record,
		  struct call call)
{
	for (bool was_unwound = false;
	     tree->calls.count &&
	     is_abandoned(&tree->calls.items[tree->innermost], &call, was_unwound);
	     was_unwound = true) {
		tree->is_cut = true;
		if (tree->innermost)
			tree->innermost = tree->calls.items[tree->innermost].parent;
		else
			close_tree(forest, tree, !forest->request->has_condition);
	}
	if (!tree->calls.count && call.site->index >= forest->request->root_site_count)
		return;
	tree->is_cut |= tree->calls.count == CALL_COUNT_MAX;
	if (tree->calls.count == CALL_COUNT_MAX)
		return;
	if (!tree->calls.count)
		tree->header = *header_of(record);
	call.parent = tree->innermost;
	call.depth = tree->calls.count ? tree->calls.items[call.parent].depth + 1 : 0;
	tree->innermost = tree->calls.count;
	vec_push(&tree->arena, &tree->calls, call);
}

/* Returns whether it was the root's. A return has popped one word. */
static bool leave(struct tree *tree, const struct record *record, uint64_t stack_pointer)
{
	struct call *call = &tree->calls.items[tree->innermost];

	while (call->site->index + 1 != record->site->index ||
	       call->stack_pointer + WORD_SIZE != stack_pointer) {
		tree->is_cut = true;
		if (!call->depth)
			return false;
		call = &tree->calls.items[call->parent];
	}
	call->returned = *record;
	call->returned.bytes = arena_copy(&tree->arena, record->bytes, record->size);
	tree->innermost = call->parent;
	return !call->depth;
}

/* Soft interrupts do not cut in on the function that is there to run them. */
static bool runs_soft_interrupts(const struct tree *tree)
{
	const char *root = tree && tree->calls.count ? tree->calls.items[0].site->function : NULL;

	return same(root, "handle_softirqs") || same(root, "__do_softirq");
}

static struct tree *tree_of_call(struct forest *forest, const struct record *record, unsigned level)
{
	const struct record_header *header = header_of(record);
	struct tree *below =
		level == LEVEL_SOFT ? tree_for(forest, header, LEVEL_TASK, false) : NULL;

	if (runs_soft_interrupts(below))
		return below;
	return tree_for(forest, header, level,
			record->site->index < forest->request->root_site_count);
}

void forest_add(struct forest *forest, struct decoder *decoder, const struct record *record)
{
	const struct site *site = record->site;
	struct call call = {
		site, .start = record->time, .stack_pointer = number_in(decoder, record, "sp"),
		.interrupt_level = interrupt_level(number_in(decoder, record, "preempt"))};
	struct tree *tree = tree_of_call(forest, record, call.interrupt_level);

	if (tree && !site->is_return)
		enter(forest, tree, record, call);
	else if (tree && tree->calls.count && leave(tree, record, call.stack_pointer))
		close_tree(forest, tree,
			   !forest->request->has_condition || number_in(decoder, record, "keep"));
}

void forest_finish(struct forest *forest)
{
	vec_each(tree, &forest->trees) {
		(*tree)->is_cut = true;
		close_tree(forest, *tree, (*tree)->calls.count && !forest->request->has_condition);
	}
}
