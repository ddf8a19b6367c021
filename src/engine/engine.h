/* Loads the programs, arms the probes, and brings back what they produce. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/clock.h"
#include "compile/mechanism.h"
#include "compile/plan.h"
#include "process/address_space.h"
#include "resolve/resolver.h"

enum driver {
	DRIVER_CHOSEN,
	DRIVER_SPECIALISED,
	DRIVER_INTERPRETED
};

struct target {
	pid_t pid;
	bool after_exec;
};

struct engine_options {
	VEC(struct target) targets;
	uint32_t ring_size, max_keys;
	enum driver driver;
	unsigned via;
	bool follows; /* the targets' descendants */
	bool has_intervals;
	double max_overhead;		    /* as a share of the time; 0 only warns */
	bool stops_all_events;		    /* one is of no use without the others */
	volatile sig_atomic_t is_cancelled; /* by a signal, perhaps in the middle of the attach */
	bool shows_loader_log;
	const struct notices *notices;
	struct kernel *kernel;
	struct address_spaces *spaces; /* kept up to date, unless NULL */
};

struct event_counts {
	struct counters counters;
	size_t sites;
	bool knows_missed;
};

struct engine;

const char *mechanism_name(enum mechanism mechanism);
/* What a site gets, unless it is one of so many that a multi link is better. */
enum mechanism single_mechanism(const struct site *site, bool is_for_entry);

/* On failure, nothing is left attached. The arguments must outlive the engine. */
FALLIBLE engine_start(const struct model *model, const struct compiled *compiled,
		      const struct engine_options *options, struct engine **engine);
/* No hit counts from now on. Safe in a signal handler. */
void engine_disarm(struct engine *engine);
/* Removes the probes. The ring and the maps can still be read. */
void engine_detach(struct engine *engine);
void engine_destroy(struct engine *engine);

/* Returns early if the ring fills, a target ends or a signal comes. */
void engine_wait(struct engine *engine, int milliseconds);
bool engine_targets_have_ended(const struct engine *engine);

/* Whether the guard has removed the event's probes. */
bool engine_has_stopped(const struct engine *engine, const struct event *event);

/* Returning false leaves the record in the ring, and stops. */
typedef bool record_visitor(void *context, const void *record, size_t size);
/* Visits the records that are in the ring now, and says how many it took. */
size_t engine_drain(struct engine *engine, record_visitor *visit, void *context);
/* The same, but they stay in the ring. */
size_t engine_peek(struct engine *engine, record_visitor *visit, void *context);

size_t engine_site_count(const struct engine *engine);
/* One for each event. */
FALLIBLE engine_read_counts(struct engine *engine, struct event_counts *counts);

/* A copy of a hash map. */
struct map_dump {
	size_t count, key_size, value_size;
	const uint8_t *keys, *values;
};

struct aggregation_dump {
	struct map_dump rows, buckets, chunks;
};

/* Takes what was aggregated since the last call: one dump for each aggregation. */
FALLIBLE engine_take_aggregates(struct engine *engine, struct arena *arena,
				struct aggregation_dump *dumps);
FALLIBLE engine_read_marks(struct engine *engine, struct arena *arena, const struct mark *mark,
			   struct map_dump *dump);

/* One thing that bprobe can use, as this kernel and these privileges have it. */
struct finding {
	const char *name;
	bool works;
	const char *detail;
	const char *cost, *remedy; /* of its absence */
};

typedef VEC(struct finding) finding_vec;

/* Tries each without probing anything. */
finding_vec examine_system(struct arena *arena);
