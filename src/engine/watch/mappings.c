#include "engine/watch/mappings.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <time.h>

#include "base/mapping.h"
#include "base/text.h"
#include "engine/attach/perf.h"
#include "engine/attach/refusal.h"
#include "engine/attach/watchpoint.h"
#include "engine/load/unwind_tables.h"
#include "engine/state.h"
#include "engine/targets.h"
#include "engine/watch/hotplug.h"

#define DATA_PAGES 64
/* Each thread takes an event on each CPU. Past this many, one event a CPU watches everything. */
#define SCOPED_EVENTS_MAX 512
/* Nanoseconds between readings of /proc that make up for lost records. */
#define MENDING_INTERVAL 1000000000

struct cpu_buffer {
	struct arena arena;
	int fd, cpu;
	bool is_for_forks;
	struct perf_event_mmap_page *page;
};

struct mapping_watch {
	VEC(struct cpu_buffer) buffers;
	task_listener *listener;
	bool has_lost;
	int hotplug; /* 0 unless the events belong to CPUs, and so end with them */
	uint64_t read_at, mended_at;
	uint64_t gap_start; /* since when records may be missing; or 0 */
};

struct side_record {
	struct perf_event_header header;
	uint32_t pid;
	union {
		struct {
			uint32_t parent, tid, parent_tid;
		} __attribute__((packed)) task;
		struct {
			uint32_t tid;
			uint64_t start, length, offset;
			uint32_t major, minor;
			uint64_t inode, generation;
			uint32_t protection, flags;
			char path[8];
		} __attribute__((packed)) map;
	};
};

static void note_record(struct engine *engine, const struct side_record *record)
{
	struct space_change change = {0};

	memcpy(&change.time, (const char *)record + record->header.size - sizeof(change.time),
	       sizeof(change.time));
	if (record->header.type == PERF_RECORD_MMAP2) {
		change.mapping = (struct mapping){
			.start = record->map.start,
			.end = record->map.start + record->map.length,
			.offset = record->map.offset,
			.inode = record->map.inode,
			.path = (const char *)record + offsetof(struct side_record, map.path),
			.device = makedev(record->map.major, record->map.minor)};
	} else if (record->header.type == PERF_RECORD_COMM &&
		   record->header.misc & PERF_RECORD_MISC_COMM_EXEC) {
		change.kind = CHANGE_EXECUTED;
	} else if (record->header.type == PERF_RECORD_FORK && record->pid == record->task.tid) {
		change.kind = CHANGE_FORKED;
		change.parent = (pid_t)record->task.parent;
	} else if (record->header.type == PERF_RECORD_EXIT) {
		change.kind = CHANGE_EXITED;
		if (record->pid != record->task.tid)
			return;
	} else {
		if (record->header.type == PERF_RECORD_LOST && !engine->mappings->has_lost)
			notify(engine->options->notices, "processes came and went too fast to "
							 "follow; some frames may have no name");
		engine->mappings->has_lost |= record->header.type == PERF_RECORD_LOST;
		return;
	}
	spaces_note(engine->options->spaces, (pid_t)record->pid, &change);
	note_for_watchpoints(engine, (pid_t)record->pid, &change);
}

static void note_task(struct engine *engine, const struct side_record *record)
{
	engine->mappings->listener(engine, record->header.type, (pid_t)record->task.parent_tid,
				   (pid_t)record->task.tid);
}

static void note_missing_records(struct mapping_watch *watch)
{
	watch->gap_start = watch->gap_start ?: watch->read_at;
}

static void read_buffer(struct engine *engine, const struct cpu_buffer *buffer)
{
	struct perf_event_mmap_page *page = buffer->page;
	const char *data = (const char *)page + page->data_offset;
	uint64_t end = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), at = page->data_tail;
	AUTO_BUFFER struct buffer record = {0};

	/* The kernel reports a loss only along with its next record. */
	if (!buffer->is_for_forks && page->data_size - (end - at) < (size_t)getpagesize())
		note_missing_records(engine->mappings);
	while (at < end) {
		size_t start = at % page->data_size,
		       size = ((const struct perf_event_header *)(data + start))->size;
		size_t first = size < page->data_size - start ? size : page->data_size - start;

		record.length = 0;
		buffer_room(&record, sizeof(struct side_record));
		put_bytes(&record, data + start, first);
		put_bytes(&record, data, size - first);
		(buffer->is_for_forks ? note_task : note_record)(engine,
								 (const void *)record.bytes);
		at += size;
	}
	__atomic_store_n(&page->data_tail, at, __ATOMIC_RELEASE);
}

static struct cpu_buffer *buffer_of(struct engine *engine, int cpu, bool is_for_forks)
{
	vec_each(buffer, &engine->mappings->buffers)
		if (buffer->cpu == cpu && buffer->is_for_forks == is_for_forks)
			return buffer;
	return vec_push(&engine->arena, &engine->mappings->buffers,
			{.cpu = cpu, .is_for_forks = is_for_forks});
}

static void release_buffers(void *watch)
{
	vec_each(buffer, &((struct mapping_watch *)watch)->buffers)
		arena_release(&buffer->arena);
}

/* A command is likely to start other programs, and BPF should know those before their hits. */
static bool is_urgent(const struct engine *engine)
{
	return has_program_watchpoints(engine) ||
	       (engine->maps.identify && engine->options->targets.count &&
		engine->options->targets.items[0].after_exec);
}

