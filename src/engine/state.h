/* What an engine holds. The functions are in the header of the file that owns each part. */
#pragma once

#include <pthread.h>

#include "base/clock.h"
#include "engine/attach/attachment.h"
#include "engine/options.h"
#include "engine/poller.h"
#include "engine/read/ring.h"
#include "engine/watch/rewrites.h"

/* Nanoseconds between sweeps of what ended tasks left in the maps. */
#define SWEEP_INTERVAL 2000000000

/* A map that is created by the first program to need it. 0 means not yet. */
typedef int shared_map;

struct aggregation_maps {
	shared_map rows[2], buckets[2], chunks[2];
};

struct mark_maps {
	shared_map records;
	shared_map tops; /* only for marks that are pushed */
};

struct entry_map {
	size_t record_size;
	shared_map map;
};

struct maps {
	shared_map control, counters, traced, plans, insns, patterns, ring, updating, lanes;
	shared_map module_symbols, module_log, costs;
	shared_map files, unwind, python_texts, identity;
	shared_map identify; /* the program that fills `identity` */
	struct aggregation_maps *aggregations;
	struct mark_maps *marks;
	size_t aggregation_count, mark_count;
	VEC(struct entry_map) entries;
};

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

/* A sampled probe with its program, and for a watchpoint the address where it is to be. */
struct sampler {
	const struct probe *probe;
	int program;
	uint64_t address;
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
	struct run_mode mode;
	struct poller poller;
	struct ring ring;
	volatile struct control *control;
	bool is_detached;
	bool has_gap;	     /* uprobes were off for a while, or could be unnoticed */
	uint64_t start_time; /* when the probes were armed, or a pinned set was opened */
	uint64_t last_sweep;
	struct lanes *lanes;		 /* by buffer, and then by CPU; NULL until first read */
	const struct counters *counters; /* by CPU, and then by event; NULL until first read */

	/* load/ */
	struct maps maps;
	struct room room;
	/*
	 * An earlier release pinned them: a per-CPU map of counters, sums as plain 128 bits, and no
	 * room for kept tops.
	 */
	bool has_old_maps;
	VEC(struct load_group *) groups;
	bool shows_own_allocations; /* and has said so */
	struct {
		struct table ids, regions, texts;
	} unwinding;

	/* attach/ */
	VEC(struct attachment) attachments;
	/* The guard's thread removes attachments, and the events of followed tasks. */
	pthread_mutex_t links_lock;
	int tracefs;
	VEC(struct sampler) cpu_samplers; /* which a CPU that comes online needs too */
	int cpu_news;
	struct watchpoints *watchpoints;    /* NULL unless some follow a program */
	struct event_counts *kernel_counts; /* what the links know, kept for after they are gone */

	/* watch/ */
	int threads;
	struct mapping_watch *mappings;
	struct followed_tasks *followed; /* NULL unless descendants are followed */
	struct module_watch {
		int links[2]; /* 0 unless this engine made them */
		const volatile struct module_log *log;
		bool gives_names;
		struct table reported; /* the modules that were waited for, or rebuilt */
	} modules;
	struct rewrite_watch rewrites;
	struct guard *guard;
	struct exclusive_watch *exclusives;
	volatile struct cost *costs; /* by event; NULL without a guard */

	/* For a client that holds the links elsewhere, as a pinned set does in bpffs. */
	void *client;
	void (*collect_counts)(struct engine *engine);
};

static inline void show_progress(const struct engine *engine, const char *work, size_t done,
				 size_t total)
{
	const struct notices *notices = engine->options->notices;

	if (notices && notices->progress)
		notices->progress(notices->context, work, done, total);
}
