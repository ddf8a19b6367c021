#include "lang/go/forms.h"

#include "lang/go/kinds.h"

/* These are the runtime's constants for maps with buckets, which ended with Go 1.23. */
#define HASH_WRITING 4
#define SAME_SIZE_GROW 8
#define MIN_TOP_HASH 5

static void read_slice(struct view *view)
{
	read_sequence(view);
	view->is_unrecognised |= !go_type_of_kind(view->object.type, GO_SLICE) &&
				 !go_type_of_kind(view->object.type, GO_STRING);
}

/* A slot has only the address of a large key or element. */
static struct value in_slot(struct view *view, struct value slot, size_t argument)
{
	const struct type *declared =
		go_type_of_kind(view->object.type, GO_MAP)->arguments.items[argument].type;

	if (type_is(slot.type, TYPE_POINTER) && !type_is(declared, TYPE_POINTER))
		return value_in_memory(declared, value_number(view->arena, &slot));
	slot.type = declared;
	return slot;
}

static struct value header_of(struct view *view)
{
	return target_in(view, &view->object, "");
}

struct buckets {
	struct value header, bucket;
	const struct expr *number; /* of the next one: the old come first, while the map grows */
	const struct expr *old_count, *new_count;
};

static const struct expr *next_bucket(struct view *view, struct iteration *iteration, void *state)
{
	struct arena *arena = view->arena;
	struct walk *walk = iteration->walk;
	const struct buckets *buckets = state;
	const struct expr *bucket = buckets->bucket.expr, *number = buckets->number, *tops;
	uint64_t size = type_size(buckets->bucket.type);
	walk_label has_bucket;

	walk_set(walk, bucket, CHOSEN(bucket, number_in(view, &buckets->bucket, "overflow"), 0));
	has_bucket = walk_if(walk, NOT(bucket));
	walk_require(walk, LESS(number, PLUS(buckets->old_count, buckets->new_count)),
		     iteration->broken);
	walk_set(walk, bucket,
		 CHOSEN(LESS(number, buckets->old_count),
			PLUS(number_in(view, &buckets->header, "oldbuckets"), TIMES(number, size)),
			PLUS(number_in(view, &buckets->header, "buckets"),
			     TIMES(MINUS(number, buckets->old_count), size))));
	walk_set(walk, number, PLUS(number, 1));
	walk_place(walk, has_bucket);
	tops = walk_local(walk, WORD_AT(address_in(view, &buckets->bucket, "tophash")));
	return COMPUTED(ALU_OR, tops,
			PLUS(MASKED(tops, EACH_BYTE(0x7f)), EACH_BYTE(0x80 - MIN_TOP_HASH)));
}

static void iterate_buckets(struct view *view, struct iteration *iteration)
{
	struct arena *arena = view->arena;
	struct walk *walk = iteration->walk;
	struct buckets buckets = {.header = header_of(view)};
	const struct value *header = &buckets.header;
	const struct expr *slot;

	buckets.header.expr = walk_local(walk, header->expr);
	buckets.bucket = value_in_memory(target_in(view, header, "buckets").type,
					 walk_local(walk, OPERAND(0)));
	buckets.number = walk_local(walk, OPERAND(0));
	buckets.new_count = walk_local(walk, SHIFTED_UP(1, number_in(view, header, "B")));
	buckets.old_count = walk_local(
		walk,
		CHOSEN(number_in(view, header, "oldbuckets"),
		       SHIFTED_DOWN(buckets.new_count,
				    NOT(MASKED(number_in(view, header, "flags"), SAME_SIZE_GROW))),
		       0));
	slot = iterate_groups(view, iteration, next_bucket, &buckets);
	iteration->key = in_slot(view, element_in(view, &buckets.bucket, "keys", slot), 0);
	iteration->element = in_slot(view, element_in(view, &buckets.bucket, "values", slot), 1);
}

struct groups {
	struct value header, table, group;
	const struct expr *entry; /* the next of the directory */
	const struct expr *left;  /* how many groups the table has after this one */
};

