/*
 * Appends a file's path, as the kernel's d_path gives it and /proc/PID/fd shows it. The helper
 * bpf_d_path is open only to fentry programs on a few functions, so this walks the dentries itself.
 */
#pragma once

#include <linux/magic.h>

#include "bpf/vm/memory.h"

#define PATH_STEPS_MAX 4096
#define AIO_RING_MAGIC 0xa10a10a1

/* 0 if it cannot be read. Global, so that it is verified once. */
GLOBAL_FUNCTION __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

#define MEMBER(object, name) kernel_word((object) + settings.paths.name)
#define WORD(name) ((__u64)path_words.name)

/* A dentry does not say where it is mounted. This takes a mount of the task's that shows it. */
static long seek_mount(__u32 done, const struct run *run)
{
	struct path_state *path = &run->vm->loop.path;
	__u64 mount = path->link - settings.paths.mnt_link, parent;

	(void)done;
	if (!path->link || path->link == MEMBER(path->dentry, d_sb) + settings.paths.s_mounts)
		return 1;
	if (MEMBER(mount, mnt_ns) == path->mnt_ns) {
		if (path->ancestor == MEMBER(mount, mnt_root)) {
			path->mount = mount;
			return 1;
		}
		parent = MEMBER(path->ancestor, d_parent);
		if (parent != path->ancestor) {
			path->ancestor = parent;
			return 0;
		}
	}
	path->ancestor = path->dentry;
	path->link = MEMBER(mount, mnt_next);
	return 0;
}

static __always_inline __u64 file_system_name(__u64 dentry)
{
	return MEMBER(MEMBER(MEMBER(dentry, d_sb), s_type), fs_name);
}

/* Puts one name before the path. At the root it sets the dentry to 0; any other end is a failure.
 */
static long climb(__u32 done, const struct run *run)
{
	struct path_state *path = &run->vm->loop.path;
	__u64 dentry = path->dentry, mount = path->mount, parent, length;
	__u32 sequence = MEMBER(dentry, d_seq);

	(void)done;
	path->dentry = 0;
	if (dentry == path->root_dentry && mount == path->root_mount)
		return 1;
	if (mount && dentry == MEMBER(mount, mnt_root)) {
		path->mount = MEMBER(mount, mnt_parent);
		if (path->mount == mount)
			return 1;
		path->dentry = MEMBER(mount, mnt_mountpoint) ?: dentry;
		return 0;
	}
	parent = MEMBER(dentry, d_parent);
	if (parent == dentry) {
		/* No mount leads here, so the path is one within this file system. */
		path->pieces[0] = file_system_name(dentry);
		path->pieces[1] = WORD(colon);
		return 1;
	}
	path->dentry = dentry;
	length = (__u32)MEMBER(dentry, d_name_len);
	if (!parent || length + 1 + PATH_PREFIX_SIZE > path->start)
		return 1;
	path->start -= length + 1;
	*record_at(run, run->vm->used + path->start) = '/';
	/* The sequence count shows a rename, which could mix two names. */
	if (bpf_probe_read_kernel(record_at(run, run->vm->used + path->start + 1),
				  at_most(length, PIECE_SIZE), (void *)MEMBER(dentry, d_name)) ||
	    sequence & 1 || sequence != (__u32)MEMBER(dentry, d_seq))
		return 1;
	path->dentry = parent;
	return 0;
}

static __noinline bool walk_to_root(const struct run *run)
{
	struct path_state *path = &run->vm->loop.path;
	__u64 task = bpf_get_current_task(), root = MEMBER(task, task_fs) + settings.paths.fs_root;

	if (!path->mount) {
		path->mnt_ns = MEMBER(MEMBER(task, task_nsproxy), nsproxy_mnt_ns);
		path->link = path->mnt_ns ? MEMBER(MEMBER(path->dentry, d_sb), s_mounts) : 0;
		path->ancestor = path->dentry;
		bpf_loop(PATH_STEPS_MAX, seek_mount, (void *)run, 0);
	} else if (!MEMBER(path->dentry, d_hash_pprev) &&
		   MEMBER(path->dentry, d_parent) != path->dentry) {
		path->pieces[3] = WORD(deleted);
	}
	path->root_dentry = MEMBER(root, path_dentry);
	path->root_mount = MEMBER(root, path_mnt) - settings.paths.mnt;
	path->start = PATH_ROOM - 1;
	*record_at(run, run->vm->used + PATH_ROOM - 1) = 0;
	bpf_loop(PATH_STEPS_MAX, climb, (void *)run, 0);
	path->pieces[2] = path->start == PATH_ROOM - 1
				  ? WORD(slash)
				  : (__u64)record_at(run, run->vm->used + path->start);
	return !*(volatile __u64 *)&path->dentry;
}

