#include "process/identity.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/text.h"

#define PROC_PATH_MAX 80

/* btrfs and overlayfs make up devices, with the major number 0, that no mapping shows. */
bool fits_mapping(const struct stat *file, const struct mapping *mapping)
{
	return file->st_ino == mapping->inode &&
	       (file->st_dev == mapping->device || !major(file->st_dev));
}

bool has_path(int fd, const char *path)
{
	char link[PROC_PATH_MAX], target[PATH_MAX + sizeof(" (deleted)")];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, target, sizeof(target) - 1);
	if (length < 0)
		return false;
	target[length] = '\0';
	return starts_with(target, path) &&
	       (!target[strlen(path)] || same(target + strlen(path), " (deleted)"));
}

int locate_mapping(pid_t pid, const struct mapping *mapping)
{
	char link[PROC_PATH_MAX];
	AUTO_CLOSE int located = -1;
	struct stat status;

	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
		 mapping->end);
	located = locate_file("", link);
	if (located < 0 || fstat(located, &status))
		return -1;
	/* The range of an older mapping can belong to another file by now. */
	if (mapping->pid || (status.st_dev == mapping->device ? status.st_ino == mapping->inode
							      : has_path(located, mapping->path)))
		return take_descriptor(&located);
	return -1;
}

bool is_mapping_of(const struct mapping *mapping, int fd, const struct stat *file)
{
	char root[PROC_PATH_MAX];
	AUTO_CLOSE int located = -1;
	struct stat status;

	if (!fits_mapping(file, mapping) || file->st_dev == mapping->device)
		return fits_mapping(file, mapping);
	snprintf(root, sizeof(root), "/proc/%d/root", mapping->pid);
	located = locate_mapping(mapping->pid, mapping);
	if (located < 0)
		located = locate_file(root, mapping->path);
	if (located >= 0 && !fstat(located, &status) && status.st_ino == mapping->inode)
		return is_same_inode(&status, file);
	return has_path(fd, mapping->path);
}
