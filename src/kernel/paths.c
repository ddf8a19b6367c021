#include "kernel/paths.h"

bool kernel_member(struct kernel *kernel, const char *type, const char *members,
		   struct member *found)
{
	AUTO_FREE char *names = strdup(members);
	struct btf_types *types;
	char *rest = names;

	if (!succeeded(kernel_types(kernel, NULL, &types)))
		return false;
	*found = (struct member){.type = btf_types_named(types, TYPE_STRUCT, type)};
	for (const char *name; (name = strsep(&rest, "."));) {
		uint64_t outer = found->bit_offset;

		if (!found->type || !type_find_member(found->type, name, found))
			return false;
		found->bit_offset += outer;
	}
	return true;
}

static uint32_t offset_of(struct kernel *kernel, const char *type, const char *members)
{
	struct member member;

	if (kernel_member(kernel, type, members, &member))
		return member.bit_offset / 8;
	kernel->path_offsets->is_known = false;
	return 0;
}

const struct path_offsets *kernel_path_offsets(struct kernel *kernel)
{
	struct path_offsets *offsets = kernel->path_offsets;
	struct member member;

	if (offsets)
		return offsets;
	offsets = kernel->path_offsets = NEW(kernel->arena, struct path_offsets, .is_known = true);
	offsets->task_fs = offset_of(kernel, "task_struct", "fs");
	offsets->fs_root = offset_of(kernel, "fs_struct", "root");
	offsets->task_nsproxy = offset_of(kernel, "task_struct", "nsproxy");
	offsets->nsproxy_mnt_ns = offset_of(kernel, "nsproxy", "mnt_ns");
	offsets->path_mnt = offset_of(kernel, "path", "mnt");
	offsets->path_dentry = offset_of(kernel, "path", "dentry");
	offsets->d_parent = offset_of(kernel, "dentry", "d_parent");
	offsets->d_name = offset_of(kernel, "dentry", "d_name.name");
	offsets->d_name_len = offset_of(kernel, "dentry", "d_name.len");
	offsets->d_seq = offset_of(kernel, "dentry", "d_seq.seqcount.sequence");
	offsets->d_hash_pprev = offset_of(kernel, "dentry", "d_hash.pprev");
	offsets->d_op = offset_of(kernel, "dentry", "d_op");
	offsets->d_sb = offset_of(kernel, "dentry", "d_sb");
	offsets->d_inode = offset_of(kernel, "dentry", "d_inode");
	offsets->d_dname = offset_of(kernel, "dentry_operations", "d_dname");
	offsets->i_ino = offset_of(kernel, "inode", "i_ino");
	offsets->mnt = offset_of(kernel, "mount", "mnt");
	offsets->mnt_root = offset_of(kernel, "mount", "mnt.mnt_root");
	offsets->mnt_parent = offset_of(kernel, "mount", "mnt_parent");
	offsets->mnt_mountpoint = offset_of(kernel, "mount", "mnt_mountpoint");
	offsets->mnt_ns = offset_of(kernel, "mount", "mnt_ns");
	offsets->s_magic = offset_of(kernel, "super_block", "s_magic");
	offsets->s_type = offset_of(kernel, "super_block", "s_type");
	offsets->fs_name = offset_of(kernel, "file_system_type", "name");
	offsets->s_mounts = offset_of(kernel, "super_block", "s_mounts");
	/* Before Linux 6.18, a superblock's mounts are in a list_head. */
	if (kernel_member(kernel, "mount", "mnt_instance", &member))
		offsets->mnt_next = offsets->mnt_link = member.bit_offset / 8;
	else
		offsets->mnt_next = offset_of(kernel, "mount", "mnt_next_for_sb");
	return offsets;
}
