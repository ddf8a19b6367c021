#include "engine/watch/rebuilds.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "base/text.h"
#include "kernel/module_names.h"
#include "resolve/sites/builds.h"

bool depends_on_builds(const struct engine *engine)
{
	vec_each(probe, &engine->compiled->probes)
		if (build_needed_by(engine->options->kernel, probe->site))
			return true;
	return false;
}

/* In a pinned set, the probes that came earlier may be for an earlier build. */
static bool is_first_in_module(const struct model *model, const struct site *site)
{
	vec_each(each, &model->sites)
		if (!(*each)->event->is_detached &&
		    same((*each)->target.module, site->target.module))
			return *each == site;
	return false;
}

static FALLIBLE follow_build(const struct engine *engine, const struct site *site, uint64_t build)
{
	uint64_t key = module_key(site->target.module);
	struct module_symbol wanted = {.address = build, .fallback = build, .module = key};

	if (bpf_map_update_elem(engine->maps.module_symbols, &key, &wanted,
				is_first_in_module(engine->model, site) ? BPF_ANY : BPF_NOEXIST) &&
	    errno != EEXIST)
		return error_system(errno, "cannot follow the builds of module %s",
				    site->target.module);
	return NULL;
}

struct bprobe_error *follow_builds(const struct engine *engine)
{
	const char *followed = NULL;

	vec_each(probe, &engine->compiled->probes) {
		const struct site *site = probe->site;
		uint64_t build = same(site->target.module, followed)
					 ? 0
					 : build_needed_by(engine->options->kernel, site);

		if (!build)
			continue;
		TRY(follow_build(engine, site, build));
		followed = site->target.module;
	}
	return NULL;
}

static void report_rebuild(struct engine *engine, const char *module)
{
	uint64_t key = module_key(module);
	void **is_told = table_slot(&engine->arena, &engine->modules.reported, &key, sizeof(key));
	struct module_symbol build;

	if (*is_told || bpf_map_lookup_elem(engine->maps.module_symbols, &key, &build) ||
	    !build.found_at)
		return;
	*is_told = engine;
	notify(engine->options->notices,
	       "module %s came in another build at %llu.%06llu, and its probes have the offsets "
	       "and types of the old one: they let no hit pass while it is loaded; attach them "
	       "anew",
	       module, build.found_at / 1000000000, build.found_at / 1000 % 1000000);
}

void report_rebuilds(struct engine *engine)
{
	const char *checked = NULL;

	vec_each(site, &engine->model->sites)
		if (engine->maps.module_log && (*site)->target.module &&
		    !(*site)->event->is_detached && !same((*site)->target.module, checked))
			report_rebuild(engine, checked = (*site)->target.module);
}
