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

/* The maps that a plan works on, by slot. Plans can share a loaded program only if these agree. */
struct plan_maps {
	size_t entry_size; /* of the records that returns get from their entries; or 0 */
	const struct mark *read[MARK_SLOT_COUNT], *changed[MARK_SLOT_COUNT];
	const struct aggregation *aggregations[AGGREGATION_SLOT_COUNT];
	uint64_t acts_by_insns; /* a word, so that the struct has no padding */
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

/* The file that has the probe's breakpoint; or NULL. */
static inline struct binary *file_of(const struct probe *probe)
{
	return probe->waypoint		   ? probe->waypoint->binary
	       : is_user_site(probe->site) ? probe->site->target.binary
					   : NULL;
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
	struct layout **layouts; /* by site, and then by action */
};

FALLIBLE compile_model(struct arena *arena, const struct model *model, uint32_t max_string,
		       struct compiled *compiled);

/* Compiles only these sites. `compiled` has room for their layouts, and holds all others'. */
FALLIBLE compile_sites(struct arena *arena, const site_vec *sites, uint32_t max_string,
		       struct compiled *compiled);
void compile_pattern(const char *glob, struct pattern *pattern);

static inline const struct layout *
layout_of(const struct compiled *compiled, const struct site *site, const struct action_ir *action)
{
	return &compiled->layouts[site->index][action->index];
}

static inline const struct layout *layout_of_mark(const struct compiled *compiled,
						  const struct mark *mark)
{
	return layout_of(compiled, mark->first_site, mark->first_action);
}

/* All rows of an aggregation have keys of one layout. */
static inline const struct layout *layout_of_key(const struct compiled *compiled,
						 const struct aggregation *aggregation)
{
	const struct event *event = aggregation->events.items[0];

	return layout_of(compiled, event->sites.items[0], aggregating_action(event, aggregation));
}

/* One bit for each action of the routine, final or not. */
static inline enum_set actions_of(const struct routine *routine)
{
	enum_set actions = BIT(routine->plan.action);

	vec_each(insn, &routine->insns)
		actions |= insn->code == OP_ACT ? BIT(insn->action) : 0;
	return actions;
}

/* The three words that pair a return with its entry. */
#define ENTRY_KEY_SIZE (3 * sizeof(uint64_t))
