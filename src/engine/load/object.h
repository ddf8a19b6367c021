/* One load of the BPF object, as the files that prepare it share it. */
#pragma once

#include "engine/state.h"
#include "probe.skel.h"

struct created_map {
	struct bpf_map *map;
	shared_map *keep;
};

struct loading {
	struct engine *engine;
	const struct load_group *group;
	struct bprobe *object;
	struct settings *settings;
	bool is_lean;
	VEC(struct insn) insns; /* of a specialised plan: those that no straight code runs */
	struct plan_maps plan_maps;
	VEC(struct created_map) created;
};

static inline bool saves_entries(const struct loading *loading)
{
	return loading->settings->actions & BIT(ACTION_SAVE_ENTRY);
}
