#include "engine/load/groups.h"

#include "engine/state.h"

/* A program load costs about what specialising saves in a hundred thousand hits. */
#define SPECIALISED_ROUTINES_MAX 3
/* The kernel counts skipped hits by program, so a few kernel events get one each. */
#define SEPARATE_EVENTS_MAX 8
/* Each single link takes a descriptor, and a tenth of a second to remove. */
#define SINGLE_LINKS_MAX 16

struct sharing {
	uint64_t hook;
	struct plan_maps plan_maps;
	const void *owner;
	uint64_t repeat; /* a tracepoint takes each program only once */
};

static uint64_t earlier_at_tracepoint(const struct engine *engine, const struct probe *probe)
{
	uint64_t count = 0;

	for (const struct probe *other = engine->compiled->probes.items; other < probe; other++)
		count += other->routine->hook == HOOK_TRACEPOINT &&
			 other->site->target.tracepoint->id == probe->site->target.tracepoint->id;
	return count;
}

static struct sharing sharing_of(const struct engine *engine, const struct probe *probe)
{
	struct sharing sharing = {.hook = probe->routine->hook,
				  .plan_maps = probe->routine->plan_maps};

	if (sharing.hook == HOOK_TRACEPOINT)
		sharing.repeat = earlier_at_tracepoint(engine, probe);
	if (sharing.hook == HOOK_RAW_TRACEPOINT || is_sampled(probe->site))
		sharing.owner = probe->site;
	else if (!is_user_hook(sharing.hook) && engine->model->events.count <= SEPARATE_EVENTS_MAX)
		sharing.owner = probe->site->event;
	return sharing;
}

static void add_to_group(struct arena *arena, struct load_group *group, const struct probe *probe,
			 struct table *members)
{
	const void *key[] = {group, probe->routine};
	void **known = table_slot(arena, members, (const void *)key, sizeof(key));

	if (!*known)
		vec_push(arena, &group->routines, probe->routine);
	*known = group;
	vec_push(arena, &group->probes, probe);
}

static bool needs_multi(const struct engine *engine, const struct load_group *batch)
{
	bool in_user_space = is_user_hook(batch->routines.items[0]->hook);

	if (is_sampling_hook(batch->routines.items[0]->hook))
		return false;
	return engine->options->via & (in_user_space ? VIA_UPROBE_MULTI : VIA_KPROBE_MULTI) ||
	       allows_only_multi_links(engine->options->features, in_user_space);
}

/* A multi link leaves its breakpoints in forked children, so a scope avoids it while it can. */
static bool wants_multi(const struct engine *engine, const struct load_group *batch)
{
	enum hook hook = batch->routines.items[0]->hook;
	size_t most = is_user_hook(hook) && !engine->options->targets.count ? 0 : SINGLE_LINKS_MAX;
	size_t count = is_user_hook(hook) ? engine->compiled->probes.count : batch->probes.count;
	unsigned via = engine->options->via;

	if (is_sampling_hook(hook) || via & (is_user_hook(hook) ? VIA_UPROBE : VIA_KPROBE) ||
	    (is_user_hook(hook) && engine->options->follows))
		return false;
	if (needs_multi(engine, batch))
		most = 0;
	/*
	 * A task that is preempted in a kprobe_multi program blocks all such programs on its CPU.
	 */
	else if (!is_user_hook(hook) && count > most &&
		 preempts_in_kernel(engine->options->features))
		return false;
	return !is_tracepoint_hook(hook) && count > most &&
	       has_multi_links(engine->options->features, is_user_hook(hook));
}

/* The verifier follows a specialised plan to its end, which a loop would not let it. */
static bool can_be_specialised(const struct routine *routine)
{
	vec_each(insn, &routine->insns)
		if (insn->code == OP_JUMP)
			return false;
	return routine->insns.count <= SPECIALISED_INSN_COUNT;
}

static void split_batch(struct engine *engine, const struct load_group *batch)
{
	enum driver driver =
		engine->mode.replaces_plans ? DRIVER_INTERPRETED : engine->options->driver;
	bool freezes =
		driver == DRIVER_SPECIALISED ||
		(driver == DRIVER_CHOSEN && batch->routines.count <= SPECIALISED_ROUTINES_MAX);
	bool is_multi = wants_multi(engine, batch);
	struct table groups = {0}, members = {0};

	vec_each(probe, &batch->probes) {
		const struct routine *routine = (*probe)->routine;
		size_t key = freezes && can_be_specialised(routine) ? routine->index : SIZE_MAX;
		struct load_group **group = (struct load_group **)table_slot(
			&engine->arena, &groups, &key, sizeof(key));

		if (!*group)
			*group = *vec_push(&engine->arena, &engine->groups,
					   NEW(&engine->arena, struct load_group,
					       .is_specialised = key != SIZE_MAX,
					       .needs_multi = needs_multi(engine, batch),
					       .wants_multi = is_multi));
		add_to_group(&engine->arena, *group, *probe, &members);
	}
}

/*
 * The order of attaching. Of the probes on one instruction, the last to be attached runs first, and
 * a call has to meet them in its own order. No probe of `ret` acts before its entry is there. The
 * entries of other returns come before those, so that none is without its own.
 */
enum turn {
	TURN_RETURNS,
	TURN_RESUMES,
	TURN_JUMPS,
	TURN_CALLS,
	TURN_ENTRIES,
	TURN_OTHERS,
	TURN_COUNT
};

static enum turn turn_of(const struct probe *probe)
{
	static const enum turn turns[] = {
		[WAYPOINT_RETURN] = TURN_RETURNS, [WAYPOINT_OPEN_JUMP] = TURN_RETURNS,
		[WAYPOINT_RESUME] = TURN_RESUMES, [WAYPOINT_JUMP] = TURN_JUMPS,
		[WAYPOINT_LOOP] = TURN_JUMPS,	  [WAYPOINT_BYPASS] = TURN_JUMPS,
		[WAYPOINT_ARRIVAL] = TURN_CALLS,  [WAYPOINT_CALL] = TURN_CALLS};

	if (probe->waypoint)
		return turns[probe->waypoint->kind];
	return probe->is_for_entry ? TURN_ENTRIES : TURN_OTHERS;
}

void form_groups(struct engine *engine)
{
	struct table by_sharing = {0}, members = {0};
	VEC(struct load_group *) batches = {0};

	for (enum turn turn = 0; turn < TURN_COUNT; turn++) {
		by_sharing = (struct table){0};
		vec_each(probe, &engine->compiled->probes) {
			struct sharing sharing = sharing_of(engine, probe);
			struct load_group **batch;

			if (turn_of(probe) != turn || probe->site->placement.fits_trampoline)
				continue;
			batch = (struct load_group **)table_slot(&engine->arena, &by_sharing,
								 &sharing, sizeof(sharing));
			if (!*batch)
				*batch = *vec_push(&engine->arena, &batches,
						   NEW_ARRAY(&engine->arena, struct load_group, 1));
			add_to_group(&engine->arena, *batch, probe, &members);
		}
	}
	vec_each(batch, &batches)
		split_batch(engine, *batch);
}
