/* Decides which probes share a loaded program, and which driver it has. */
#include "engine/internal.h"

#include "kernel/tracefs.h"

/* A load costs about as much as a hundred thousand hits save by being frozen. */
#define FROZEN_ROUTINES_MAX 3
/* The kernel counts skipped hits by program, so a few kernel events get one each. */
#define SEPARATE_EVENTS_MAX 8
/* Each single link takes a descriptor, and a tenth of a second to remove. */
#define SINGLE_LINKS_MAX 16

struct sharing {
	uint64_t hook;
	struct tables tables;
	const void *owner;
	uint64_t repeat; /* a tracepoint takes each program only once */
};

static uint64_t earlier_at_tracepoint(const struct engine *engine, const struct probe *probe)
{
	uint64_t count = 0;

	for (const struct probe *other = engine->compiled->probes.items; other < probe; other++)
		count += other->routine->hook == HOOK_TRACEPOINT &&
			 other->site->tracepoint->id == probe->site->tracepoint->id;
	return count;
}

static struct sharing sharing_of(const struct engine *engine, const struct probe *probe)
{
	struct sharing sharing = {.hook = probe->routine->hook, .tables = probe->routine->tables};

	if (sharing.hook == HOOK_TRACEPOINT)
		sharing.repeat = earlier_at_tracepoint(engine, probe);
	if (sharing.hook == HOOK_RAW_TRACEPOINT)
		sharing.owner = probe->site;
	else if (!is_user_hook(sharing.hook) && engine->model->events.count <= SEPARATE_EVENTS_MAX)
		sharing.owner = probe->site->event;
	return sharing;
}

static void add_to_unit(struct arena *arena, struct unit *unit, const struct probe *probe,
			struct table *members)
{
	const void *key[] = {unit, probe->routine};
	void **known = table_slot(arena, members, (const void *)key, sizeof(key));

	if (!*known)
		vec_push(arena, &unit->routines, probe->routine);
	*known = unit;
	vec_push(arena, &unit->probes, probe);
}

static bool needs_multi(const struct engine *engine, const struct unit *group)
{
	bool in_user_space = is_user_hook(group->routines.items[0]->hook);

	return engine->options->via & (in_user_space ? VIA_UPROBE_MULTI : VIA_KPROBE_MULTI) ||
	       allows_only_multi_links(in_user_space);
}

/* A multi link leaves its breakpoints in forked children, so a scope avoids it while it can. */
static bool wants_multi(const struct engine *engine, const struct unit *group)
{
	enum hook hook = group->routines.items[0]->hook;
	size_t most = is_user_hook(hook) && !engine->options->targets.count ? 0 : SINGLE_LINKS_MAX;
	size_t count = is_user_hook(hook) ? engine->compiled->probes.count : group->probes.count;
	unsigned via = engine->options->via;

	if (via & (is_user_hook(hook) ? VIA_UPROBE : VIA_KPROBE) ||
	    (is_user_hook(hook) && engine->options->follows))
		return false;
	if (needs_multi(engine, group))
		most = 0;
	/* A task that is preempted in a kprobe_multi program shuts all others on its CPU out of
	 * any. */
	else if (!is_user_hook(hook) && count > most && kernel_is_preemptible())
		return false;
	return !is_tracepoint_hook(hook) && count > most && has_multi_links(is_user_hook(hook));
}

static void split_group(struct engine *engine, const struct unit *group)
{
	enum driver driver = engine->set ? DRIVER_TABLE : engine->options->driver;
	bool freezes = driver == DRIVER_FROZEN ||
		       (driver == DRIVER_CHOSEN && group->routines.count <= FROZEN_ROUTINES_MAX);
	bool is_multi = wants_multi(engine, group);
	struct table units = {0}, members = {0};

	vec_each(probe, &group->probes) {
		const struct routine *routine = (*probe)->routine;
		size_t key = freezes && routine->ops.count <= FROZEN_OP_COUNT ? routine->index
									      : SIZE_MAX;
		struct unit **unit =
			(struct unit **)table_slot(&engine->arena, &units, &key, sizeof(key));

		if (!*unit)
			*unit = *vec_push(&engine->arena, &engine->units,
					  NEW(&engine->arena, struct unit,
					      .is_frozen = key != SIZE_MAX,
					      .needs_multi = needs_multi(engine, group),
					      .wants_multi = is_multi));
		add_to_unit(&engine->arena, *unit, *probe, &members);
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

void form_units(struct engine *engine)
{
	struct table by_sharing = {0}, members = {0};
	VEC(struct unit *) groups = {0};

	for (enum turn turn = 0; turn < TURN_COUNT; turn++) {
		by_sharing = (struct table){0};
		vec_each(probe, &engine->compiled->probes) {
			struct sharing sharing = sharing_of(engine, probe);
			struct unit **group;

			if (turn_of(probe) != turn || probe->site->fits_trampoline)
				continue;
			group = (struct unit **)table_slot(&engine->arena, &by_sharing, &sharing,
							   sizeof(sharing));
			if (!*group)
				*group = *vec_push(&engine->arena, &groups,
						   NEW_ARRAY(&engine->arena, struct unit, 1));
			add_to_unit(&engine->arena, *group, probe, &members);
		}
	}
	vec_each(group, &groups)
		split_group(engine, *group);
}
