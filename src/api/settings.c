/* The settings of a session, by the names of the command's options. */
#include <errno.h>
#include <linux/magic.h>
#include <mntent.h>
#include <pwd.h>
#include <sys/vfs.h>

#include "api/handles.h"
#include "api/pinned.h"
#include "base/limits.h"
#include "base/text.h"
#include "process/mounts.h"

typedef struct bprobe_error *setter(struct bprobe_session *session, const char *value);

/* Takes K, M and G, with or without B or iB. */
static FALLIBLE parse_amount(const char *what, const char *text, uint64_t least, uint64_t most,
			     uint64_t *amount)
{
	const char *units = "kmg", *unit;
	char *end;

	errno = 0;
	*amount = strtoull(text, &end, 10);
	if (*end && (unit = strchr(units, *end | 0x20))) {
		*amount = *amount <= most ? *amount << 10 * (unit - units + 1) : UINT64_MAX;
		end += 1 + (end[1] == 'i');
		end += (*end | 0x20) == 'b';
	}
	if (*text < '0' || *text > '9' || *end || errno || *amount < least || *amount > most)
		return error_input("%s takes a number from %llu to %llu, not '%s'", what,
				   (unsigned long long)least, (unsigned long long)most, text);
	return NULL;
}

static FALLIBLE add_process(struct bprobe_session *session, pid_t pid)
{
	if (!has_own_proc())
		return error_hint(
			error_system(0, "/proc shows another PID namespace than bprobe's"),
			"mount one of its own, as `unshare --mount-proc` does");
	if (pid == getpid())
		return error_input("bprobe does not trace itself");
	vec_each(known, &session->resolver.files.pids)
		if (*known == pid)
			return NULL;
	vec_push(&session->arena, &session->resolver.files.pids, pid);
	vec_push(&session->arena, &session->engine_options.targets, {.pid = pid});
	return NULL;
}

static FALLIBLE set_pid(struct bprobe_session *session, const char *value)
{
	char *list = arena_strdup(&session->arena, value);

	TRY(require_mount("/proc"));
	for (const char *word; (word = strsep(&list, ", "));) {
		uint64_t pid;
		pid_t process;

		TRY(parse_amount("-p", word, 1, INT32_MAX, &pid));
		process = process_of_thread((pid_t)pid);
		if (!process)
			return error_input("there is no process %s", word);
		if (process != (pid_t)pid)
			return error_hint(
				error_input("%s is a thread of process %d", word, process),
				"use -p %d, or --tid %s", process, word);
		TRY(add_process(session, process));
	}
	return NULL;
}

/* The thread's process becomes a target too, which keeps the breakpoints out of all others. */
static FALLIBLE set_tid(struct bprobe_session *session, const char *value)
{
	uint64_t tid;
	pid_t process;

	TRY(parse_amount("--tid", value, 1, INT32_MAX, &tid));
	process = process_of_thread((pid_t)tid);
	if (!process)
		return error_input("there is no thread %s", value);
	vec_push(&session->arena, &session->resolver.scope.tids, tid);
	return add_process(session, process);
}

static FALLIBLE set_uid(struct bprobe_session *session, const char *value)
{
	bool is_number = *value >= '0' && *value <= '9';
	const struct passwd *user = is_number ? NULL : getpwnam(value);
	uint64_t uid = user ? user->pw_uid : 0;

	if (is_number)
		TRY(parse_amount("--uid", value, 0, UINT32_MAX, &uid));
	else if (!user)
		return error_input("there is no user '%s'", value);
	vec_push(&session->arena, &session->resolver.scope.uids, uid);
	return NULL;
}

static FALLIBLE set_comm(struct bprobe_session *session, const char *value)
{
	/* The kernel keeps only the start of a long name. */
	size_t length = is_glob(value) ? strlen(value) : strnlen(value, COMM_SIZE - 1);

	if (length > PATTERN_TOKEN_MAX)
		return error_input("--comm takes a glob of %d bytes at most", PATTERN_TOKEN_MAX);
	vec_push(&session->arena, &session->resolver.scope.comms,
		 arena_strndup(&session->arena, value, length));
	return NULL;
}

static bool cgroup_id(const char *path, uint64_t *id)
{
	struct statfs system;
	struct stat status;

	if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status) ||
	    !S_ISDIR(status.st_mode))
		return false;
	*id = status.st_ino;
	return true;
}

