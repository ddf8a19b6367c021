#include "process/overlay.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"

#define MOUNT_LINE_MAX 65536
/* An entry of /proc/PID/pagemap: Documentation/admin-guide/mm/pagemap.rst. */
#define PAGE_IS_PRESENT (1ull << 63)
#define PAGE_IS_OF_FILE (1ull << 61)
#define PAGE_FRAME_MASK ((1ull << 55) - 1)
#define PAGES_TRIED 16

bool is_on_overlay(int fd)
{
	struct statfs status;

	return !fstatfs(fd, &status) && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* `key` starts options such as lowerdir=A:B and lowerdir+=A. */
static void add_layers(struct arena *arena, const struct mntent *mount, const char *key,
		       const char *below, string_vec *paths)
{
	char *options = arena_strdup(arena, mount->mnt_opts);

	for (char *option; (option = strsep(&options, ","));) {
		if (!starts_with(strsep(&option, "="), key))
			continue;
		for (const char *layer; (layer = strsep(&option, ":"));) {
			const char *path = arena_printf(arena, "%s%s", layer, below);

			if (*layer && !access(path, F_OK))
				vec_push(arena, paths, path);
		}
	}
}

static string_vec layer_files_by(struct arena *arena, pid_t viewer, const char *path)
{
	AUTO_FCLOSE FILE *mounts = setmntent(arena_printf(arena, "/proc/%d/mounts", viewer), "re");
	AUTO_FREE char *line = checked_realloc(NULL, MOUNT_LINE_MAX);
	string_vec paths = {0};
	struct mntent mount;

	while (mounts && getmntent_r(mounts, &mount, line, MOUNT_LINE_MAX)) {
		size_t length = same(mount.mnt_dir, "/") ? 0 : strlen(mount.mnt_dir);

		if (!same(mount.mnt_type, "overlay") || !starts_with(path, mount.mnt_dir) ||
		    path[length] != '/')
			continue;
		add_layers(arena, &mount, "upperdir", path + length, &paths);
		add_layers(arena, &mount, "lowerdir", path + length, &paths);
	}
	return paths;
}

/* A process lists its mounts from its own root, and after a chroot its mappings from above that. */
string_vec overlay_layer_files(struct arena *arena, pid_t pid, const char *path)
{
	const char *root = read_link(arena, arena_printf(arena, "/proc/%d/root", pid)) ?: "/";
	bool is_below = starts_with(path, root) && path[strlen(root)] == '/';
	string_vec paths = layer_files_by(arena, pid, is_below ? path + strlen(root) : path);

	return paths.count || pid == getpid() ? paths : layer_files_by(arena, getpid(), path);
}

static int open_in_proc(pid_t pid, const char *name)
{
	AUTO_ARENA struct arena arena = {0};

	return open(arena_printf(&arena, "/proc/%d/%s", pid, name), O_RDONLY | O_CLOEXEC);
}

/* The physical page; 0 if it is absent, hidden, or a private copy, as one with a breakpoint is. */
static uint64_t file_page_at(pid_t pid, uint64_t address)
{
	const uint64_t wanted = PAGE_IS_PRESENT | PAGE_IS_OF_FILE;
	AUTO_CLOSE int pages = open_in_proc(pid, "pagemap");
	uint64_t entry = 0;

	if (pread(pages, &entry, sizeof(entry), (off_t)(address / getpagesize() * sizeof(entry))) <
	    0)
		return 0;
	return (entry & wanted) == wanted ? entry & PAGE_FRAME_MASK : 0;
}

static uint64_t page_of_file(int fd, uint64_t offset)
{
	void *start = mmap(NULL, 1, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, (off_t)offset);
	uint64_t page;

	if (start == MAP_FAILED)
		return 0;
	page = file_page_at(getpid(), (uintptr_t)start);
	munmap(start, 1);
	return page;
}

static enum backing compare_pages(pid_t pid, const struct mapping *mapping, int file)
{
	AUTO_CLOSE int memory = open_in_proc(pid, "mem");
	uint64_t address = mapping->start;

	for (int tried = 0; tried < PAGES_TRIED && address < mapping->end;
	     tried++, address += getpagesize()) {
		uint64_t page;
		char byte;

		/* The read brings the page in. */
		if (pread(memory, &byte, 1, (off_t)address) != 1 ||
		    !(page = file_page_at(pid, address)))
			continue;
		if (page == page_of_file(file, mapping->offset + address - mapping->start))
			return BACKING_SAME;
		/* The kernel may have moved the page meanwhile. */
		if (page == file_page_at(pid, address))
			return BACKING_OTHER;
	}
	return BACKING_UNKNOWN;
}

/* Another tracer's breakpoints can have made all the pages of a small file's code private. */
enum backing mapping_backing(pid_t pid, const struct mapping *mapping, int located)
{
	AUTO_ARENA struct arena arena = {0};
	AUTO_CLOSE int file = open_located(located);
	enum backing backing = file < 0 ? BACKING_UNKNOWN : compare_pages(pid, mapping, file);
	mapping_vec all = {0};

	if (file >= 0 && backing == BACKING_UNKNOWN)
		all = process_address_space(&arena, pid);
	vec_each(other, &all)
		if (backing == BACKING_UNKNOWN && other->inode == mapping->inode &&
		    same(other->path, mapping->path))
			backing = compare_pages(pid, other, file);
	return backing;
}
