/* Slices, strings and the standard collections. */
#include "base/text.h"
#include "lang/recognition.h"
#include "lang/rust/forms.h"

#define GROUP_LENGTH 8

static void read_bytes_as_text(struct view *view)
{
	struct value bytes = value_in_memory(type_integer(1, false),
					     number_in(view, &view->object, "data_ptr|ptr"));

	hold_elements(view, &bytes, number_in(view, &view->object, "length|len"));
	view->kind = VIEW_TEXT;
}

static struct value in_ring(struct view *view, const struct expr *index)
{
	struct arena *arena = view->arena;
	const struct expr *first =
		number_in(view, &view->object, has_part(&view->object, "tail") ? "tail" : "head");

	if (!type_size(view->element))
		return value_in_memory(view->element, view->start);
	return value_in_memory(
		view->element,
		PLUS(view->start,
		     TIMES(MODULO(PLUS(first, index), number_in(view, &view->object, "buf.cap")),
			   type_size(view->element))));
}

/* Before 1.67 it has no length: its elements lie from `tail` to `head`. */
static void read_deque(struct view *view)
{
	struct arena *arena = view->arena;
	const struct value *object = &view->object;
	struct value first = value_in_memory(needed(view, type_argument(object->type, 0)),
					     number_in(view, object, "buf.ptr"));
	const struct expr *head = number_in(view, object, "head"),
			  *room = number_in(view, object, "buf.cap");

	hold_elements(view, &first,
		      has_part(object, "tail")
			      ? MASKED(MINUS(head, number_in(view, object, "tail")), MINUS(room, 1))
			      : number_in(view, object, "len"));
	view->element_at = in_ring;
	if (type_size(first.type))
		require_sound(view, BOTH(AT_MOST(view->length, room), AT_MOST(head, room)));
}

static const struct expr *next_control_word(struct view *view, struct iteration *iteration,
					    void *state)
{
	struct arena *arena = view->arena;
	const struct expr *first_slot = *(const struct expr **)state;

	walk_set(iteration->walk, first_slot, PLUS(first_slot, GROUP_LENGTH));
	walk_require(iteration->walk,
		     AT_MOST(first_slot, number_in(view, &view->object, "bucket_mask")),
		     iteration->broken);
	return INVERTED(WORD_AT(PLUS(view->start, first_slot)));
}

/* The slots lie backwards, below their control bytes. */
static void iterate_hash_table(struct view *view, struct iteration *iteration)
{
	struct arena *arena = view->arena;
	const struct expr *first_slot =
		walk_local(iteration->walk, OPERAND(-(uint64_t)GROUP_LENGTH));
	const struct expr *slot =
		iterate_groups(view, iteration, next_control_word, (void *)&first_slot);
	struct value pair = value_in_memory(
		view->element, walk_local(iteration->walk,
					  MINUS(view->start, TIMES(PLUS(PLUS(first_slot, slot), 1),
								   type_size(view->element)))));

	iteration->key = part_of(view, &pair, "__0");
	iteration->element = view->kind == VIEW_MAP ? part_of(view, &pair, "__1") : iteration->key;
}

static enum view_kind kind_by_name(const struct view *view)
{
	const char *name = type_plain(view->object.type)->name;

	return starts_with(name + strcspn(name, "<") - strlen("Map"), "Map") ? VIEW_MAP
									     : VIEW_SEQUENCE;
}

static void read_hash_table(struct view *view)
{
	struct arena *arena = view->arena;
	struct value table = part_of(view, &view->object, "table");

	view->kind = kind_by_name(view);
	view->element = needed(view, type_argument(table.type, 0));
	view->length = number_in(view, &table, "items");
	view->start = number_in(view, &table, "ctrl");
	view->iterate = iterate_hash_table;
	require_sound(view, AT_MOST(view->length, number_in(view, &table, "bucket_mask")));
}

/* What an Option holds, whether or not it is Some. */
static struct value inside_option(struct view *view, const struct value *whole, const char *path)
{
	struct value option = part_of(view, whole, path);
	struct view inner;

	if (view_of(view->arena, &option, &inner) && inner.has_held)
		return inner.alternatives.items[inner.held].payload;
	view->is_unrecognised = true;
	return option;
}

