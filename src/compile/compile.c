/* One site's recipe into its routines. The cheapest ways for a hit to end come first. */
#include "compile/emitter.h"

#include <sys/param.h>

#include "arch/flow.h"
#include "base/limits.h"
#include "bpf/abi/alu.h"
#include "ir/value.h"
#include "kernel/module_names.h"
#include "resolve/sites/builds.h"

#define RESERVED_ARGUMENTS 6

struct compiler {
	struct arena *arena;
	struct compiled *compiled;
	uint32_t max_string;
	struct table patterns, routines;
};

/* What a return needs from its entry. */
struct entry_needs {
	struct arena *arena;
	const struct compiled *compiled;
	struct layout layout;
	bool time;
};

static void gather_from_term(struct entry_needs *needs, const struct term *term);

static void gather_from_cell(struct entry_needs *needs, const struct cell *cell)
{
	const struct term *part =
		cell ? part_of_saved_register(needs->arena, needs->compiled, cell) : NULL;

	gather_from_term(needs, part);
	if (!cell || part || cell->time == CELL_AT_MARK)
		return;
	if (cell->time == CELL_NOW) {
		gather_from_term(needs, cell->term);
		gather_from_term(needs, cell->length);
		return;
	}
	vec_each(known, &needs->layout.cells)
		if (cell_equal(known, cell))
			return;
	vec_push(needs->arena, &needs->layout.cells, *cell);
}

static void gather_from_term(struct entry_needs *needs, const struct term *term)
{
	if (!term)
		return;
	needs->time |= term->kind == TERM_SAVED_TIME && term->number == SAVED_AT_ENTRY;
	gather_from_term(needs, term->left);
	gather_from_term(needs, term->right);
	gather_from_cell(needs, term->cell);
	gather_from_cell(needs, term->other);
}

/* Calls are under way when a filter changes, so their entries hold what it is likely to ask for. */
static void gather_reserve(const struct site *site, struct entry_needs *needs)
{
	for (size_t index = 0; index < RESERVED_ARGUMENTS; index++) {
		struct value word = convention_word(needs->arena, index);

		word = value_at_entry(needs->arena, &word);
		gather_from_term(needs, word.term);
	}
	needs->time = true;
	vec_each(term, &site->recipe.replaced_conditions)
		gather_from_term(needs, *term);
}

static void gather_needs(const struct recipe *recipe, const struct layout *layout,
			 struct entry_needs *needs)
{
	const term_vec *lists[] = {&recipe->conditions, &recipe->since_key, &recipe->mark_key,
				   &recipe->tally_values};

	for (size_t list = 0; list < COUNT_OF(lists); list++)
		vec_each(term, lists[list])
			gather_from_term(needs, *term);
	vec_each(cell, &layout->cells)
		gather_from_cell(needs, cell);
}

static void emit_tests(struct emitter *emitter, const term_vec *tests, enum opcode code)
{
	vec_each(test, tests) {
		emit_term(emitter, *test, 0);
		emit_op(emitter, (struct op){.code = code});
	}
}

/* In another build of its module, the site's offsets and types would give wrong values. */
static void emit_build_test(struct emitter *emitter, const struct site *site)
{
	if (!emitter->compiled->kernel || !build_needed_by(emitter->compiled->kernel, site))
		return;
	emit_op(emitter,
		(struct op){.code = OP_MODULE_SYMBOL, .operand = module_key(site->module)});
	emit_op(emitter, (struct op){.code = OP_FILTER});
}

static void emit_into_slots(struct emitter *emitter, const term_vec *terms)
{
	for (size_t slot = 0; slot < terms->count; slot++)
		if (terms->items[slot])
			emit_term(emitter, terms->items[slot], slot);
}

static bool can_fail(const struct term *term)
{
	return term->kind == TERM_LOAD || term->kind == TERM_UNAVAILABLE ||
	       term->kind == TERM_ADDRESS || term->cell ||
	       (term->kind == TERM_ALU && alu_divides(term->alu));
}

/* A key with a part that could not be read names no mark, so the hit is filtered. */
static void emit_mark_key(struct emitter *emitter, const term_vec *key)
{
	term_vec known = {0};

	vec_each(part, key)
		if (term_contains(*part, can_fail))
			vec_push(emitter->arena, &known,
				 term_alu_constant(emitter->arena, ALU_OR, *part, 1));
	emit_tests(emitter, &known, OP_FILTER);
	emit_into_slots(emitter, key);
}

