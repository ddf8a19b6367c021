/* What the parts of the engine share. */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "engine/engine.h"

/* Nanoseconds between looks for what tasks that have ended left in the maps. */
#define SWEEP_INTERVAL 2000000000

/* A map that is created by the first program to need it. 0 means not yet. */
typedef int shared_map;

struct aggregation_maps {
	shared_map rows[2], buckets[2], chunks[2];
};

struct entry_map {
	size_t record_size;
	shared_map map;
};

struct maps {
	shared_map control, counters, traced, plans, insns, patterns, ring, updating;
	shared_map module_symbols, module_log, costs;
	struct aggregation_maps *aggregations;
	shared_map *marks;
	size_t aggregation_count, mark_count;
	VEC(struct entry_map) entries;
};

typedef VEC(const struct probe *) probe_vec;
typedef VEC(int) descriptor_vec;

/* Probes that run one loaded program. */
struct load_group {
	probe_vec probes;
	VEC(const struct routine *) routines;
	bool is_specialised;
	bool needs_multi; /* by --via, or since single links are refused */
	bool wants_multi;
	bool is_trampoline; /* loaded for one function, and attached at once */
	int programs[2];    /* for single links, and for a multi link; 0 until loaded */
};

struct attachment {
	int fd;
	enum mechanism mechanism;
	probe_vec probes;
	pid_t pid;
	const char *dynamic_event; /* its event in tracefs */
	long trace_event;	   /* and the id of that */
	uint64_t missed_before;
	int program;
};

struct ring {
	uint64_t *consumer;
	const uint64_t *producer;
	const uint8_t *data;
	size_t size;
};

/* What the shared arrays hold. A pinned set needs room to grow. */
struct room {
	size_t events, plans, insns, patterns;
};

struct engine {
	struct arena arena;
	const struct model *model;
	const struct compiled *compiled;
	const struct engine_options *options;
	struct maps maps;
	struct room room;
	volatile struct control *control;
	struct ring ring;
	VEC(struct load_group *) groups;
	VEC(struct attachment) attachments;
	struct event_counts *kernel_counts; /* what the links know, kept for after they are gone */
	bool is_detached;
	bool shows_own_allocations; /* and has said so */
	bool has_gap;		    /* uprobes were off for a while, or could be unnoticed */
	int epoll, threads, tracefs;
	size_t live_targets;
	struct mapping_watch *mappings;
	struct followed_tasks *followed; /* NULL unless descendants are followed */
	uint64_t last_sweep;
	int module_links[2]; /* 0 unless this engine made them */
	const volatile struct module_log *module_log;
	bool names_modules;
	struct table arrived; /* the modules that were waited for and reported on */
	VEC(struct probed_file *) probed_files;
	struct guard *guard;
	volatile struct cost *costs; /* by event; NULL in a pinned set */
	pthread_mutex_t links_lock;  /* the guard's thread removes attachments, and the followed
					tasks' events */
	struct pinned_set *set;	     /* NULL unless the probes outlive this process */
};

static inline void show_progress(const struct engine *engine, const char *work, size_t done,
				 size_t total)
{
	const struct notices *notices = engine->options->notices;

	if (notices && notices->progress)
		notices->progress(notices->context, work, done, total);
}

uint64_t cookie_of(const struct probe *probe);

/* engine.c */
struct engine *engine_new(const struct model *model, const struct compiled *compiled,
			  const struct engine_options *options);
/* Makes room for what the model has gained. */
void fit_to_model(struct engine *engine);
FALLIBLE load_groups(struct engine *engine);
FALLIBLE map_control(struct engine *engine);
/* Ends engine_wait whenever the descriptor has news. */
FALLIBLE wake_on_news(struct engine *engine, int fd);
FALLIBLE watch_ring(struct engine *engine);
FALLIBLE watch_targets(struct engine *engine);

/* closing.c. Progress is shown unless `notices` is NULL. */
void close_links(const descriptor_vec *links, const struct notices *notices);

/* guard.c */
FALLIBLE start_guard(struct engine *engine);
/* Passes on what the guard has to say. */
void hear_guard(struct engine *engine);
/* By the guard, or since its file was rewritten. */
bool is_stopped(const struct engine *engine, const struct probe *probe);
void remove_stopped(struct engine *engine);
bool guard_has_stopped_all(const struct engine *engine);
void stop_guard(struct engine *engine);

/* units.c */
void form_groups(struct engine *engine);

/* program.c */
FALLIBLE load_program(struct engine *engine, struct load_group *group, bool for_multi);
/* Adds each child of a traced process to the traced ones, as it is made. */
FALLIBLE watch_forks(struct engine *engine);

/* Calls `load` with libbpf's messages hidden, or shown if the user asked for them. */
FALLIBLE with_loader_log(struct engine *engine, struct bprobe_error *(*load)(struct engine *));

/* modules.c */
FALLIBLE watch_modules(struct engine *engine);
void follow_modules(struct engine *engine);

