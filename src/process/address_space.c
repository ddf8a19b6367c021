/*
 * A process's history is a list of changes. The usual one is short, and is searched as it is. A JIT
 * makes millions, so a long one gets an index: each range is cut into aligned blocks whose sizes
 * are powers of two, and each block lists its changes by time. An address is in one block of each
 * size.
 */
#include "process/address_space.h"

#include <sys/param.h>
#include <uthash.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/vdso.h"

#define UNINDEXED_MAX 128
/* A fork or an exec decides what is at every address. */
#define USER_SPACE_END (1ull << 63)
#define NONE SIZE_MAX

struct noted_change {
	struct space_change change;
	uint64_t seen_at; /* when the mapping was surely there */
	struct binary *binary;
	bool has_tried;
};

typedef VEC(size_t) block;

struct history {
	UT_hash_handle hh;
	pid_t pid;
	struct noted_change *changes;
	size_t count, capacity;
	size_t origin; /* the last fork or exec */
	uint64_t changed_at, exited_at;
	bool is_needed;

	struct arena index_arena;
	struct table blocks;  /* by their middle address, which tells their size too */
	uint64_t block_sizes; /* those in use, as a bit set */
	size_t indexed;	      /* so many of the changes are in the blocks */
};

static struct history *history_of(const struct address_spaces *spaces, pid_t pid)
{
	struct history *history;

	HASH_FIND_INT(spaces->histories, &pid, history);
	return history;
}

static const char *intern_path(struct address_spaces *spaces, const char *path)
{
	struct arena *arena = spaces->files->arena;
	/* The kernel adds this to the path of a file that was mapped after its removal. */
	size_t length = strlen(path) - (ends_with(path, " (deleted)") ? strlen(" (deleted)") : 0);
	void **known = table_slot(arena, &spaces->paths, path, length);

	return *known = *known ?: arena_strndup(arena, path, length);
}

static uint64_t time_of(const struct history *history, size_t index)
{
	return history->changes[index].change.time;
}

static size_t later_of(const struct history *history, size_t left, size_t right)
{
	if (left == NONE || right == NONE)
		return MIN(left, right);
	if (time_of(history, left) == time_of(history, right))
		return MAX(left, right);
	return time_of(history, left) > time_of(history, right) ? left : right;
}

static void note(struct address_spaces *spaces, pid_t pid, struct noted_change noted)
{
	struct history *history = history_of(spaces, pid);
	struct space_change *change = &noted.change;

	if (!history) {
		history = checked_realloc(NULL, sizeof(*history));
		*history = (struct history){.pid = pid, .origin = NONE};
		HASH_ADD_INT(spaces->histories, pid, history);
	}
	if (change->kind == CHANGE_EXITED) {
		history->exited_at = MAX(history->exited_at, change->time);
		return;
	}
	change->mapping.pid = 0;
	if (change->kind == CHANGE_MAPPED)
		change->mapping.path = intern_path(spaces, change->mapping.path);
	else
		change->mapping = (struct mapping){.end = USER_SPACE_END};
	if (history->count == history->capacity) {
		history->capacity = 2 * history->capacity + 4;
		history->changes =
			checked_realloc(history->changes, history->capacity * sizeof(noted));
	}
	files_confirm(spaces->files, &change->mapping, noted.seen_at);
	history->changes[history->count] = noted;
	history->changed_at = MAX(history->changed_at, change->time);
	if (change->kind != CHANGE_MAPPED)
		history->origin = later_of(history, history->origin, history->count);
	history->count++;
	if (change->kind == CHANGE_MAPPED && change->mapping.inode && spaces->listener)
		spaces->listener(spaces->context, pid, &change->mapping);
}

/* The side band calls anonymous memory //anon, and /proc gives it no path. */
static bool is_generated(const struct mapping *mapping)
{
	return !*mapping->path || starts_with(mapping->path, "//anon") ||
	       starts_with(mapping->path, "[anon") || starts_with(mapping->path, "/memfd:");
}

void spaces_note(struct address_spaces *spaces, pid_t pid, const struct space_change *change)
{
	if (change->kind == CHANGE_MAPPED && is_generated(&change->mapping))
		perf_maps_watch(&spaces->perf_maps, pid);
	note(spaces, pid, (struct noted_change){.change = *change, .seen_at = change->time});
}