static void emit_waypoint(struct emitter *emitter)
{
	const struct waypoint *waypoint = emitter->waypoint;
	const struct site *site = emitter->site;
	struct op op = {.code = OP_WAYPOINT,
			.waypoint = WAYPOINT_ENTRY,
			.waypoint_flags = site->in_goroutine * WAYPOINT_IN_GOROUTINE |
					  is_chained(site) * WAYPOINT_IS_CHAINED,
			.return_distance = site->moved.stack};

	if (waypoint) {
		op.waypoint = waypoint->kind;
		op.waypoint_flags |= waypoint->is_through_got * WAYPOINT_THROUGH_GOT;
		op.return_distance = waypoint->resume ? waypoint->resume - waypoint->address : 0;
	}
	if (waypoint && waypoint->is_taken) {
		emit_term(emitter, waypoint->is_taken, 0);
		emit_op(emitter, (struct op){.code = OP_SCOPE});
	}
	if (waypoint && waypoint->kind == WAYPOINT_OPEN_JUMP)
		emit_term(emitter, waypoint->stays ?: term_constant(emitter->arena, 0), STAYS_SLOT);
	emit_op(emitter, op);
}

/* The stack pointer tells recursive calls apart. A return has popped one word. */
static void emit_entry_key(struct emitter *emitter)
{
	struct arena *arena = emitter->arena;
	const struct term *frame = term_offset(arena, term_register(arena, REGISTER_SP),
					       emitter->is_for_entry ? WORD_SIZE : 0);

	if (has_waypoints(emitter->site)) {
		emit_waypoint(emitter);
		return;
	}
	emit_term(emitter, term_builtin(arena, BUILTIN_TASK), 0);
	emit_term(emitter, term_builtin(arena, BUILTIN_SITE), 1);
	emit_term(emitter, emitter->site->tracepoint ? term_builtin(arena, BUILTIN_CPU) : frame, 2);
}

static enum hook hook_of(const struct emitter *emitter)
{
	const struct site *site = emitter->site;

	if (site->kind == SITE_TRACEPOINT)
		return site->is_raw && !emitter->is_for_entry ? HOOK_RAW_TRACEPOINT
							      : HOOK_TRACEPOINT;
	if (emitter->has_ended)
		return emitter->waypoint->kind == WAYPOINT_RESUME ? HOOK_RESUME : HOOK_EXIT;
	if (site->is_return && !emitter->is_for_entry)
		return site->kind == SITE_USER ? HOOK_URETPROBE : HOOK_KRETPROBE;
	return site->kind == SITE_USER ? HOOK_UPROBE : HOOK_KPROBE;
}

static void set_capacity(struct emitter *emitter, const struct layout *layout)
{
	struct plan *plan = &emitter->routine.plan;
	uint32_t available = SCRATCH_SIZE_MAX - sizeof(struct machine) - PIECE_SLACK -
			     emitter->routine.tables.entry_size -
			     (emitter->mark ? emitter->mark->full_size : 0);

	if (emitter->compiled->is_pinned && !emitter->is_for_entry)
		emitter->passing_text = MAX(emitter->passing_text,
					    2 * roundup(emitter->compiled->tested_text_max, 8));
	plan->fixed_size = layout->fixed_size;
	plan->capacity = MIN(layout->full_size + emitter->held_text + emitter->passing_text,
			     available / 8 * 8);
}

static bool is_stepped(const struct emitter *emitter)
{
	const struct site *site = emitter->site;
	struct binary *binary = emitter->waypoint ? emitter->waypoint->binary : site->binary;
	uint64_t address =
		emitter->waypoint ? emitter->waypoint->address : site->address + site->moved.bytes;
	struct instruction instruction;

	return binary && emitter->routine.hook != HOOK_URETPROBE && !site->usdt &&
	       decode_instruction(binary_code(binary, address), address, &instruction) &&
	       !instruction.is_emulated;
}

/* Sites with the same routine share it, and so can share one frozen program. */
static FALLIBLE add_probe(struct compiler *compiler, struct emitter *emitter, struct site *site)
{
	struct routine *routine = &emitter->routine;
	AUTO_BUFFER struct buffer identity = {0};
	struct routine **known;

	if (emitter->is_too_deep)
		return error_input("an expression here is nested too deeply");
	routine->hook = hook_of(emitter);
	routine->plan.op_count = routine->ops.count;
	put_format(&identity, "%d %d %d %d %u %u", routine->hook, routine->plan.action,
		   routine->plan.any_task, routine->plan.needs_time, routine->plan.fixed_size,
		   routine->plan.capacity);
	put_bytes(&identity, &routine->tables, sizeof(routine->tables));
	vec_each(op, &routine->ops)
		put_bytes(&identity, op, sizeof(*op));
	known = (struct routine **)table_slot(compiler->arena, &compiler->routines, identity.bytes,
					      identity.length);
	if (!*known) {
		routine->index = compiler->compiled->routines.count;
		*known = *vec_push(compiler->arena, &compiler->compiled->routines,
				   arena_copy(compiler->arena, routine, sizeof(*routine)));
	}
	vec_push(compiler->arena, &compiler->compiled->probes,
		 {.site = site,
		  .routine = *known,
		  .is_for_entry = emitter->is_for_entry,
		  .route = (*known)->index,
		  .waypoint = emitter->waypoint,
		  .is_stepped = is_stepped(emitter)});
	return NULL;
}