/* A directory, or a path as /proc/PID/cgroup gives it. */
static FALLIBLE set_cgroup(struct bprobe_session *session, const char *value)
{
	AUTO_FCLOSE FILE *mounts = setmntent("/proc/self/mounts", "re");
	uint64_t id;
	bool is_found = cgroup_id(value, &id);

	for (const struct mntent *mount; !is_found && mounts && (mount = getmntent(mounts));)
		is_found = same(mount->mnt_type, "cgroup2") &&
			   cgroup_id(arena_printf(&session->arena, "%s/%s", mount->mnt_dir, value),
				     &id);
	if (!is_found)
		return error_input("%s is not a cgroup of the version 2 hierarchy", value);
	vec_push(&session->arena, &session->resolver.scope.cgroups, id);
	return NULL;
}

static FALLIBLE set_command(struct bprobe_session *session, const char *value)
{
	const char *path = strchr(value, '/') ? arena_strdup(&session->arena, value)
					      : find_on_path(&session->arena, "", value);

	if (!path)
		return error_input("there is no command '%s' on PATH", value);
	if (access(path, X_OK))
		return error_path(errno, "cannot run %s", path);
	session->resolver.files.command = path;
	return NULL;
}

static FALLIBLE set_exclude(struct bprobe_session *session, const char *value)
{
	vec_push(&session->arena, &session->resolver.excluded,
		 name_pattern(&session->arena, arena_strdup(&session->arena, value), true));
	return NULL;
}

static FALLIBLE set_vmlinux(struct bprobe_session *session, const char *value)
{
	session->resolver.images.vmlinux_path = arena_strdup(&session->arena, value);
	return access(value, R_OK) ? error_path(errno, "cannot read %s", value) : NULL;
}

static FALLIBLE set_debug_dir(struct bprobe_session *session, const char *value)
{
	vec_push(&session->arena, &session->resolver.files.paths.debug_directories,
		 arena_strdup(&session->arena, value));
	return NULL;
}

static FALLIBLE set_source_dir(struct bprobe_session *session, const char *value)
{
	vec_push(&session->arena, &session->resolver.files.paths.source_directories,
		 arena_strdup(&session->arena, value));
	return NULL;
}

static FALLIBLE set_buffer(struct bprobe_session *session, const char *value)
{
	uint32_t *size = &session->engine_options.ring_size;
	uint64_t wanted;

	TRY(parse_amount("--buffer", value, 1, RING_SIZE_MAX, &wanted));
	session->has_ring_size = true;
	for (*size = getpagesize(); *size < wanted;)
		*size *= 2;
	return NULL;
}

static FALLIBLE set_max_keys(struct bprobe_session *session, const char *value)
{
	uint64_t count;

	TRY(parse_amount("--max-keys", value, 1, KEY_COUNT_MAX, &count));
	session->engine_options.max_keys = count;
	session->has_max_keys = true;
	return NULL;
}

static FALLIBLE set_max_string(struct bprobe_session *session, const char *value)
{
	uint64_t size;

	TRY(parse_amount("--max-string", value, 1, STRING_SIZE_MAX, &size));
	session->max_string = size;
	return NULL;
}

static FALLIBLE set_max_items(struct bprobe_session *session, const char *value)
{
	return parse_amount("--max-items", value, 1, ITEM_COUNT_MAX, &session->resolver.max_items);
}

static FALLIBLE set_depth(struct bprobe_session *session, const char *value)
{
	TRY(parse_amount("--depth", value, 1, STACK_DEPTH_MAX, &session->resolver.depth));
	session->decoder.symbolizer.depth = session->resolver.depth;
	return NULL;
}

static FALLIBLE set_max_overhead(struct bprobe_session *session, const char *value)
{
	char *end;
	double percent = strtod(value, &end);

	if (strspn(value, "0123456789.") != (size_t)(end - value) || (*end && !same(end, "%")) ||
	    percent <= 0 || percent > 100)
		return error_input("--max-overhead takes a percentage above 0 and up to 100, such "
				   "as 5%%, not '%s'",
				   value);
	session->engine_options.max_overhead = percent / 100;
	return NULL;
}

static FALLIBLE set_graph(struct bprobe_session *session, const char *value)
{
	session->graph.root = arena_strdup(&session->arena, value);
	return NULL;
}

static FALLIBLE set_calls(struct bprobe_session *session, const char *value)
{
	vec_push(&session->arena, &session->graph.calls, arena_strdup(&session->arena, value));
	return NULL;
}

static FALLIBLE set_pin(struct bprobe_session *session, const char *value)
{
	session->pin_name = arena_strdup(&session->arena, value);
	return pinned_check_name(value);
}

static FALLIBLE set_driver(struct bprobe_session *session, const char *value)
{
	if (!same(value, "frozen") && !same(value, "table"))
		return error_input("--driver is frozen or table, not '%s'", value);
	session->engine_options.driver =
		same(value, "frozen") ? DRIVER_SPECIALISED : DRIVER_INTERPRETED;
	return NULL;
}