static struct value tree_of(struct view *view)
{
	return view->kind == VIEW_MAP ? view->object : part_of(view, &view->object, "map");
}

/* A node's element N comes between its children N and N + 1. */
static void iterate_tree(struct view *view, struct iteration *iteration)
{
	struct arena *arena = view->arena;
	struct walk *walk = iteration->walk;
	struct value tree = tree_of(view), root = inside_option(view, &tree, "root");
	const struct expr *height = walk_local(walk, number_in(view, &root, "height")),
			  *slot = walk_local(walk, OPERAND(0));
	struct value node = value_in_memory(view->node, walk_local(walk, view->start));
	struct value parent = inside_option(view, &node, "parent"), child = node;
	struct value branch = value_in_memory(target_in(view, &parent, "").type, node.expr);
	walk_label up = walk_new_label(walk), found;

	walk_place(walk, iteration->round);
	walk_require(walk, LESS(iteration->index, iteration->length), iteration->ended);
	walk_require(walk, height, up);
	child.expr = walk_local(walk, WORD_AT(element_in(view, &branch, "edges", slot).expr));
	walk_require(walk,
		     BOTH(EQUAL(WORD_AT(address_in(view, &child, "parent")), node.expr),
			  EQUAL(number_in(view, &child, "parent_idx.value"), slot)),
		     iteration->broken);
	walk_set(walk, node.expr, child.expr);
	walk_set(walk, slot, OPERAND(0));
	walk_set(walk, height, MINUS(height, 1));
	walk_repeat(walk, iteration->round, iteration->exhausted);

	walk_place(walk, up);
	walk_require(walk,
		     AT_MOST(number_in(view, &node, "len"),
			     type_plain(part_of(view, &node, "keys").type)->count),
		     iteration->broken);
	found = walk_if(walk, AT_MOST(number_in(view, &node, "len"), slot));
	walk_set(walk, slot, number_in(view, &node, "parent_idx.value"));
	walk_set(walk, node.expr, number_in(view, &parent, ""));
	walk_set(walk, height, PLUS(height, 1));
	walk_repeat(walk, up, iteration->exhausted);

	walk_place(walk, found);
	iteration->key = value_in_memory(
		view->element, walk_local(walk, element_in(view, &node, "keys", slot).expr));
	iteration->element = iteration->key;
	if (view->kind == VIEW_MAP)
		iteration->element = value_in_memory(
			needed(view, type_argument(tree.type, 1)),
			walk_local(walk, element_in(view, &node, "vals", slot).expr));
	walk_set(walk, slot, PLUS(slot, 1));
}

static void read_tree(struct view *view)
{
	struct value tree, root, node;

	view->kind = kind_by_name(view);
	tree = tree_of(view);
	root = inside_option(view, &tree, "root");
	node = target_in(view, &root, "node");
	view->element = needed(view, type_argument(tree.type, 0));
	view->node = node.type;
	view->start = node.expr;
	view->length = number_in(view, &tree, "length");
	view->iterate = iterate_tree;
}

const struct view_form rust_collection_forms[] = {
	{.name = "&str", .read = read_sequence},
	{.name = "&mut str", .read = read_sequence},
	{.name = "&\\[*", .read = read_sequence},
	{.name = "&mut \\[*", .read = read_sequence},
	{.name = "*Box<str[,>]*", .read = read_sequence},
	{.name = "*Box<\\[*", .read = read_sequence},
	{.name = "String", .read = read_sequence},
	{.name = "Vec<*", .read = read_sequence},
	{.name = "&std::path::Path", .read = read_bytes_as_text},
	{.name = "&std::ffi::os_str::OsStr", .read = read_bytes_as_text},
	{.name = "PathBuf", .read = read_bytes_as_text},
	{.name = "OsString", .read = read_bytes_as_text},
	{.name = "VecDeque<*", .read = read_deque},
	{.name = "HashMap<*", .read = read_hash_table},
	{.name = "HashSet<*", .read = read_hash_table},
	{.name = "BTreeMap<*", .read = read_tree},
	{.name = "BTreeSet<*", .read = read_tree},
	{0},
};