static struct emitter start_routine(struct compiler *compiler, const struct site *site,
				    size_t entry_size)
{
	return (struct emitter){.arena = compiler->arena,
				.compiled = compiler->compiled,
				.patterns = &compiler->patterns,
				.site = site,
				.max_string = compiler->max_string,
				.routine = {.tables.entry_size = entry_size,
					    .plan.any_task = site->recipe.since != NULL}};
}

static FALLIBLE compile_entry(struct compiler *compiler, struct site *site,
			      const struct entry_needs *needs, size_t entry_size)
{
	struct emitter emitter = start_routine(compiler, site, entry_size);

	emitter.is_for_entry = true;
	emitter.routine.plan.action = site->return_method ? ACTION_SAVE_FOR_EXIT
				      : entry_size	  ? ACTION_SAVE_ENTRY
							  : ACTION_WATCH_ENTRY;
	/* In the kernel, the time also tells whether a miss came after the entry. */
	emitter.routine.plan.needs_time = needs->time || site->kind != SITE_USER;
	if (entry_size) {
		emit_cells(&emitter, &needs->layout, RECORD_SAVED);
		emit_entry_key(&emitter);
	}
	set_capacity(&emitter, &needs->layout);
	return add_probe(compiler, &emitter, site);
}

static const struct summary *kernel_summary(const struct site *site)
{
	const struct summary *summary = site->event->summary;

	return summary && !summary->is_gathered ? summary : NULL;
}

static enum record_kind record_kind_of(const struct site *site)
{
	return kernel_summary(site) ? RECORD_KEY : site->recipe.mark ? RECORD_SAVED : RECORD_EVENT;
}

static void emit_action(struct emitter *emitter, const struct site *site)
{
	const struct summary *summary = kernel_summary(site);
	struct routine *routine = &emitter->routine;

	routine->tables.summary = summary;
	routine->tables.placed = site->recipe.mark;
	routine->plan.action = summary		   ? ACTION_AGGREGATE
			       : site->recipe.mark ? ACTION_MARK
						   : ACTION_EMIT;
	routine->plan.needs_time |= !summary;
	emit_mark_key(emitter, &site->recipe.mark_key);
	if (!summary)
		return;
	emit_into_slots(emitter, &site->recipe.tally_values);
	memcpy(routine->plan.tallies, summary->tallies.items,
	       summary->tallies.count * sizeof(struct tally));
}

static struct op recall_op(const struct emitter *emitter, const struct entry_needs *needs)
{
	const struct waypoint *waypoint = emitter->waypoint;
	struct op op = {.code = OP_RECALL,
			.table = SAVED_AT_ENTRY,
			.without_entry = waypoint ? WITHOUT_ENTRY_IGNORED : WITHOUT_ENTRY_LOST};

	if (!waypoint || !waypoint->can_end_fork)
		return op;
	op.without_entry = WITHOUT_ENTRY_LOST_IN_CHILD;
	if (needs->time || needs->layout.cells.count)
		return op;
	op.without_entry = WITHOUT_ENTRY_PASSED_IN_CHILD;
	op.entry_distance =
		(int32_t)(waypoint->address - emitter->site->address - emitter->site->moved.bytes);
	return op;
}

static FALLIBLE compile_passage(struct compiler *compiler, struct site *site,
				const struct entry_needs *needs, size_t entry_size,
				const struct waypoint *waypoint)
{
	struct emitter emitter = start_routine(compiler, site, entry_size);

	emitter.is_for_entry = true;
	emitter.waypoint = waypoint;
	emitter.routine.plan.action = ACTION_FOLLOW;
	emit_waypoint(&emitter);
	set_capacity(&emitter, &needs->layout);
	return add_probe(compiler, &emitter, site);
}

