#include "symbols/spaces.h"

#include <uthash.h>

#include "base/buffer.h"
#include "base/limits.h"
#include "base/text.h"

/* One file, however many processes map it. */
struct mapped_file {
	const char *path;
	struct binary *binary;
	bool has_tried;
};

struct noted_change {
	struct space_change change;
	struct mapped_file *file;
};

struct history {
	UT_hash_handle hh;
	pid_t pid;
	size_t count;
	struct noted_change *changes;
	bool is_needed;
};

static struct history *history_of(const struct address_spaces *spaces, pid_t pid)
{
	struct history *history;

	HASH_FIND_INT(spaces->histories, &pid, history);
	return history;
}

static struct mapped_file *file_of(struct address_spaces *spaces, const struct mapping *mapping)
{
	struct arena *arena = spaces->files->arena;
	AUTO_BUFFER struct buffer key = {0};
	size_t length = strlen(mapping->path);
	void **known;

	/* The kernel adds this to the path of a file that was mapped after its removal. */
	if (ends_with(mapping->path, " (deleted)"))
		length -= strlen(" (deleted)");
	put_unsigned(&key, mapping->inode);
	put_bytes(&key, mapping->path, length);
	known = table_slot(arena, &spaces->paths, key.bytes, key.length);
	return *known = *known
				?: NEW(arena, struct mapped_file,
				       arena_strndup(arena, mapping->path, length));
}

void spaces_note(struct address_spaces *spaces, pid_t pid, const struct space_change *change)
{
	struct history *history = history_of(spaces, pid);
	struct noted_change noted = {*change};

	if (!history) {
		history = checked_realloc(NULL, sizeof(*history));
		*history = (struct history){.pid = pid};
		HASH_ADD_INT(spaces->histories, pid, history);
	}
	if (change->kind == CHANGE_MAPPED) {
		noted.file = file_of(spaces, &change->mapping);
		noted.change.mapping.path = noted.file->path;
	}
	history->changes = checked_realloc(history->changes, (history->count + 1) * sizeof(noted));
	history->changes[history->count++] = noted;
}

void spaces_snapshot(struct address_spaces *spaces, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings = process_mappings(&arena, process_live_thread(pid));

	vec_each(mapping, &mappings)
		spaces_note(spaces, pid,
			    &(struct space_change){CHANGE_MAPPED, .mapping = *mapping});
}

/* The last change up to `time` that decides what is at the address: a mapping, a fork or an exec.
 */
static const struct noted_change *deciding_change(const struct history *history, uint64_t time,
						  uint64_t address)
{
	const struct noted_change *last = NULL;

	for (size_t index = 0; history && index < history->count; index++) {
		const struct space_change *change = &history->changes[index].change;

		if (change->time > time || change->kind == CHANGE_EXITED ||
		    (last && change->time < last->change.time))
			continue;
		if (change->kind != CHANGE_MAPPED ||
		    (address >= change->mapping.start && address < change->mapping.end))
			last = &history->changes[index];
	}
	return last;
}

struct mapped_address spaces_find(struct address_spaces *spaces, pid_t pid, uint64_t time,
				  uint64_t address)
{
	const struct noted_change *found = deciding_change(history_of(spaces, pid), time, address);
	struct mapped_file *file;

	for (int depth = 0; found && found->change.kind == CHANGE_FORKED && depth < NESTING_MAX;
	     depth++)
		found = deciding_change(history_of(spaces, found->change.parent),
					found->change.time, address);
	if (!found || !found->file)
		return (struct mapped_address){0};
	file = found->file;
	if (!file->has_tried)
		file->binary = files_open_mapping(spaces->files, pid, &found->change.mapping);
	file->has_tried = true;
	return (struct mapped_address){
		file->path, address - found->change.mapping.start + found->change.mapping.offset,
		file->binary, found->change.mapping.start, found->change.mapping.end};
}

static bool has_exited_before(const struct history *history, uint64_t time)
{
	const struct space_change *last = NULL;

	for (size_t index = 0; index < history->count; index++)
		if (!last || history->changes[index].change.time >= last->time)
			last = &history->changes[index].change;
	return last && last->kind == CHANGE_EXITED && last->time < time &&
	       !process_of_thread(history->pid);
}

/* A child that has not called exec still lives on its parent's mappings. */
static void keep_with_ancestors(const struct address_spaces *spaces, struct history *history)
{
	while (history && !history->is_needed) {
		const struct noted_change *origin = deciding_change(history, UINT64_MAX, 0);

		history->is_needed = true;
		history = origin && origin->change.kind == CHANGE_FORKED
				  ? history_of(spaces, origin->change.parent)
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
}
