#include "engine/attach/attach.h"

#include <errno.h>
#include <linux/capability.h>

#include "base/text.h"
#include "engine/attach/compat.h"
#include "engine/attach/providers.h"
#include "engine/attach/refusal.h"
#include "engine/load/program.h"
#include "engine/read/entries.h"
#include "engine/state.h"
#include "engine/watch/stopped.h"
#include "process/proc.h"

#define REFUSALS_SHOWN 3
#define SEPARATE_LINKS_MAX 64

struct attaching {
	struct engine *engine;
	bool *refused; /* by site */
	size_t refusals;
	struct buffer examples;
};

/* Returns an errno. */
static int link_single(struct engine *engine, int program, const struct probe *probe, pid_t pid)
{
	struct attachment attachment = {.program = program, .pid = pid};

	attachment.fd = provider_of(probe->site)->link(engine, probe, &attachment);
	if (attachment.fd < 0)
		return errno;
	vec_push(&engine->arena, &attachment.probes, probe);
	vec_push(&engine->arena, &engine->attachments, attachment);
	return 0;
}

/* If several kernel functions share a name, the kernel may refuse kprobes on only some of them. */
static bool may_be_refused(const struct site *site)
{
	return site->match.is_optional ||
	       (is_kernel_code(site) && site->match.sibling && site->match.sibling != site);
}

static FALLIBLE refuse(struct attaching *state, const struct site *site, int code)
{
	struct bprobe_error *error = explain_attach_failure(code, site);

	if (!may_be_refused(site) || error->kind != ERROR_INPUT)
		return error;
	state->refused[site->index] = true;
	if (state->refusals++ < REFUSALS_SHOWN)
		put_format(&state->examples, "\n  %s", error->message);
	error_discard(error);
	return NULL;
}

static FALLIBLE attach_singly(struct attaching *state, struct load_group *group,
			      const probe_vec *probes, pid_t pid)
{
	TRY(load_program(state->engine, group, false));
	vec_each(probe, probes) {
		int code;

		/* A pinned set is made whole or not at all. */
		if (state->engine->options->is_cancelled && !state->engine->mode.outlives_process)
			break;
		if (state->refused[(*probe)->site->index])
			continue;
		show_progress(state->engine, "attaching", probe - probes->items, probes->count);
		if (provider_of((*probe)->site)->link_all) {
			TRY(provider_of((*probe)->site)
				    ->link_all(state->engine, *probe, group->programs[0]));
			continue;
		}
		code = link_single(state->engine, group->programs[0], *probe, pid);
		/* A target that has ended already has nothing left to trace. */
		if (code && !(code == ESRCH && pid))
			TRY(refuse(state, (*probe)->site, code));
	}
	return NULL;
}

/* A multi link is all or nothing, so after a refusal single links find out which site it was. */
static FALLIBLE attach_together(struct attaching *state, struct load_group *group,
				const probe_vec *probes, pid_t pid)
{
	struct engine *engine = state->engine;
	const struct probe *first = probes->items[0];
	const struct link_provider *provider = provider_of(first->site);
	int link;

	TRY(load_program(engine, group, true));
	link = create_multi_link(group->programs[1], probes, is_return_probe(first), pid);
	if (link < 0 && !may_be_refused(first->site) && engine->options->via & provider->multi_via)
		return explain_attach_failure(errno, first->site);
	if (link < 0)
		return attach_singly(state, group, probes, pid);
	vec_push(&engine->arena, &engine->attachments,
		 {.fd = link,
		  .mechanism = provider->multi_mechanism,
		  .probes = *probes,
		  .program = group->programs[1],
		  .pid = pid});
	return NULL;
}

/* Whether each event needs its own links: a shared link can go only with its last event. */
static bool detaches_alone(const struct engine *engine)
{
	return engine->options->max_overhead > 0 ||
	       (engine->mode.outlives_process && engine->model->events.count <= SEPARATE_LINKS_MAX);
}