static FALLIBLE set_via(struct bprobe_session *session, const char *value)
{
	static const struct {
		const char *name;
		enum via via, rivals;
	} mechanisms[] = {
		{.name = "ret", .via = VIA_RET, .rivals = VIA_USER_RETURNS},
		{.name = "uretprobe", .via = VIA_URETPROBE, .rivals = VIA_USER_RETURNS},
		{.name = "uprobe", .via = VIA_UPROBE, .rivals = VIA_USER_ENTRIES},
		{.name = "uprobe_multi", .via = VIA_UPROBE_MULTI, .rivals = VIA_USER_ENTRIES},
		{.name = "kprobe", .via = VIA_KPROBE, .rivals = VIA_KERNEL_ENTRIES},
		{.name = "kretprobe", .via = VIA_KPROBE, .rivals = VIA_KERNEL_ENTRIES},
		{.name = "kprobe_multi", .via = VIA_KPROBE_MULTI, .rivals = VIA_KERNEL_ENTRIES},
		{.name = "fentry", .via = VIA_FENTRY, .rivals = VIA_KERNEL_ENTRIES},
		{.name = "fexit", .via = VIA_FENTRY, .rivals = VIA_KERNEL_ENTRIES},
	};

	for (size_t index = 0; index < COUNT_OF(mechanisms); index++) {
		if (!same(value, mechanisms[index].name))
			continue;
		if (session->resolver.via & mechanisms[index].rivals & ~mechanisms[index].via)
			return error_input("--via %s goes against an earlier --via", value);
		session->engine_options.via = session->resolver.via |= mechanisms[index].via;
		return NULL;
	}
	return error_input("--via is fentry, kprobe, kprobe_multi, uprobe, uprobe_multi, uretprobe "
			   "or ret, not '%s'",
			   value);
}

static FALLIBLE set_unwind(struct bprobe_session *session, const char *value)
{
	if (!same(value, "fp") && !same(value, "dwarf"))
		return error_input("--unwind is fp or dwarf, not '%s'", value);
	session->resolver.trusts_frame_pointers = same(value, "fp");
	return NULL;
}

static bool *find_flag(struct bprobe_session *session, const char *name)
{
	const struct {
		const char *name;
		bool *flag;
	} flags[] = {
		{.name = "no-irqs", .flag = &session->graph.hides_interrupts},
		{.name = "intervals", .flag = &session->engine_options.has_intervals},
		{.name = "follow", .flag = &session->engine_options.follows},
		{.name = "idle", .flag = &session->engine_options.samples_idle},
		{.name = "pretty", .flag = &session->resolver.is_pretty},
		{.name = "exact", .flag = &session->resolver.is_exact},
		{.name = "no-inlines", .flag = &session->resolver.no_inlines},
		{.name = "verifier-log", .flag = &session->engine_options.shows_loader_log},
	};

	for (size_t index = 0; index < COUNT_OF(flags); index++)
		if (same(name, flags[index].name))
			return flags[index].flag;
	return NULL;
}

struct bprobe_error *bprobe_set(struct bprobe_session *session, const char *name, const char *value)
{
	static const struct {
		const char *name;
		setter *set;
	} setters[] = {
		{.name = "pid", .set = set_pid},
		{.name = "tid", .set = set_tid},
		{.name = "uid", .set = set_uid},
		{.name = "comm", .set = set_comm},
		{.name = "cgroup", .set = set_cgroup},
		{.name = "command", .set = set_command},
		{.name = "exclude", .set = set_exclude},
		{.name = "buffer", .set = set_buffer},
		{.name = "max-keys", .set = set_max_keys},
		{.name = "max-string", .set = set_max_string},
		{.name = "max-items", .set = set_max_items},
		{.name = "max-overhead", .set = set_max_overhead},
		{.name = "depth", .set = set_depth},
		{.name = "driver", .set = set_driver},
		{.name = "via", .set = set_via},
		{.name = "unwind", .set = set_unwind},
		{.name = "pin", .set = set_pin},
		{.name = "graph", .set = set_graph},
		{.name = "calls", .set = set_calls},
		{.name = "vmlinux", .set = set_vmlinux},
		{.name = "debug-dir", .set = set_debug_dir},
		{.name = "source-dir", .set = set_source_dir},
	};
	bool *flag = value ? NULL : find_flag(session, name);

	if (session->is_resolved)
		return error_input("settings come before the specs are resolved");
	if (flag) {
		*flag = true;
		return NULL;
	}
	if (value)
		remember_setting(session, name, value);
	for (size_t index = 0; value && index < COUNT_OF(setters); index++)
		if (same(name, setters[index].name))
			return setters[index].set(session, value);
	return error_input("there is no %s '%s'", value ? "setting" : "flag", name);
}
