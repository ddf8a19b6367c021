/* Compiles the model into the plans that BPF runs, and says where each value lies in a record. */
#pragma once

#include "resolve/model.h"

struct layout {
	fetch_vec fetches;
	uint32_t *offsets;
	uint32_t *limits; /* of the fetches that are spans */
	uint32_t state_offset;
	uint32_t fixed_size;
	uint32_t full_size; /* with every span at its limit */
};

/* The maps that a plan works on. Plans can share a loaded program only if these agree. */
struct plan_maps {
	size_t entry_size; /* of the records that returns get from their entries; or 0 */
	const struct mark *taken, *placed;
	const struct aggregation *aggregation;
};

struct routine {
	size_t index;
	enum hook hook;
	struct plan_maps plan_maps;
	struct plan plan;
	VEC(struct insn) insns;
};

/* A routine at a site. A return's site also has one for the entry, and one for each waypoint. */
struct probe {
	struct site *site;
	const struct routine *routine;
	bool is_for_entry; /* it serves a later probe, and gives no event itself */
	size_t route;	   /* where a hit finds its plan */
	const struct waypoint *waypoint;
	bool is_stepped; /* the kernel does not emulate the instruction under its breakpoint */
};

/* Each site has exactly one main probe. */
static inline bool is_main_probe(const struct probe *probe)
{
	return !probe->waypoint && (!probe->is_for_entry || probe->site->placement.return_method);
}

/* The file that the probe is in; NULL in the kernel. */
static inline struct binary *file_of(const struct probe *probe)
{
	return probe->waypoint ? probe->waypoint->binary : probe->site->target.binary;
}

static inline uint64_t file_offset_of(const struct probe *probe)
{
	return probe->waypoint
		       ? probe->waypoint->file_offset
		       : probe->site->target.file_offset + probe->site->placement.moved.bytes;
}

static inline uint64_t semaphore_of(const struct probe *probe)
{
	return probe->waypoint ? 0 : probe->site->target.semaphore_offset;
}

static inline uint64_t cookie_of(const struct probe *probe)
{
	return COOKIE(probe->site->index, probe->site->event->index, probe->route) |
	       (probe->is_stepped ? COOKIE_IS_STEPPED : 0);
}

/* A kretprobe or a uretprobe, as opposed to a plain probe on an exit. */
static inline bool is_return_probe(const struct probe *probe)
{
	return probe->routine->hook == HOOK_KRETPROBE || probe->routine->hook == HOOK_URETPROBE;
}

/* A module's symbol, which is looked up anew at each load. */
struct wanted_symbol {
	const char *module, *name;
	uint64_t address, fallback;
};

struct compiled {
	VEC(struct routine *) routines;
	VEC(struct probe) probes;
	VEC(struct pattern) patterns;
	string_vec globs; /* what each pattern was compiled from */
	struct run_mode mode;
	uint32_t tested_text_max;
	struct kernel *kernel; /* to tell whose a symbol is; may be NULL */
	VEC(struct wanted_symbol) module_symbols;
	struct layout *layouts; /* by site */
};

FALLIBLE compile_model(struct arena *arena, const struct model *model, uint32_t max_string,
		       struct compiled *compiled);

/* Compiles only these sites. `compiled` has room for their layouts, and holds all others'. */
FALLIBLE compile_sites(struct arena *arena, const site_vec *sites, uint32_t max_string,
		       struct compiled *compiled);
void compile_pattern(const char *glob, struct pattern *pattern);

static inline const struct layout *layout_of(const struct compiled *compiled,
					     const struct site *site)
{
	return &compiled->layouts[site->index];
}

/* The three words that pair a return with its entry. */
#define ENTRY_KEY_SIZE (3 * sizeof(uint64_t))
