/* Writes a description's plans into a bank. Plans and patterns alternate; operations are in halves.
 */
#include "pinned/set.h"

#include <bpf/bpf.h>
#include <errno.h>

/* Arrays cannot grow, so they start with this much to spare. */
#define SPARE_EVENTS 1024
#define SPARE_PROBES 2048
#define SPARE_OPS 32768
#define SPARE_PATTERNS 32

struct batch {
	struct buffer keys, values;
};

struct bank {
	struct arena arena;
	unsigned number;
	uint32_t next_op;
	struct table known_patterns;
	struct batch plans, ops, patterns;
};

struct room room_for_growth(const struct engine *engine)
{
	const struct compiled *compiled = engine->compiled;
	size_t ops = SPARE_OPS;

	vec_each(probe, &compiled->probes)
		ops += 2 * probe->routine->ops.count;
	return (struct room){.events = engine->model->events.count + SPARE_EVENTS,
			     .plans = BANK_COUNT * (compiled->probes.count + SPARE_PROBES),
			     .ops = BANK_COUNT * ops,
			     .patterns = BANK_COUNT * (compiled->patterns.count + SPARE_PATTERNS)};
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

static uint32_t place_pattern(struct bank *bank, const char *glob)
{
	uint32_t **known = (uint32_t **)table_name_slot(&bank->arena, &bank->known_patterns, glob);

	if (!*known) {
		struct pattern *pattern = NEW_ARRAY(&bank->arena, struct pattern, 1);

		*known = NEW(&bank->arena, uint32_t,
			     BANK_COUNT * count_of(&bank->patterns) + bank->number);
		compile_pattern(glob, pattern);
		add_to_batch(&bank->patterns, **known, pattern, sizeof(*pattern));
	}
	return **known;
}

/* While it is off, a return still takes its entry out of the table. */
static uint32_t ops_while_off(const struct pinned_probe *probe)
{
	vec_each(op, &probe->ops)
		if (op->code == OP_RECALL && op->table == SAVED_AT_ENTRY)
			return op - probe->ops.items + 1;
	return probe->is_for_entry ? probe->ops.count : 0;
}

static void place_probe(struct bank *bank, const struct pinned_probe *probe, bool is_off)
{
	struct plan plan = probe->plan;

	plan.first_op = bank->next_op;
	plan.op_count = is_off ? ops_while_off(probe) : probe->ops.count;
	plan.is_off = is_off;
	add_to_batch(&bank->plans, BANK_COUNT * count_of(&bank->plans) + bank->number, &plan,
		     sizeof(plan));
	vec_each(each, &probe->ops) {
		struct op op = *each;

		if (op.code == OP_MATCH)
			op.operand = place_pattern(bank, probe->globs.items[op.operand]);
		add_to_batch(&bank->ops, bank->next_op++, &op, sizeof(op));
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

static void release_bank(struct bank *bank)
{
	struct batch *batches[] = {&bank->plans, &bank->ops, &bank->patterns};

	for (size_t index = 0; index < COUNT_OF(batches); index++) {
		buffer_release(&batches[index]->keys);
		buffer_release(&batches[index]->values);
	}
	arena_release(&bank->arena);
}

struct bprobe_error *fill_bank(const struct engine *engine, unsigned number, size_t first_off)
{
	const struct description *description = engine->set->description;
	const struct room *room = &engine->room;
	GUARD(release_bank)
	struct bank bank = {.number = number, .next_op = number * room->ops / BANK_COUNT};

	vec_each(probe, &description->probes) {
		const struct event *event = event_of_probe(description, probe);

		place_probe(&bank, probe,
			    event->is_disabled || event->is_detached ||
				    count_of(&bank.plans) >= first_off);
	}
	TRY(check_room(engine->model->events.count, room->events, "events"));
	TRY(check_room(count_of(&bank.plans), room->plans / BANK_COUNT, "probes"));
	TRY(check_room(count_of(&bank.ops), room->ops / BANK_COUNT, "operations"));
	TRY(check_room(count_of(&bank.patterns), room->patterns / BANK_COUNT,
		       "strings to compare with"));
	TRY(write_batch(engine->maps.patterns, &bank.patterns));
	TRY(write_batch(engine->maps.ops, &bank.ops));
	return write_batch(engine->maps.plans, &bank.plans);
}
