/* What each process had mapped, and when: enough to name an address after the process has gone. */
#pragma once

#include "base/table.h"
#include "process/files.h"
#include "process/perf_map.h"

enum change_kind {
	CHANGE_MAPPED,
	CHANGE_FORKED,
	CHANGE_EXECUTED,
	CHANGE_EXITED
};

struct space_change {
	enum change_kind kind;
	uint64_t time;
	pid_t parent;
	struct mapping mapping;
};

struct address_spaces {
	struct files *files;
	struct history *histories;
	struct table paths;
	struct perf_maps perf_maps;
	/* Hears of each mapping of a file, once it is noted. Optional. */
	void (*listener)(void *context, pid_t pid, const struct mapping *mapping);
	void *context;
};

/* Changes may arrive in any order. */
void spaces_note(struct address_spaces *spaces, pid_t pid, const struct space_change *change);
/* Records the process's current mappings that are not yet known, as present since that time. */
void spaces_snapshot(struct address_spaces *spaces, pid_t pid, uint64_t since);
/* Drops the processes that exited before `time`. */
void spaces_forget(struct address_spaces *spaces, uint64_t time);
void spaces_release(struct address_spaces *spaces);

struct mapped_address {
	const char *path;      /* NULL if nothing is known to be mapped there */
	uint64_t offset;       /* in that file */
	struct binary *binary; /* NULL if it cannot be opened any more */
	uint64_t start, end;   /* of the mapping */
};

struct mapped_address spaces_find(struct address_spaces *spaces, pid_t pid, uint64_t time,
				  uint64_t address);
/* Whether the file that was at the address at `from` gave way to other code up to `until`. */
bool spaces_was_replaced(struct address_spaces *spaces, pid_t pid, uint64_t from, uint64_t until,
			 uint64_t address);

/* Where the code of the nearest files on either side is mapped; 0 where there is none. */
struct neighbours {
	uint64_t below, above;
};

struct neighbours spaces_neighbours(struct address_spaces *spaces, pid_t pid, uint64_t time,
				    uint64_t address);