/* A small map has no directory, and one group in its place. A table can fill several entries. */
static const struct expr *next_group(struct view *view, struct iteration *iteration, void *state)
{
	struct arena *arena = view->arena;
	struct walk *walk = iteration->walk;
	const struct groups *groups = state;
	const struct expr *group = groups->group.expr,
			  *directory = number_in(view, &groups->header, "dirPtr"),
			  *entries = number_in(view, &groups->header, "dirLen");
	walk_label has_group = walk_new_label(walk), next_table = walk_if(walk, groups->left);

	walk_set(walk, groups->left, MINUS(groups->left, 1));
	walk_set(walk, group, PLUS(group, type_size(groups->group.type)));
	walk_jump(walk, has_group);
	walk_place(walk, next_table);
	walk_require(walk, EITHER(NOT(group), LESS(groups->entry, entries)), iteration->broken);
	walk_set(walk, group, directory);
	walk_require(walk, entries, has_group);
	walk_set(walk, groups->table.expr, WORD_AT(PLUS(group, TIMES(groups->entry, WORD_SIZE))));
	walk_set(walk, groups->entry,
		 PLUS(groups->entry,
		      SHIFTED_UP(1, MINUS(number_in(view, &groups->header, "globalDepth"),
					  number_in(view, &groups->table, "localDepth")))));
	walk_set(walk, group, number_in(view, &groups->table, "groups.data"));
	walk_set(walk, groups->left, number_in(view, &groups->table, "groups.lengthMask"));
	walk_place(walk, has_group);
	return INVERTED(number_in(view, &groups->group, "ctrl"));
}

static void iterate_tables(struct view *view, struct iteration *iteration)
{
	struct arena *arena = view->arena;
	struct walk *walk = iteration->walk;
	struct groups groups = {.header = header_of(view)};
	struct value entry = target_in(view, &groups.header, "dirPtr"), pair;
	const struct expr *slot;

	groups.header.expr = walk_local(walk, groups.header.expr);
	groups.table =
		value_in_memory(target_in(view, &entry, "").type, walk_local(walk, OPERAND(0)));
	groups.group = value_in_memory(target_in(view, &groups.table, "groups.data").type,
				       walk_local(walk, OPERAND(0)));
	groups.entry = walk_local(walk, OPERAND(0));
	groups.left = walk_local(walk, OPERAND(0));
	slot = iterate_groups(view, iteration, next_group, &groups);
	if (has_part(&groups.group, "keys")) {
		iteration->key = in_slot(view, element_in(view, &groups.group, "keys", slot), 0);
		iteration->element =
			in_slot(view, element_in(view, &groups.group, "elems", slot), 1);
		return;
	}
	pair = element_in(view, &groups.group, "slots", slot);
	iteration->key = in_slot(view, part_of(view, &pair, "key"), 0);
	iteration->element = in_slot(view, part_of(view, &pair, "elem"), 1);
}

static void read_map(struct view *view)
{
	struct arena *arena = view->arena;
	const struct type *map = go_type_of_kind(view->object.type, GO_MAP);
	struct value header = header_of(view);
	bool has_buckets = has_part(&header, "buckets");

	if (!map || map->arguments.count != 2) {
		view->is_unrecognised = true;
		return;
	}
	view->kind = VIEW_MAP;
	view->element = map->arguments.items[1].type;
	view->length = CHOSEN(header.expr, number_in(view, &header, "count|used"), 0);
	view->start = CHOSEN(header.expr, number_in(view, &header, "buckets|dirPtr"), 0);
	view->iterate = has_buckets ? iterate_buckets : iterate_tables;
	require_sound(view, CHOSEN(header.expr,
				   NOT(has_buckets ? MASKED(number_in(view, &header, "flags"),
							    HASH_WRITING)
						   : number_in(view, &header, "writing")),
				   1));
}

const struct view_form go_forms[] = {
	{.name = "", .read = read_map},
	{.name = "*", .read = read_slice},
	{0},
};