static FALLIBLE attach_group(struct attaching *state, struct load_group *group, pid_t pid)
{
	struct arena *arena = &state->engine->arena;
	struct table by_file = {0}, addresses = {0};
	VEC(probe_vec *) batches = {0};
	probe_vec singles = {0};
	/* A multi link finds a process's memory through its first thread. */
	bool is_headless = pid && process_live_thread(pid) != pid;

	vec_each(probe, &group->probes) {
		const struct site *site = (*probe)->site;
		const void *file[] = {file_of(*probe),
				      detaches_alone(state->engine) ? site->event : NULL};
		probe_vec **batch;

		if (is_headless || state->refused[site->index] || !group->wants_multi ||
		    (provider_of(site)->fits_multi &&
		     !provider_of(site)->fits_multi(state->engine, group, *probe, &addresses))) {
			vec_push(arena, &singles, *probe);
			continue;
		}
		batch = (probe_vec **)table_slot(arena, &by_file, (const void *)file, sizeof(file));
		if (!*batch)
			*batch = *vec_push(arena, &batches, NEW_ARRAY(arena, probe_vec, 1));
		vec_push(arena, *batch, *probe);
	}
	vec_each(batch, &batches)
		TRY(attach_together(state, group, *batch, pid));
	if (singles.count && group->wants_multi && group->needs_multi &&
	    has_capability(CAP_SYS_ADMIN))
		notify(state->engine->options->notices,
		       "single links stand in for a multi link at %zu site%s, such as %s",
		       singles.count, plural(singles.count), singles.items[0]->site->label);
	return singles.count ? attach_singly(state, group, &singles, pid) : NULL;
}

static FALLIBLE attach_in_scope(struct attaching *state, struct load_group *group)
{
	const struct engine *engine = state->engine;

	if (!is_user_site(group->probes.items[0]->site) || !engine->options->targets.count)
		return attach_group(state, group, 0);
	/* The followed tasks share one link for each probe. */
	vec_each(target, &engine->options->targets)
		if (!engine->followed || target == engine->options->targets.items)
			TRY(attach_group(state, group, target->pid));
	return NULL;
}

static bool is_of_watchpoint(const struct load_group *group)
{
	return group->probes.items[0]->site->target.sampling.watched;
}

static FALLIBLE attach_all(struct attaching *state)
{
	const struct engine *engine = state->engine;
	size_t sites = 0;

	vec_each(probe, &engine->compiled->probes)
		sites += is_main_probe(probe);
	vec_each(group, &engine->groups)
		if (!(*group)->is_trampoline && !is_of_watchpoint(*group))
			TRY(attach_in_scope(state, *group));
	/* These come last, since nothing frees a thread that one holds until the attach is over. */
	vec_each(group, &engine->groups)
		if (is_of_watchpoint(*group))
			TRY(attach_in_scope(state, *group));
	if (state->refusals == sites)
		return error_input("the kernel refused every site:%s",
				   buffer_text(&state->examples));
	if (state->refusals)
		notify(engine->options->notices, "skipped %zu site%s that the kernel refused%s%s",
		       state->refusals, plural(state->refusals),
		       state->refusals > REFUSALS_SHOWN ? ", among them:" : ":",
		       buffer_text(&state->examples));
	vec_each(probe, &engine->compiled->probes)
		engine->kernel_counts[probe->site->event->index].sites +=
			is_main_probe(probe) && !state->refused[probe->site->index];
	return NULL;
}

struct bprobe_error *attach_groups(struct engine *engine)
{
	struct attaching state = {
		.engine = engine,
		.refused = NEW_ARRAY(&engine->arena, bool, engine->model->sites.count)};
	struct bprobe_error *error = attach_all(&state);

	show_progress(engine, "attaching", 0, 0);
	buffer_release(&state.examples);
	return error;
}

struct bprobe_error *attach_again(struct engine *engine, pid_t pid)
{
	struct attaching state = {
		.engine = engine,
		.refused = NEW_ARRAY(&engine->arena, bool, engine->model->sites.count)};
	struct bprobe_error *error = NULL;

	vec_each(probe, &engine->compiled->probes)
		state.refused[probe->site->index] |= is_stopped(engine, probe);
	/*
	 * A multi link can still fire for other threads. A single link is dead, and slow to close.
	 */
	vec_each(attachment, &engine->attachments)
		if (attachment->pid == pid && attachment->mechanism == MECHANISM_UPROBE_MULTI)
			close_descriptor(&attachment->fd);
	forget_calls(engine, pid);
	vec_each(group, &engine->groups)
		if (!error && is_user_site((*group)->probes.items[0]->site))
			error = attach_group(&state, *group, pid);
	show_progress(engine, "attaching", 0, 0);
	buffer_release(&state.examples);
	return error;
}