static FALLIBLE compile_hit(struct compiler *compiler, struct site *site,
			    const struct entry_needs *needs, size_t entry_size,
			    const struct waypoint *waypoint)
{
	const struct layout *layout = layout_of(compiler->compiled, site);
	struct emitter emitter = start_routine(compiler, site, entry_size);
	const struct recipe *recipe = &site->recipe;

	emitter.entry = &needs->layout;
	emitter.waypoint = waypoint;
	/* A task can come into the scope during the call, as at an exec, so every entry is kept. */
	if (entry_size)
		emit_entry_key(&emitter);
	if (entry_size && (site->is_return || site->tracepoint))
		emit_op(&emitter, recall_op(&emitter, needs));
	emitter.has_ended = waypoint;
	emitter.is_blind = waypoint && waypoint->kind == WAYPOINT_OPEN_JUMP;
	emit_tests(&emitter, &recipe->scope, OP_SCOPE);
	emit_build_test(&emitter, site);
	if (recipe->since) {
		emitter.mark = layout_of(compiler->compiled, recipe->since->first_site);
		emitter.routine.tables.taken = recipe->since;
		emit_mark_key(&emitter, &recipe->since_key);
		emit_op(&emitter, (struct op){.code = OP_RECALL, .table = SAVED_BY_MARK});
	}
	emit_tests(&emitter, &recipe->conditions, OP_FILTER);
	emit_cells(&emitter, layout, record_kind_of(site));
	emit_action(&emitter, site);
	set_capacity(&emitter, layout);
	return add_probe(compiler, &emitter, site);
}

static FALLIBLE compile_site(struct compiler *compiler, struct site *site)
{
	struct entry_needs needs = {.arena = compiler->arena, .compiled = compiler->compiled};
	size_t entry_size = 0;

	if (compiler->compiled->is_pinned && site->is_return)
		gather_reserve(site, &needs);
	gather_needs(&site->recipe, layout_of(compiler->compiled, site), &needs);
	TRY(lay_out(compiler->arena, RECORD_SAVED, compiler->max_string, &needs.layout));
	if (needs.time || needs.layout.cells.count || has_waypoints(site))
		entry_size = roundup(needs.layout.full_size, 128);
	if (site->kind == SITE_USER ? site->is_return : entry_size)
		TRY(compile_entry(compiler, site, &needs, entry_size));
	vec_each(waypoint, &site->waypoints)
		TRY((ends_call(waypoint->kind) ? compile_hit : compile_passage)(
			compiler, site, &needs, entry_size, waypoint));
	return site->return_method ? NULL : compile_hit(compiler, site, &needs, entry_size, NULL);
}

static FALLIBLE lay_out_site(struct compiler *compiler, const struct site *site)
{
	struct layout *layout = &compiler->compiled->layouts[site->index];
	const struct mark *mark = site->recipe.mark;

	*layout = (struct layout){0};
	vec_each(field, &site->recipe.fields)
		vec_each(cell, &field->cells)
			vec_push(compiler->arena, &layout->cells, *cell);
	/* The reader finds the values for its tallies after the keys. */
	if (site->event->summary && !kernel_summary(site))
		vec_each(value, &site->recipe.tally_values)
			vec_push(compiler->arena, &layout->cells,
				 {.kind = CELL_NUMBER,
				  .term = *value ?: term_constant(compiler->arena, 0)});
	TRY(lay_out(compiler->arena, record_kind_of(site), compiler->max_string, layout));
	/* One table holds a mark, whichever site placed it. */
	if (mark) {
		layout->limits = layout_of(compiler->compiled, mark->first_site)->limits;
		layout->full_size = layout_of(compiler->compiled, mark->first_site)->full_size;
	}
	return NULL;
}

struct bprobe_error *compile_sites(struct arena *arena, const site_vec *sites, uint32_t max_string,
				   struct compiled *compiled)
{
	struct compiler compiler = {.arena = arena, .compiled = compiled, .max_string = max_string};

	compiled->tested_text_max = MAX(max_string, STRING_SIZE_DEFAULT);
	vec_each(site, sites) {
		const struct spec *spec = (*site)->spec;
		struct bprobe_error *error =
			lay_out_site(&compiler, *site) ?: compile_site(&compiler, *site);

		TRY(error_in_source(
			error_locate(error, (struct span){.start = 0, .end = strlen(spec->text)}),
			spec->text, spec->origin));
	}
	return NULL;
}

struct bprobe_error *compile_model(struct arena *arena, const struct model *model,
				   uint32_t max_string, struct compiled *compiled)
{
	compiled->layouts = NEW_ARRAY(arena, struct layout, model->sites.count);
	return compile_sites(arena, &model->sites, max_string, compiled);
}
