/* One load of the BPF object, as the files that prepare it share it. */
#pragma once

#include "engine/internal.h"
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
	struct plan_maps plan_maps;
	VEC(struct created_map) created;
};

static inline bool saves_entries(const struct loading *loading)
{
	return loading->settings->actions & BIT(ACTION_SAVE_ENTRY);
}

/* settings.c */
void fill_settings(struct loading *loading);
bool fits_lean_build(const struct loading *loading);
/* Its inode, or 0 for the initial one. */
uint32_t own_pid_namespace(void);

/* sharing.c */
void create_no_maps(struct bprobe *object);
FALLIBLE share(struct loading *loading, struct bpf_map *map, shared_map *shared, size_t entries);
FALLIBLE share_maps(struct loading *loading);
