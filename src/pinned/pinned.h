/*
 * Probes that outlive the process, under bprobe/NAME/ in bpffs.
 *
 * A set has two generations, each with a manifest and the plans of all sites. A change fills the
 * idle generation and then switches one word, so it reaches every site at once, or not at all.
 */
#pragma once

#include "engine/engine.h"
#include "pinned/format/manifest.h"

FALLIBLE pinned_names(struct arena *arena, string_vec *names);
FALLIBLE pinned_check_name(const char *name);
/* Removes a set whole, whatever its state or its version, and waits until the probes are gone. */
FALLIBLE pinned_remove(const char *name, const struct notices *notices);

/*
 * These two give an engine that holds the set's lock, even on failure; engine_destroy leaves the
 * set in place. The manifest points at the model and the layouts that are to be used or filled.
 */
FALLIBLE pinned_create(const char *name, struct manifest *manifest,
		       const struct engine_options *options, struct engine **engine);
FALLIBLE pinned_open(const char *name, struct manifest *manifest,
		     const struct engine_options *options, bool for_change, struct engine **engine);

/* Attaches the compiled probes, whose sites the model has gained, and commits. */
FALLIBLE pinned_add(struct engine *engine);
/* Makes the manifest the set's, and removes what detached events leave unused. */
FALLIBLE pinned_commit(struct engine *engine);

/* Lets go of the lock, and readies the ring. */
FALLIBLE pinned_start_reading(struct engine *engine);
/* Takes up the sites that were appended since. The model's parts are replaced. */
FALLIBLE pinned_refresh(struct engine *engine);
/* For each event, how many records all readers have taken. */
uint64_t *pinned_delivered(const struct engine *engine);
/* Readers take turns, so that each record goes to one. False if another has the ring now. */
bool pinned_take_ring(const struct engine *engine);
void pinned_yield_ring(const struct engine *engine);