/* How many of the block's changes came up to that time. */
static size_t count_until(const struct history *history, const block *changes, uint64_t time)
{
	size_t low = 0, high = changes->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (time_of(history, changes->items[middle]) <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_to_block(struct history *history, uint64_t start, uint64_t size, size_t index)
{
	struct arena *arena = &history->index_arena;
	uint64_t middle = start + size / 2;
	block **slot = (block **)table_slot(arena, &history->blocks, &middle, sizeof(middle));
	block *changes = *slot = *slot ?: NEW_ARRAY(arena, block, 1);
	size_t at = count_until(history, changes, time_of(history, index));

	vec_push(arena, changes, index);
	memmove(&changes->items[at + 1], &changes->items[at],
		(changes->count - 1 - at) * sizeof(index));
	changes->items[at] = index;
	history->block_sizes |= size;
}

static void extend_index(struct history *history)
{
	for (; history->indexed < history->count; history->indexed++) {
		const struct mapping *range = &history->changes[history->indexed].change.mapping;

		for (uint64_t start = range->start, size; start < range->end; start += size) {
			size = 1ull << (63 - __builtin_clzll(range->end - start));
			if (start % size)
				size = start & -start;
			add_to_block(history, start, size, history->indexed);
		}
	}
}

/* The last change up to `time` that decides what is at the address, or NULL. */
static struct noted_change *deciding_change(struct history *history, uint64_t time,
					    uint64_t address)
{
	size_t last = NONE;

	if (!history)
		return NULL;
	if (history->count - history->indexed > UNINDEXED_MAX)
		extend_index(history);
	for (uint64_t sizes = history->block_sizes; sizes; sizes &= sizes - 1) {
		uint64_t size = sizes & -sizes, middle = (address & -size) + size / 2;
		const block *changes = table_get(&history->blocks, &middle, sizeof(middle));
		size_t count = changes ? count_until(history, changes, time) : 0;

		if (count)
			last = later_of(history, last, changes->items[count - 1]);
	}
	for (size_t index = history->indexed; index < history->count; index++) {
		const struct space_change *change = &history->changes[index].change;

		if (address >= change->mapping.start && address < change->mapping.end &&
		    change->time <= time)
			last = later_of(history, last, index);
	}
	return last == NONE ? NULL : &history->changes[last];
}

static struct noted_change *mapping_at(const struct address_spaces *spaces, pid_t pid,
				       uint64_t time, uint64_t address)
{
	struct noted_change *found = deciding_change(history_of(spaces, pid), time, address);

	for (int depth = 0; found && found->change.kind == CHANGE_FORKED && depth < NESTING_MAX;
	     depth++)
		found = deciding_change(history_of(spaces, found->change.parent),
					found->change.time, address);
	return found && found->change.kind == CHANGE_MAPPED ? found : NULL;
}

static bool maps_same_bytes(const struct mapping *left, const struct mapping *right)
{
	return left->device == right->device && left->inode == right->inode &&
	       same(left->path, right->path) &&
	       left->start - left->offset == right->start - right->offset;
}

static mapping_vec read_code_mappings(struct arena *arena, struct address_spaces *spaces, pid_t pid)
{
	mapping_vec mappings = process_address_space(arena, process_live_thread(pid));
	size_t kept = 0;

	vec_each(mapping, &mappings) {
		if (mapping->is_executable && is_generated(mapping))
			perf_maps_watch(&spaces->perf_maps, pid);
		if (mapping->is_executable &&
		    (*mapping->path == '/' || same(mapping->path, VDSO_PATH)))
			mappings.items[kept++] = *mapping;
	}
	mappings.count = kept;
	return mappings;
}

void spaces_snapshot(struct address_spaces *spaces, pid_t pid, uint64_t since)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings = read_code_mappings(&arena, spaces, pid);
	uint64_t now = monotonic_time();

	vec_each(mapping, &mappings) {
		const struct noted_change *known =
			since ? mapping_at(spaces, pid, UINT64_MAX, mapping->start) : NULL;
		const struct noted_change *last =
			since ? deciding_change(history_of(spaces, pid), UINT64_MAX, mapping->start)
			      : NULL;
		struct space_change change = {.kind = CHANGE_MAPPED,
					      .time = MAX(since, last ? last->change.time : 0),
					      .mapping = *mapping};

		if (!known || !maps_same_bytes(&known->change.mapping, mapping))
			note(spaces, pid, (struct noted_change){.change = change, .seen_at = now});
	}
}

struct mapped_address spaces_find(struct address_spaces *spaces, pid_t pid, uint64_t time,
				  uint64_t address)
{
	struct noted_change *found = mapping_at(spaces, pid, time, address);
	const struct mapping *mapping = found ? &found->change.mapping : NULL;

	if (!found)
		return (struct mapped_address){0};
	if (!found->has_tried) {
		found->has_tried = true;
		/* A 32-bit process has another vDSO, at a lower address. */
		found->binary = same(mapping->path, VDSO_PATH) && mapping->start > UINT32_MAX
					? files_vdso(spaces->files)
					: files_open_past_mapping(spaces->files, pid, mapping,
								  found->seen_at);
		if (found->binary)
			binary_keep(found->binary);
	}
	return (struct mapped_address){.path = mapping->path,
				       .offset = address - mapping->start + mapping->offset,
				       .binary = found->binary,
				       .start = mapping->start,
				       .end = mapping->end};
}

/* A JIT's history is long, and a program maps its files at the start. */
#define NEIGHBOUR_SEARCH_MAX 4096

struct neighbours spaces_neighbours(struct address_spaces *spaces, pid_t pid, uint64_t time,
				    uint64_t address)
{
	const struct history *history = history_of(spaces, pid);
	struct neighbours near = {0};

	for (int depth = 0; history && depth < NESTING_MAX; depth++) {
		pid_t parent = 0;

		for (size_t index = 0; index < MIN(history->count, NEIGHBOUR_SEARCH_MAX); index++) {
			const struct noted_change *noted = &history->changes[index];
			uint64_t start = noted->change.mapping.start;

			if (noted->change.kind == CHANGE_FORKED && noted->change.time <= time)
				parent = noted->change.parent;
			if (!noted->change.mapping.inode ||
			    (start < address ? start <= near.below
					     : near.above && start >= near.above) ||
			    mapping_at(spaces, pid, time, start) != noted)
				continue;
			*(start < address ? &near.below : &near.above) = start;
		}
		history = parent ? history_of(spaces, parent) : NULL;
	}
	return near;
}

bool spaces_was_replaced(struct address_spaces *spaces, pid_t pid, uint64_t from, uint64_t until,
			 uint64_t address)
{
	const struct noted_change *first = mapping_at(spaces, pid, from, address), *later;
	struct history *history = history_of(spaces, pid);
	bool was_replaced = false;

	/* Generated code has no names to get wrong. */
	if (!first || !first->change.mapping.inode)
		return false;
	for (; (later = deciding_change(history, until, address)) && later->change.time > from;
	     until = later->change.time - 1) {
		was_replaced = later->change.kind == CHANGE_MAPPED &&
			       (was_replaced ||
				!maps_same_bytes(&first->change.mapping, &later->change.mapping));
		/* Only an exec in between could make it another program's mapping. */
		if (was_replaced &&
		    (history->origin == NONE || time_of(history, history->origin) <= from))
			break;
	}
	return was_replaced;
}

static bool has_exited_before(const struct history *history, uint64_t time)
{
	return history->exited_at && history->exited_at >= history->changed_at &&
	       history->exited_at < time && !process_of_thread(history->pid);
}

/* A child that has not called exec still lives on its parent's mappings. */
static void keep_with_ancestors(const struct address_spaces *spaces, struct history *history)
{
	while (history && !history->is_needed) {
		const struct space_change *origin =
			history->origin == NONE ? NULL : &history->changes[history->origin].change;

		history->is_needed = true;
		history = origin && origin->kind == CHANGE_FORKED
				  ? history_of(spaces, origin->parent)
				  : NULL;
	}
}

static void drop_unneeded(struct address_spaces *spaces)
{
	struct history *all = spaces->histories, *next;

	/* The table is built anew from those that stay. */
	HASH_CLEAR(hh, spaces->histories);
	for (struct history *history = all; history; history = next) {
		next = history->hh.next;
		if (history->is_needed) {
			history->is_needed = false;
			HASH_ADD_INT(spaces->histories, pid, history);
		} else {
			arena_release(&history->index_arena);
			free(history->changes);
			free(history);
		}
	}
}

void spaces_forget(struct address_spaces *spaces, uint64_t time)
{
	for (struct history *history = spaces->histories; history; history = history->hh.next)
		if (!has_exited_before(history, time))
			keep_with_ancestors(spaces, history);
	drop_unneeded(spaces);
}

void spaces_release(struct address_spaces *spaces)
{
	drop_unneeded(spaces);
	arena_release(&spaces->perf_maps.arena);
}
