/*
 * Where the kernel keeps what a file's path is made of. The loader takes these from BTF. CO-RE
 * would look up each struct at every load, also for the plans that have no path.
 */
#pragma once

#include "bpf/abi/base.h"

/* A path is built from its end. PATH_PREFIX_SIZE is left free for what goes before it. */
#define PATH_PREFIX_SIZE 64
#define PATH_ROOM (PATH_PREFIX_SIZE + 4096)

struct path_offsets {
	__u32 is_known;
	__u32 task_fs, fs_root, task_nsproxy, nsproxy_mnt_ns;
	__u32 path_mnt, path_dentry;
	__u32 d_parent, d_name, d_name_len, d_seq, d_hash_pprev, d_op, d_sb, d_inode;
	__u32 d_dname, i_ino;
	__u32 mnt, mnt_root, mnt_parent, mnt_mountpoint, mnt_ns; /* all within a struct mount */
	__u32 s_magic, s_type, fs_name;
	/* The mounts of a superblock: its first link, where in a mount a link points, and the next.
	 */
	__u32 s_mounts, mnt_link, mnt_next;
};

/* What a path can have beside the names of its directories. */
struct path_words {
	char socket[8], pipe[8], anon_inode[16], deleted[16], slash[2], colon[2], open[4], close[8];
};
