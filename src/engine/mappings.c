/* Follows mmap, fork and exec through perf's side band: for naming user addresses, and for -f. */
#include "engine/internal.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>

#define DATA_PAGES 64
/* Each thread takes an event on each CPU. Past this many, one event a CPU watches everything. */
#define SCOPED_EVENTS_MAX 512

struct cpu_buffer {
	int fd, cpu;
	bool is_for_births;
	struct perf_event_mmap_page *page;
};

struct mapping_watch {
	VEC(struct cpu_buffer) buffers;
	bool has_lost;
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
			record->map.start, record->map.start + record->map.length,
			record->map.offset, record->map.inode,
			(const char *)record + offsetof(struct side_record, map.path)};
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
}

static void note_task(struct engine *engine, const struct side_record *record)
{
	pthread_mutex_lock(&engine->links_lock);
	if (record->header.type == PERF_RECORD_FORK)
		note_birth(engine, (pid_t)record->task.parent_tid, (pid_t)record->task.tid);
	else if (record->header.type == PERF_RECORD_EXIT)
		note_death(engine, (pid_t)record->task.tid);
	else if (record->header.type == PERF_RECORD_LOST)
		note_gap(engine, "tasks came and went too fast to follow");
	pthread_mutex_unlock(&engine->links_lock);
}

static void read_buffer(struct engine *engine, const struct cpu_buffer *buffer)
{
	struct perf_event_mmap_page *page = buffer->page;
	const char *data = (const char *)page + page->data_offset;
	uint64_t end = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE), at = page->data_tail;
	AUTO_BUFFER struct buffer record = {0};

	while (at < end) {
		size_t start = at % page->data_size,
		       size = ((const struct perf_event_header *)(data + start))->size;
		size_t first = size < page->data_size - start ? size : page->data_size - start;

		record.length = 0;
		buffer_room(&record, sizeof(struct side_record));
		put_bytes(&record, data + start, first);
		put_bytes(&record, data, size - first);
		(buffer->is_for_births ? note_task : note_record)(engine,
								  (const void *)record.bytes);
		at += size;
	}
	__atomic_store_n(&page->data_tail, at, __ATOMIC_RELEASE);
}

void read_mappings(struct engine *engine)
{
	if (engine->mappings)
		vec_each(buffer, &engine->mappings->buffers)
			read_buffer(engine, buffer);
}

static struct cpu_buffer *find_buffer(const struct engine *engine, int cpu, bool is_for_births)
{
	vec_each(buffer, &engine->mappings->buffers)
		if (buffer->cpu == cpu && buffer->is_for_births == is_for_births)
			return buffer;
	return NULL;
}

static FALLIBLE watch_thread(struct engine *engine, pid_t thread, int cpu, bool is_for_births)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.mmap = !is_for_births,
		.mmap2 = !is_for_births,
		.comm = !is_for_births,
		.comm_exec = !is_for_births,
		.task = true,
		.inherit = true,
		.watermark = true,
		.wakeup_watermark = is_for_births ? 1 : DATA_PAGES * getpagesize() / 4,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
	};
	struct cpu_buffer *buffer = find_buffer(engine, cpu, is_for_births);
	int fd = open_perf_event(&attributes, thread, cpu);
	void *page;

	if (fd < 0 && (errno == EACCES || errno == EPERM))
		return explain_denial("follow what processes map and start");
	if (fd < 0)
		return errno == ENODEV || errno == ESRCH
			       ? NULL
			       : error_system(errno, "cannot follow what processes map and start");
	arena_own_descriptor(&engine->arena, fd);
	if (buffer) {
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer->fd);
		return NULL;
	}
	page = map_shared(&engine->arena, fd, 0, (size_t)(DATA_PAGES + 1) * getpagesize(), true);
	if (!page)
		return error_system(errno, "cannot follow what processes map and start");
	vec_push(&engine->arena, &engine->mappings->buffers, {fd, cpu, is_for_births, page});
	return wake_on_news(engine, fd);
}

static FALLIBLE watch_all_cpus(struct engine *engine, const pid_vec *threads, bool is_for_births)
{
	engine->mappings = engine->mappings ?: NEW_ARRAY(&engine->arena, struct mapping_watch, 1);
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		vec_each(thread, threads)
			TRY(watch_thread(engine, *thread, cpu, is_for_births));
	return NULL;
}

struct bprobe_error *watch_births(struct engine *engine, const pid_vec *threads)
{
	return watch_all_cpus(engine, threads, true);
}

/* A `since` fires in any task, and so can have a stack of any process. */
static bool is_scoped(const struct engine *engine)
{
	vec_each(site, &engine->model->sites)
		if ((*site)->recipe.since && (*site)->kind != SITE_USER)
			return false;
	return engine->options->targets.count;
}

struct bprobe_error *watch_mappings(struct engine *engine)
{
	struct arena *arena = &engine->arena;
	pid_vec threads = {0}, processes = traced_processes(engine, arena);
	int cpus = libbpf_num_possible_cpus();

	vec_each(pid, &processes) {
		pid_vec own = process_threads(arena, *pid);

		vec_each(thread, &own)
			vec_push(arena, &threads, *thread);
	}
	if (!is_scoped(engine) || threads.count * cpus > SCOPED_EVENTS_MAX) {
		threads.count = 0;
		vec_push(arena, &threads, -1);
	}
	TRY(watch_all_cpus(engine, &threads, false));
	if (!is_scoped(engine))
		processes = numbered_entries(arena, "/proc");
	vec_each(pid, &processes)
		spaces_snapshot(engine->options->spaces, *pid);
	return NULL;
}