static long put_digit(__u32 done, const struct run *run)
{
	struct path_state *path = &run->vm->loop.path;
	char *digit =
		&path->digits[at_most(sizeof(path->digits) - 2 - done, sizeof(path->digits) - 2)];

	*digit = (char)('0' + path->start % 10);
	path->pieces[2] = (__u64)digit;
	path->start /= 10;
	return !path->start;
}

/* A socket, a pipe and their like are in no directory. */
static __noinline bool name_pseudo_file(const struct run *run)
{
	struct path_state *path = &run->vm->loop.path;
	__u64 dentry = path->dentry, magic = MEMBER(MEMBER(dentry, d_sb), s_magic);
	__u64 operations = MEMBER(dentry, d_op);

	if (!operations || !MEMBER(operations, d_dname) ||
	    (path->mount && dentry == MEMBER(path->mount, mnt_root) &&
	     dentry == MEMBER(dentry, d_parent)))
		return false;
	path->pieces[1] = MEMBER(dentry, d_name);
	if (magic == ANON_INODE_FS_MAGIC) {
		path->pieces[0] = WORD(anon_inode);
	} else if (magic == TMPFS_MAGIC || magic == HUGETLBFS_MAGIC || magic == AIO_RING_MAGIC) {
		path->pieces[0] = WORD(slash);
		path->pieces[2] = WORD(deleted);
	} else {
		path->pieces[0] = magic == SOCKFS_MAGIC	  ? WORD(socket)
				  : magic == PIPEFS_MAGIC ? WORD(pipe)
							  : file_system_name(dentry);
		path->pieces[1] = WORD(open);
		path->pieces[3] = WORD(close);
		path->start = MEMBER(MEMBER(dentry, d_inode), i_ino);
		path->digits[sizeof(path->digits) - 1] = 0;
		bpf_loop(sizeof(path->digits) - 1, put_digit, (void *)run, 0);
	}
	return true;
}

/* The walk's text lies further on in the same room, and the helper copies from the front. */
static long join_piece(__u32 index, const struct run *run)
{
	struct path_state *path = &run->vm->loop.path;
	__u64 piece = path->pieces[index % PATH_PIECE_COUNT];
	long size = piece ? bpf_probe_read_kernel_str(record_at(run, run->vm->used + path->length),
						      PIECE_SIZE, (void *)piece)
			  : 0;

	path->length += size > 0 ? size - 1 : 0;
	return 0;
}

static __noinline int append_path(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	struct path_state *path = &vm->loop.path;
	__u64 vreg = vreg_of(insn, 0), address = vm->vreg[vreg];

	if (is_unknown(vm->state[vreg]))
		return 0;
	__builtin_memset(path, 0, sizeof(*path));
	path->dentry = address;
	if (insn->code == OP_PATH) {
		path->dentry = MEMBER(address, path_dentry);
		path->mount = MEMBER(address, path_mnt);
		path->mount -= path->mount ? settings.paths.mnt : 0;
	}
	if (settings.paths.is_known && !MEMBER(path->dentry, d_parent)) {
		vm->state[vreg] = STATE_FAULT;
	} else if (!settings.paths.is_known || room_for(run, PATH_ROOM) < PATH_ROOM ||
		   !(name_pseudo_file(run) || walk_to_root(run))) {
		vm->state[vreg] = STATE_UNAVAILABLE;
	} else {
		bpf_loop(PATH_PIECE_COUNT, join_piece, (void *)run, 0);
		close_span(vm, vreg, room_for(run, insn->size), path->length);
	}
	return 0;
}