static FALLIBLE watch_thread(struct engine *engine, pid_t thread, int cpu, bool is_for_forks)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap = !is_for_forks,
		.mmap2 = !is_for_forks,
		.comm = !is_for_forks,
		.comm_exec = !is_for_forks,
		.task = true,
		.inherit = true,
		.watermark = true,
		.wakeup_watermark =
			is_for_forks || is_urgent(engine) ? 1 : DATA_PAGES * getpagesize() / 4,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	struct cpu_buffer *buffer = buffer_of(engine, cpu, is_for_forks);
	int fd = open_perf_event(&attributes, thread, cpu);

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return explain_denial("follow what processes map and start");
	if (fd < 0)
		return errno == ENODEV || errno == ESRCH
			       ? NULL
			       : error_system(errno, "cannot follow what processes map and start");
	arena_own_descriptor(&buffer->arena, fd);
	if (buffer->page) {
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd);
		return NULL;
	}
	buffer->fd = fd;
	buffer->page =
		map_shared(&buffer->arena, fd, 0, (size_t)(DATA_PAGES + 1) * getpagesize(), true);
	if (!buffer->page)
		return error_system(errno, "cannot follow what processes map and start");
	return poller_add(&engine->poller, fd);
}

static FALLIBLE watch_all_cpus(struct engine *engine, const pid_vec *threads, bool is_for_forks)
{
	if (!engine->mappings) {
		engine->mappings = NEW_ARRAY(&engine->arena, struct mapping_watch, 1);
		arena_defer(&engine->arena, release_buffers, engine->mappings);
	}
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		vec_each(thread, threads)
			TRY(watch_thread(engine, *thread, cpu, is_for_forks));
	return NULL;
}

struct bprobe_error *watch_fork_records(struct engine *engine, const pid_vec *threads,
					task_listener *listener)
{
	TRY(watch_all_cpus(engine, threads, true));
	engine->mappings->listener = listener;
	return NULL;
}

/* A `since` fires in any task, and so can have a stack of any process. */
static bool is_scoped(const struct engine *engine)
{
	vec_each(site, &engine->model->sites)
		if (first_since(&(*site)->ir) && !is_user_site(*site) && !is_sampled(*site))
			return false;
	return engine->options->targets.count;
}

static void take_snapshots(struct engine *engine, uint64_t since)
{
	AUTO_ARENA struct arena arena = {0};
	pid_vec processes = is_scoped(engine) ? traced_processes(engine, &arena)
					      : numbered_entries(&arena, "/proc");

	vec_each(pid, &processes)
		spaces_snapshot(engine->options->spaces, *pid, since);
}

/* A CPU that goes offline ends its events for good, and takes no new one until it is back. */
static void watch_cpu_again(void *context, int cpu)
{
	struct engine *engine = context;
	struct cpu_buffer *buffer = buffer_of(engine, cpu, false);
	AUTO_ERROR struct bprobe_error *error = NULL;

	if (buffer->page)
		read_buffer(engine, buffer);
	arena_release(&buffer->arena);
	*buffer = (struct cpu_buffer){.cpu = cpu};
	error = watch_thread(engine, -1, cpu, false);
	if (error)
		notify(engine->options->notices, "CPU %d came online: %s", cpu, error->message);
	note_missing_records(engine->mappings);
	engine->mappings->mended_at = 0;
}

void read_mappings(struct engine *engine)
{
	struct mapping_watch *watch = engine->mappings;
	uint64_t now;

	if (!watch)
		return;
	now = monotonic_time();
	if (watch->hotplug)
		visit_new_cpus(watch->hotplug, watch_cpu_again, engine);
	vec_each(buffer, &watch->buffers)
		if (buffer->page)
			read_buffer(engine, buffer);
	if (watch->gap_start && now - watch->mended_at > MENDING_INTERVAL) {
		take_snapshots(engine, watch->gap_start);
		watch->gap_start = 0;
		watch->mended_at = monotonic_time();
	}
	watch->read_at = now;
	if (engine->options->spaces)
		perf_maps_look(&engine->options->spaces->perf_maps);
}

/* BPF has to know an interpreter before a hit, since the reader cannot add its frames later. */
static void note_file(void *context, pid_t pid, const struct mapping *mapping)
{
	struct engine *engine = context;
	struct binary *binary =
		engine->maps.identify && strstr(file_name_of(mapping->path), "python3")
			? files_open_mapping(engine->options->spaces->files, pid, mapping)
			: NULL;

	if (binary)
		introduce_file(engine, binary);
}

struct bprobe_error *watch_mappings(struct engine *engine)
{
	struct arena *arena = &engine->arena;
	pid_vec threads = {0}, processes = traced_processes(engine, arena);
	int cpus = libbpf_num_possible_cpus(), hotplug = -1;
	uint64_t start = monotonic_time();

	engine->options->spaces->perf_maps.start_time = start;
	engine->options->spaces->listener = note_file;
	engine->options->spaces->context = engine;
	vec_each(pid, &processes) {
		pid_vec own = process_threads(arena, *pid);

		vec_each(thread, &own)
			vec_push(arena, &threads, *thread);
	}
	if (!is_scoped(engine) || threads.count * cpus > SCOPED_EVENTS_MAX) {
		threads.count = 0;
		vec_push(arena, &threads, -1);
		hotplug = arena_own_descriptor(arena, open_hotplug_news());
	}
	TRY(watch_all_cpus(engine, &threads, false));
	engine->mappings->read_at = start;
	take_snapshots(engine, 0);
	if (hotplug < 0)
		return NULL;
	engine->mappings->hotplug = hotplug;
	return poller_add(&engine->poller, hotplug);
}
