/*
 * Writes a manifest's plans into a generation. The two generations alternate in the arrays of plans
 * and patterns, and each has a half of the instructions.
 */
#include "pinned/set.h"

#include <bpf/bpf.h>
#include <errno.h>

/* BPF arrays cannot grow, so they start with this much to spare. */
#define SPARE_EVENTS 1024
#define SPARE_PROBES 2048
#define SPARE_INSNS 32768
#define SPARE_PATTERNS 32

struct batch {
	struct buffer keys, values;
};

struct generation {
	struct arena arena;
	unsigned number;
	uint32_t next_insn;
	struct table known_patterns;
	struct batch plans, insns, patterns;
};

struct room room_for_growth(const struct engine *engine)
{
	const struct compiled *compiled = engine->compiled;
	size_t insns = SPARE_INSNS;

	vec_each(probe, &compiled->probes)
		insns += 2 * probe->routine->insns.count;
	return (struct room){.events = engine->model->events.count + SPARE_EVENTS,
			     .plans = GENERATION_COUNT * (compiled->probes.count + SPARE_PROBES),
			     .insns = GENERATION_COUNT * insns,
			     .patterns = GENERATION_COUNT *
					 (compiled->patterns.count + SPARE_PATTERNS)};
}

static uint32_t count_of(const struct batch *batch)
{
	return batch->keys.length / sizeof(uint32_t);
}

static void add_to_batch(struct batch *batch, uint32_t key, const void *value, size_t size)
{
	put_bytes(&batch->keys, &key, sizeof(key));
	put_bytes(&batch->values, value, size);
}

static uint32_t place_pattern(struct generation *generation, const char *glob)
{
	uint32_t **known =
		(uint32_t **)table_name_slot(&generation->arena, &generation->known_patterns, glob);

	if (!*known) {
		struct pattern *pattern = NEW_ARRAY(&generation->arena, struct pattern, 1);

		*known = NEW(&generation->arena, uint32_t,
			     GENERATION_COUNT * count_of(&generation->patterns) +
				     generation->number);
		compile_pattern(glob, pattern);
		add_to_batch(&generation->patterns, **known, pattern, sizeof(*pattern));
	}
	return **known;
}

/* While a probe is off, a return still takes its entry out of the map. */
static uint32_t insns_while_off(const struct pinned_probe *probe)
{
	vec_each(insn, &probe->insns)
		if (insn->code == OP_RECALL && insn->saved == SAVED_AT_ENTRY)
			return insn - probe->insns.items + 1;
	return probe->is_for_entry ? probe->insns.count : 0;
}

static void place_probe(struct generation *generation, const struct pinned_probe *probe,
			bool is_off)
{
	struct plan plan = probe->plan;

	plan.first_insn = generation->next_insn;
	plan.insn_count = is_off ? insns_while_off(probe) : probe->insns.count;
	plan.is_off = is_off;
	add_to_batch(&generation->plans,
		     GENERATION_COUNT * count_of(&generation->plans) + generation->number, &plan,
		     sizeof(plan));
	vec_each(each, &probe->insns) {
		struct insn insn = *each;

		if (insn.code == OP_MATCH)
			insn.operand = place_pattern(generation, probe->globs.items[insn.operand]);
		add_to_batch(&generation->insns, generation->next_insn++, &insn, sizeof(insn));
	}
}

static FALLIBLE check_room(size_t needed, size_t room, const char *what)
{
	if (needed <= room)
		return NULL;
	return error_hint(error_system(0, "the set has room for %zu %s, and this would take %zu",
				       room, what, needed),
			  "pin another set");
}

static FALLIBLE write_batch(int map, const struct batch *batch)
{
	uint32_t count = count_of(batch);

	if (count &&
	    bpf_map_update_batch(map, batch->keys.bytes, batch->values.bytes, &count, NULL))
		return error_system(errno, "cannot store the plans");
	return NULL;
}

static void release_generation(struct generation *generation)
{
	struct batch *batches[] = {&generation->plans, &generation->insns, &generation->patterns};

	for (size_t index = 0; index < COUNT_OF(batches); index++) {
		buffer_release(&batches[index]->keys);
		buffer_release(&batches[index]->values);
	}
	arena_release(&generation->arena);
}

struct bprobe_error *fill_generation(const struct engine *engine, unsigned number, size_t first_off)
{
	const struct manifest *manifest = set_of(engine)->manifest;
	const struct room *room = &engine->room;
	GUARD(release_generation)
	struct generation generation = {.number = number,
					.next_insn = number * room->insns / GENERATION_COUNT};

	vec_each(probe, &manifest->probes) {
		const struct event *event = event_of_probe(manifest, probe);

		place_probe(&generation, probe,
			    event->is_disabled || event->is_detached ||
				    count_of(&generation.plans) >= first_off);
	}
	TRY(check_room(engine->model->events.count, room->events, "events"));
	TRY(check_room(count_of(&generation.plans), room->plans / GENERATION_COUNT, "probes"));
	TRY(check_room(count_of(&generation.insns), room->insns / GENERATION_COUNT, "operations"));
	TRY(check_room(count_of(&generation.patterns), room->patterns / GENERATION_COUNT,
		       "strings to compare with"));
	TRY(write_batch(engine->maps.patterns, &generation.patterns));
	TRY(write_batch(engine->maps.insns, &generation.insns));
	return write_batch(engine->maps.plans, &generation.plans);
}
