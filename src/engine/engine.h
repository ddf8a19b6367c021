/* Loads the programs, arms the probes, and brings back what they produce. */
#pragma once

#include "compile/plan.h"
#include "engine/options.h"
#include "engine/read/ring.h"

struct engine;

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
/* Readable whenever engine_wait has something to do, and at least this often. */
FALLIBLE engine_descriptor(struct engine *engine, int milliseconds, int *fd);
bool engine_targets_have_ended(const struct engine *engine);

/* Visits the records that are in the ring now, and says how many it took. */
size_t engine_drain(struct engine *engine, record_visitor *visit, void *context);
/* The same, but they stay in the ring. */
size_t engine_peek(struct engine *engine, record_visitor *visit, void *context);

struct engine *engine_new(const struct model *model, const struct compiled *compiled,
			  const struct engine_options *options);
/* Makes room for what the model has gained. */
void fit_to_model(struct engine *engine);
/* Loads the programs and fills their maps. Nothing is attached yet. */
FALLIBLE engine_load(struct engine *engine);
FALLIBLE load_groups(struct engine *engine);
FALLIBLE map_control(struct engine *engine);
FALLIBLE watch_ring(struct engine *engine);
/* Keeps the address spaces of the options up to date, if there are any. */
FALLIBLE keep_spaces(struct engine *engine);
