/* What /proc says of a running process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct mapping {
	uint64_t start, end, offset;
	uint64_t inode;
	const char *path; /* without the " (deleted)" that the kernel appends */
	bool is_executable, is_writable;
	dev_t device; /* the file system's: on btrfs and overlayfs not the file's st_dev */
	pid_t pid;    /* whose /proc showed it; 0 for one from a record of the past */
};

typedef VEC(struct mapping) mapping_vec;
typedef VEC(pid_t) pid_vec;

/* Its executable mappings of files; none if it has gone or is not ours to read. */
mapping_vec process_mappings(struct arena *arena, pid_t pid);
/* All that it maps. Anonymous memory has the inode 0. */
mapping_vec process_address_space(struct arena *arena, pid_t pid);
pid_vec process_threads(struct arena *arena, pid_t pid);
/* The process that a thread belongs to; 0 if there is no such thread. */
pid_t process_of_thread(pid_t tid);
/* A thread that has not exited: the first, unless it left the others behind. */
pid_t process_live_thread(pid_t pid);
/* Whether the process has a thread that has not exited. */
bool process_is_running(pid_t pid);
/* The kernel is ending its threads, as it does when one of them exits for all, or calls exec. */
bool process_is_losing_threads(pid_t pid);
/* The number after a label of /proc/TID/status, such as "SigCgt"; `otherwise` if there is none. */
uint64_t task_status_number(pid_t tid, const char *label, int base, uint64_t otherwise);
/* The text of /proc/TID/stat from that field on, as proc(5) numbers them; or NULL. */
const char *task_stat_field(struct arena *arena, pid_t tid, int number);
/* The numeric entries of a directory such as /proc. */
pid_vec numbered_entries(struct arena *arena, const char *directory);
/* The processes, and all that descend from them now. */
pid_vec process_tree(struct arena *arena, const pid_vec *roots);
/* The direct children of the process. */
pid_vec process_children(struct arena *arena, pid_t pid);
/* A variable of the environment that it started with, or NULL. */
const char *process_variable(struct arena *arena, pid_t pid, const char *name);
/* False where /proc shows another PID namespace than ours. */
bool has_own_proc(void);
/* Whether /proc/PID/root is, or was, another directory than our own root. */
bool is_foreign_root(const char *root);
