/* What the parts that handle a pinned set share. */
#pragma once

#include "engine/state.h"
#include "pinned/pinned.h"

#define GENERATION_COUNT 2

struct pinned_set {
	const char *name;
	int directory, reader_lock;
	struct manifest *manifest;
	shared_map delivered_map;
	uint64_t *delivered;
};

static inline struct pinned_set *set_of(const struct engine *engine)
{
	return engine->client;
}

void collect_pinned_counts(struct engine *engine);

/* directory.c. These two return with the directory locked. */
FALLIBLE make_set_directory(const char *name, const struct notices *notices, int *directory);
FALLIBLE open_set_directory(const char *name, bool for_change, int *directory);
void remove_set_directory(const char *name);
string_vec list_directory(struct arena *arena, int directory);
FALLIBLE pin(int directory, const char *name, int fd);
/* A descriptor, or -1 with errno set. */
int open_pin(int directory, const char *name);

/* maps.c */
struct named_map {
	const char *name;
	shared_map *map;
};

typedef VEC(struct named_map) named_map_vec;

/* Every map that the set's model can have. Those that it lacks stay 0. */
named_map_vec maps_of_set(struct arena *arena, struct engine *engine);
FALLIBLE pin_maps(struct engine *engine);
FALLIBLE open_maps(struct engine *engine);
FALLIBLE store_version(const struct pinned_set *set);
FALLIBLE store_manifest(struct engine *engine, unsigned generation);
FALLIBLE load_manifest(struct engine *engine);
FALLIBLE open_control(struct engine *engine);

/* generations.c */
struct room room_for_growth(const struct engine *engine);
/* The probes from `first_off` on are left switched off. */
FALLIBLE fill_generation(const struct engine *engine, unsigned generation, size_t first_off);

/* removal.c */
/* Removes the pins that the manifest does not call for. */
void remove_strays(struct engine *engine);
void remove_all_pins(struct engine *engine, int directory);
void note_dynamic_event(struct arena *arena, string_vec *names, const struct pinned_link *link);
/* Sweeps until the dynamic events are gone, or it seems that another run holds them too. */
void await_dynamic_events(struct engine *engine, const string_vec *names);
void forget_detached_rows(const struct engine *engine);

static inline const char *link_pin(struct arena *arena, uint32_t id)
{
	return arena_printf(arena, "link_%u", id);
}

static inline const char *module_link_pin(size_t index)
{
	return index ? "link_module_load" : "link_module_free";
}

static inline const char *program_pin(struct arena *arena, uint32_t id)
{
	return arena_printf(arena, "program_%u", id);
}
