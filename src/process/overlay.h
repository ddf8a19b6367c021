/*
 * overlayfs copies a file to its upper layer at the first change, even of its owner or its time.
 * A process that mapped it before keeps the lower layer's, while its path and /proc/PID/map_files
 * both lead to the copy, with the same inode number. A uprobe on the copy never fires there.
 */
#pragma once

#include "process/proc.h"

bool is_on_overlay(int fd);
/* The files that the layers have for a path of the process, the uppermost first. */
string_vec overlay_layer_files(struct arena *arena, pid_t pid, const char *path);

enum backing {
	BACKING_UNKNOWN, /* telling takes CAP_SYS_ADMIN */
	BACKING_SAME,
	BACKING_OTHER,
};

/* Whether the mapping's pages are those of the located file. */
enum backing mapping_backing(pid_t pid, const struct mapping *mapping, int located);
