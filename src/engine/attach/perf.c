#include "engine/attach/perf.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>

#include "base/file.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices/"

int open_perf_event(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
	attributes->size = sizeof(*attributes);
	return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

long pmu_type(const char *name)
{
	AUTO_ARENA struct arena arena = {0};

	return read_number(arena_printf(&arena, PMU_DIRECTORY "%s/type", name));
}

/* An event for a name that cannot exist gets as far as the kernel's checks, and no further. */
bool try_pmu_refusal(const char *name)
{
	struct perf_event_attr attributes = {.type = pmu_type(name),
					     .config1 = (uintptr_t) "/no such thing"};
	AUTO_CLOSE int event = open_perf_event(&attributes, -1, 0);

	return event < 0 && (errno == EPERM || errno == EACCES);
}

/* The PMU's format file says where in `config` a setting goes, as in "config:32-63". */
static bool configure(struct perf_event_attr *attributes, const char *pmu, const char *setting,
		      uint64_t value)
{
	AUTO_ARENA struct arena arena = {0};
	char *format = value ? read_file(&arena, arena_printf(&arena, PMU_DIRECTORY "%s/format/%s",
							      pmu, setting))
			     : NULL;
	unsigned long first, last;

	if (!format || !(format = strchr(format, ':')))
		return !value;
	first = strtoul(format + 1, &format, 10);
	last = *format == '-' ? strtoul(format + 1, NULL, 10) : first;
	errno = ERANGE;
	if (last > 63 || first > last || value >> (last - first) > 1)
		return false;
	attributes->config |= value << first;
	return true;
}

/* By address, since names repeat. A user from whom addresses are hidden has only the name. */
int open_kprobe(const struct site *site, bool is_return)
{
	struct perf_event_attr attributes = {
		.type = pmu_type("kprobe"),
		.disabled = true,
		.config1 = site->target.address ? 0 : (uintptr_t)site->target.symbol,
		.config2 = site->target.address ?: site->target.symbol_offset,
	};

	return configure(&attributes, "kprobe", "retprobe", is_return)
		       ? open_perf_event(&attributes, -1, 0)
		       : -1;
}

/* With a pid, the kernel plants the breakpoint only in that address space, for all its threads. */
int open_uprobe(int file, uint64_t offset, uint64_t semaphore, bool is_return, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	struct perf_event_attr attributes = {
		.type = pmu_type("uprobe"),
		.disabled = true,
		.config1 = (uintptr_t)arena_printf(&arena, "/proc/self/fd/%d", file),
		.config2 = offset,
	};

	if (!configure(&attributes, "uprobe", "retprobe", is_return) ||
	    !configure(&attributes, "uprobe", "ref_ctr_offset", semaphore))
		return -1;
	return open_perf_event(&attributes, pid ?: -1, pid ? -1 : 0);
}

int open_trace_event(long id, pid_t thread, bool is_inherited)
{
	struct perf_event_attr attributes = {.type = PERF_TYPE_TRACEPOINT,
					     .config = id,
					     .disabled = true,
					     .inherit = is_inherited};

	return open_perf_event(&attributes, thread ?: -1, thread ? -1 : 0);
}

int link_perf_event(int event, int program, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	AUTO_CLOSE int owned = event;

	return owned < 0 ? -1 : bpf_link_create(program, owned, BPF_PERF_EVENT, &options);
}