/* typed_maps.c and tables.c */
FALLIBLE create_map(struct engine *engine, int type, const char *name, size_t key_size,
		    size_t value_size, size_t entries, shared_map *map);
/* The same for an aggregation's rows, with the names of its keys and aggregates for bpftool. */
FALLIBLE create_rows(struct engine *engine, const struct site *site, size_t entries,
		     shared_map *map);
FALLIBLE await_buffer(const struct engine *engine, unsigned buffer);
FALLIBLE dump_map(struct arena *arena, int map, bool and_clear, struct map_dump *dump);
/* Into an empty buffer. A key can come twice if others are deleted meanwhile. */
void list_keys(int map, size_t key_size, size_t most, struct buffer *keys);
size_t mark_index(const struct model *model, const struct mark *mark);
/* A thread that exits inside a function leaves its entry behind, and those would fill the map. */
void sweep_entries(struct engine *engine);
/* While a process had no probes, its calls may have ended, and others begun in their frames. */
void forget_calls(struct engine *engine, pid_t pid);

/* attach.c */
FALLIBLE check_kernel_support(const struct engine *engine);
FALLIBLE attach_groups(struct engine *engine);
/* The uprobes of one target, in place of those that it has. */
FALLIBLE attach_again(struct engine *engine, pid_t pid);

/* trampolines.c */
FALLIBLE attach_trampolines(struct engine *engine);

/* perf.c */
int open_perf_event(struct perf_event_attr *attributes, pid_t pid, int cpu);
bool has_pmu(const char *name);
bool is_pmu_refused(const char *name);
/* Those take no perf event, which many kernels keep for CAP_SYS_ADMIN. */
bool allows_only_multi_links(bool in_user_space);
/* These return a descriptor, or -1 with errno set. */
int open_kprobe(const struct site *site, bool is_return);
int open_uprobe(int file, uint64_t offset, uint64_t semaphore, bool is_return, pid_t pid);
/* For one thread, or with 0 for all. */
int open_trace_event(long id, pid_t thread, bool is_inherited);

/* definitions.c: probes that have to be defined in tracefs. */
int open_dynamic_uprobe(struct engine *engine, const struct probe *probe, bool is_return,
			pid_t thread, struct attachment *attachment);
int open_dynamic_kprobe(struct engine *engine, const struct site *site, bool is_return,
			struct attachment *attachment);
uint64_t dynamic_event_misses(struct engine *engine, const char *dynamic_event);
void sweep_dynamic_events(struct engine *engine);

/* followed.c: the targets' descendants. */
FALLIBLE find_followed(struct engine *engine);
/* The targets, and their descendants if those are followed. */
pid_vec traced_processes(const struct engine *engine, struct arena *arena);
/* A thread of it that is still there, or 0. */
pid_t any_followed_thread(struct engine *engine);
/* After the attach: extends the uprobes to every thread, and to what those start. */
FALLIBLE arm_followed(struct engine *engine);
void note_fork(struct engine *engine, pid_t parent_thread, pid_t thread);
void note_exit(struct engine *engine, pid_t thread);
/* Says, once, that hits may have gone unseen, and why. */
void note_gap(struct engine *engine, const char *cause);
void tend_followed(struct engine *engine);
bool followed_have_ended(const struct engine *engine);
/* Hands over the events that carry stopped probes. */
void take_stopped_events(struct engine *engine, struct arena *arena, descriptor_vec *events);
void release_followed(struct engine *engine);

/* threads.c */
void watch_threads(struct engine *engine);
void follow_threads(struct engine *engine);

/* compat.c: what the oldest supported libbpf and kernel headers lack. */
bool has_multi_links(bool in_user_space);
/* Whether kprobe_multi gives the probe all the registers that it reads. */
bool multi_link_has_registers(const struct engine *engine, const struct probe *probe);
int multi_attach_type(bool in_user_space);
int create_multi_link(int program, const probe_vec *probes, bool is_return, pid_t pid);
/* False if this kernel does not count them. */
bool read_link_misses(const struct attachment *attachment, uint64_t *missed);

/* counts.c */
void collect_kernel_counts(struct engine *engine);
/* pinned/reader.c */
void collect_pinned_counts(struct engine *engine);

/* ring.c */
/* NULL on failure. The arena unmaps it. */
void *map_shared(struct arena *arena, int fd, size_t offset, size_t size, bool is_writable);
FALLIBLE map_ring(struct engine *engine);

/* mappings.c */
FALLIBLE watch_mappings(struct engine *engine);
/* Calls note_fork at once for each task that these threads and their descendants start. */
FALLIBLE watch_fork_records(struct engine *engine, const pid_vec *threads);
void read_mappings(struct engine *engine);

/* refusal.c */
NEVER_NULL FALLIBLE explain_denial(const char *what);
NEVER_NULL FALLIBLE explain_load_failure(int code);
NEVER_NULL FALLIBLE explain_attach_failure(int code, const struct site *site);
bool has_capability(int capability);
