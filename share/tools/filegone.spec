# Who deletes and renames files
#
# Prints each unlink, rmdir and rename that succeeds.

r:vfs_{unlink,rmdir} file=$entry(dentry):path \
    user=$uid:user $ppid parent=$current->real_parent->comm if !$retval
r:vfs_rename file=$entry(rd->old_dentry):path to=$entry(rd->new_dentry):path \
    user=$uid:user $ppid parent=$current->real_parent->comm if !$retval
