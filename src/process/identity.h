/*
 * Which file a mapping is of. An inode number does not tell: each btrfs subvolume, and each layer
 * of an overlay, counts its own. stat gives those a device each, but a mapping names only the
 * device of the whole file system.
 */
#pragma once

#include <sys/stat.h>

#include "process/proc.h"

static inline bool is_same_inode(const struct stat *left, const struct stat *right)
{
	return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}

/*
 * Whether the inode and the device allow the mapping to be of the file. Only equal devices prove
 * it.
 */
bool fits_mapping(const struct stat *file, const struct mapping *mapping);
/* Whether that is the open file's path, or was until its removal. */
bool has_path(int fd, const char *path);
/* An O_PATH descriptor of the file, if the process still has it there and we may look; else -1. */
int locate_mapping(pid_t pid, const struct mapping *mapping);
/* For a mapping that was just read from /proc. */
bool is_mapping_of(const struct mapping *mapping, int fd, const struct stat *file);
