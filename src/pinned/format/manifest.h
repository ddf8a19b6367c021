/*
 * All that a later command has to know of a pinned set. It refers to no file: records are decoded
 * and plans rewritten from this alone. Sites and events keep their numbers for the set's life.
 */
#pragma once

#include "base/archive.h"
#include "compile/mechanism.h"
#include "compile/plan.h"
#include "resolve/resolver.h"

/*
 * Covers the manifest, the names of the pins, and the layouts in bpf/abi/. Version 1 has one action
 * for each site, no pushed marks, and no record of what each program can run. Version 2 has no
 * lanes. Version 3 has no probes that are moved for speed, and its maps are those of
 * `has_old_maps`. A set of any version is read, and the first change to it stores it in the newest.
 */
#define MANIFEST_VERSION 4

/* How to find a site again for a new filter, and to tell that its file is still the same. */
struct site_origin {
	const char *target;
	uint64_t device, inode, modified;
};

/* What a loaded program has the code for. With anything else it would compute a wrong value. */
struct abilities {
	enum_set opcodes, builtins, operators;
};

/* A probe's index in the manifest's list is its route. */
struct pinned_probe {
	size_t site;
	bool is_for_entry;
	struct plan plan;
	VEC(struct insn) insns;
	struct abilities abilities; /* of the program that runs it */
	string_vec globs;	    /* which the operands of OP_MATCH count */
};

struct pinned_link {
	uint32_t id, program_id; /* the kernel's, which also name their pins */
	enum mechanism mechanism;
	const char *dynamic_event;
	uint64_t missed_before;
	VEC(size_t) probes;
};

struct pinned_setting {
	const char *name, *value;
};

struct manifest {
	struct model *model;
	struct compiled *compiled;	 /* only its layouts are kept */
	VEC(struct site_origin) origins; /* by site */
	VEC(struct pinned_probe) probes;
	VEC(struct pinned_link) links;
	VEC(size_t) entry_sizes;
	VEC(struct pinned_setting) settings; /* those that later changes take over */
	struct task_scope scope;
	pid_vec targets;
	uint32_t max_keys, max_string;
};

/* Stores the manifest or reads it, depending on the archive's direction. */
void archive_manifest(struct archive *archive, struct manifest *manifest);
void archive_model(struct archive *archive, struct model *model, struct compiled *compiled);

struct site_origin origin_of(struct arena *arena, const struct site *site);
struct pinned_probe describe_probe(struct arena *arena, const struct compiled *compiled,
				   const struct probe *probe);

struct abilities abilities_needed_by(const struct pinned_probe *probe);

static inline struct event *event_of_probe(const struct manifest *manifest,
					   const struct pinned_probe *probe)
{
	return manifest->model->sites.items[probe->site]->event;
}
