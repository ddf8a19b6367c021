/*
 * The sets' directories in bpffs. Each is also its set's lock, which a killed holder releases. The
 * mount's own root is locked while a directory is made, found or removed.
 */
#include "pinned/set.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "base/suggest.h"
#include "base/text.h"

#define USUAL_MOUNT "/sys/fs/bpf"
#define HOME "bprobe"
#define SET_NAME_MAX 64
#define DIRECTORY_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC | O_NOFOLLOW)

struct bprobe_error *pinned_check_name(const char *name)
{
	size_t length =
		strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");

	if (length && length <= SET_NAME_MAX && !name[length] && *name != '-')
		return NULL;
	return error_hint(error_input("'%s' cannot be the name of a set", name),
			  "use up to %d letters, digits, _ and -", SET_NAME_MAX);
}

static bool is_bpffs(const char *path)
{
	struct statfs system;

	return !statfs(path, &system) && (uint32_t)system.f_type == BPF_FS_MAGIC;
}

static int open_mount(void)
{
	AUTO_FCLOSE FILE *mounts = setmntent("/proc/self/mounts", "re");

	if (is_bpffs(USUAL_MOUNT))
		return open(USUAL_MOUNT, DIRECTORY_FLAGS);
	for (const struct mntent *entry; mounts && (entry = getmntent(mounts));)
		if (same(entry->mnt_type, "bpf") && is_bpffs(entry->mnt_dir))
			return open(entry->mnt_dir, DIRECTORY_FLAGS);
	errno = ENOENT;
	return -1;
}

static int take_lock(int directory, int kind)
{
	int result;

	while ((result = flock(directory, kind)) && errno == EINTR)
		continue;
	return result;
}

/* Anyone may be able to write to the mount, so a directory of somebody else's is not trusted. */
static int open_home(int mount)
{
	AUTO_CLOSE int home =
		mount < 0 || take_lock(mount, LOCK_EX) ? -1 : openat(mount, HOME, DIRECTORY_FLAGS);
	struct stat status;

	if (home >= 0 && (fstat(home, &status) || (status.st_uid && status.st_uid != geteuid()))) {
		errno = EEXIST;
		return -1;
	}
	return take_descriptor(&home);
}

static FALLIBLE explain_directory(int code)
{
	if (code == EACCES || code == EPERM)
		return error_hint(error_system(0, "no permission to use pinned sets"),
				  "run bprobe as root");
	if (code == EEXIST)
		return error_system(0, "the directory " HOME " in bpffs belongs to another user");
	return error_system(code, "cannot use the directory " HOME " in bpffs");
}

static int by_text(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

string_vec list_directory(struct arena *arena, int directory)
{
	AUTO_CLOSEDIR DIR *listing = opendir(arena_printf(arena, "/proc/self/fd/%d", directory));
	string_vec names = {0};

	for (const struct dirent *entry; listing && (entry = readdir(listing));)
		if (*entry->d_name != '.')
			vec_push(arena, &names, arena_strdup(arena, entry->d_name));
	vec_sort(&names, by_text);
	return names;
}

struct bprobe_error *pinned_names(struct arena *arena, string_vec *names)
{
	AUTO_CLOSE int mount = open_mount(), home = open_home(mount);

	if (home < 0)
		return errno == ENOENT ? NULL : explain_directory(errno);
	*names = list_directory(arena, home);
	return NULL;
}

static FALLIBLE no_such_set(const char *name)
{
	struct suggestion suggestion = {.typed = name};
	AUTO_ARENA struct arena arena = {0};
	string_vec names = {0};

	TRY(pinned_names(&arena, &names));
	vec_each(each, &names)
		suggest_consider(&suggestion, *each);
	return error_suggest(error_hint(error_input("there is no pinned set '%s'", name),
					"`bprobe status` lists the sets"),
			     &suggestion);
}

static FALLIBLE lock_set(int directory, const char *name, bool for_change)
{
	struct stat status;

	if (take_lock(directory, for_change ? LOCK_EX : LOCK_SH) || fstat(directory, &status))
		return explain_directory(errno);
	return status.st_nlink ? NULL : error_input("there is no pinned set '%s' any more", name);
}

static int find_set(const char *name)
{
	AUTO_CLOSE int mount = open_mount(), home = open_home(mount);

	return home < 0 ? -1 : openat(home, name, DIRECTORY_FLAGS);
}

struct bprobe_error *open_set_directory(const char *name, bool for_change, int *directory)
{
	TRY(pinned_check_name(name));
	*directory = find_set(name);
	if (*directory < 0)
		return errno == ENOENT ? no_such_set(name) : explain_directory(errno);
	return lock_set(*directory, name, for_change);
}

static int open_or_make_mount(const struct notices *notices)
{
	int found = open_mount();

	if (found >= 0 || errno != ENOENT ||
	    mount("bpf", USUAL_MOUNT, "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700"))
		return found;
	notify(notices, "mounted bpffs on " USUAL_MOUNT);
	return open_mount();
}

struct bprobe_error *make_set_directory(const char *name, const struct notices *notices,
					int *directory)
{
	AUTO_CLOSE int mount = open_or_make_mount(notices), home = -1;

	if (mount < 0 || take_lock(mount, LOCK_EX) ||
	    (mkdirat(mount, HOME, 0700) && errno != EEXIST) || (home = open_home(mount)) < 0)
		return explain_directory(errno);
	if (mkdirat(home, name, 0700))
		return errno != EEXIST
			       ? explain_directory(errno)
			       : error_hint(error_input("there is a pinned set '%s' already", name),
					    "add to it with `bprobe append %s`, or remove it with "
					    "`bprobe detach %s`",
					    name, name);
	*directory = openat(home, name, DIRECTORY_FLAGS);
	return *directory < 0 ? explain_directory(errno) : lock_set(*directory, name, true);
}

void remove_set_directory(const char *name)
{
	AUTO_CLOSE int mount = open_mount(), home = open_home(mount);

	unlinkat(home, name, AT_REMOVEDIR);
	unlinkat(mount, HOME, AT_REMOVEDIR);
}

struct bprobe_error *pin(int directory, const char *name, int fd)
{
	AUTO_ARENA struct arena arena = {0};

	if (bpf_obj_pin(fd, arena_printf(&arena, "/proc/self/fd/%d/%s", directory, name)) &&
	    errno != EEXIST)
		return error_system(errno, "cannot pin %s in bpffs", name);
	return NULL;
}

int open_pin(int directory, const char *name)
{
	AUTO_ARENA struct arena arena = {0};
	int fd = bpf_obj_get(arena_printf(&arena, "/proc/self/fd/%d/%s", directory, name));

	return fd < 0 ? -1 : fd;
}
