/* Compiles a site's probe IR into routines. The cheapest ways for a hit to end come first. */
#include <sys/param.h>

#include "arch/flow.h"
#include "base/limits.h"
#include "bpf/abi/alu.h"
#include "bpf/abi/state.h"
#include "compile/emitter.h"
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

static void gather_from_expr(struct entry_needs *needs, const struct expr *expr);

static void gather_from_fetch(struct entry_needs *needs, const struct fetch *fetch)
{
	const struct expr *part =
		fetch ? part_of_saved_register(needs->arena, needs->compiled, fetch) : NULL;

	gather_from_expr(needs, part);
	if (!fetch || part || fetch->time == FETCH_AT_MARK)
		return;
	if (fetch->time == FETCH_NOW) {
		gather_from_expr(needs, fetch->expr);
		gather_from_expr(needs, fetch->length);
		return;
	}
	vec_each(known, &needs->layout.fetches)
		if (fetch_equal(known, fetch))
			return;
	vec_push(needs->arena, &needs->layout.fetches, *fetch);
}

static void gather_from_expr(struct entry_needs *needs, const struct expr *expr)
{
	if (!expr)
		return;
	needs->time |= expr->kind == EXPR_SAVED_TIME && expr->number == SAVED_AT_ENTRY;
	gather_from_expr(needs, expr->left);
	gather_from_expr(needs, expr->right);
	gather_from_fetch(needs, expr->fetch);
	gather_from_fetch(needs, expr->other);
}

/*
 * A pinned set's filter can change while calls are under way, so entries save in advance what a new
 * filter is likely to ask for.
 */
static void gather_reserve(const struct site *site, struct entry_needs *needs)
{
	for (size_t index = 0; index < RESERVED_ARGUMENTS; index++) {
		struct value word = convention_word(needs->arena, index);

		word = value_at_entry(needs->arena, &word);
		gather_from_expr(needs, word.expr);
	}
	needs->time = true;
	vec_each(expr, &site->ir.replaced_conditions)
		gather_from_expr(needs, *expr);
}

static void gather_needs(const struct site *site, struct entry_needs *needs)
{
	expr_vec exprs = exprs_of(needs->arena, &site->ir);

	vec_each(expr, &exprs)
		gather_from_expr(needs, *expr);
	each_field(field, &site->ir)
		vec_each(fetch, &field->fetches)
			gather_from_fetch(needs, fetch);
}

/* Filters hits in another build of the module, where the site's offsets and types are wrong. */
static void emit_build_test(struct emitter *emitter, const struct site *site)
{
	if (!emitter->compiled->kernel || !build_needed_by(emitter->compiled->kernel, site))
		return;
	emit_insn(emitter, (struct insn){.code = OP_MODULE_SYMBOL,
					 .operand = module_key(site->target.module)});
	emit_insn(emitter, (struct insn){.code = OP_FILTER});
}

static void emit_waypoint(struct emitter *emitter)
{
	const struct waypoint *waypoint = emitter->waypoint;
	const struct site *site = emitter->site;
	struct insn insn = {.code = OP_WAYPOINT,
			    .waypoint = WAYPOINT_ENTRY,
			    .waypoint_flags = site->placement.in_goroutine * WAYPOINT_IN_GOROUTINE |
					      is_chained(site) * WAYPOINT_IS_CHAINED,
			    .return_distance = site->placement.moved.stack};

	if (waypoint) {
		insn.waypoint = waypoint->kind;
		insn.waypoint_flags |= waypoint->is_through_got * WAYPOINT_THROUGH_GOT;
		insn.return_distance = waypoint->resume ? waypoint->resume - waypoint->address
							: released_after(waypoint);
	}
	if (waypoint && waypoint->is_taken) {
		emit_expr(emitter, waypoint->is_taken, 0);
		emit_insn(emitter, (struct insn){.code = OP_SCOPE});
	}
	if (waypoint && waypoint->kind == WAYPOINT_OPEN_JUMP)
		emit_expr(emitter, waypoint->stays ?: expr_constant(emitter->arena, 0), STAYS_VREG);
	emit_insn(emitter, insn);
}

/* The stack pointer tells recursive calls apart. A return has popped its address. */
static void emit_entry_key(struct emitter *emitter)
{
	struct arena *arena = emitter->arena;
	const struct expr *frame = expr_offset(arena, expr_register(arena, REGISTER_SP),
					       emitter->is_for_entry ? RETURN_ADDRESS_SIZE : 0);

	if (has_waypoints(emitter->site)) {
		emit_waypoint(emitter);
		return;
	}
	emit_expr(emitter, expr_builtin(arena, BUILTIN_TASK), 0);
	emit_expr(emitter, expr_builtin(arena, BUILTIN_SITE), 1);
	emit_expr(emitter, is_instruction(emitter->site) ? frame : expr_builtin(arena, BUILTIN_CPU),
		  2);
}

static enum hook hook_of(const struct emitter *emitter)
{
	const struct site *site = emitter->site;

	if (site->placement.is_raw && !emitter->is_for_entry)
		return HOOK_RAW_TRACEPOINT;
	if (emitter->has_ended)
		return emitter->waypoint->kind == WAYPOINT_RESUME ? HOOK_RESUME : HOOK_EXIT;
	if (site->is_return && !emitter->is_for_entry)
		return site_traits(site->kind)->return_hook;
	return site_traits(site->kind)->hook;
}

static void set_capacity(struct emitter *emitter)
{
	const struct plan_maps *maps = &emitter->routine.plan_maps;
	uint32_t available =
		SCRATCH_SIZE_MAX - sizeof(struct vm_state) - PIECE_SLACK - maps->entry_size;
	bool unwinds = false;

	for (size_t slot = 0; slot < MARK_SLOT_COUNT && maps->read[slot]; slot++)
		available -= layout_of_mark(emitter->compiled, maps->read[slot])->full_size;
	vec_each(insn, &emitter->routine.insns)
		unwinds |= insn->code == OP_UNWIND;
	available -= unwinds ? sizeof(struct unwinder) : 0;
	if (emitter->compiled->mode.replaces_plans && !emitter->is_for_entry)
		emitter->passing_text = MAX(emitter->passing_text,
					    2 * roundup(emitter->compiled->tested_text_max, 8));
	emitter->routine.plan.capacity =
		MIN(emitter->record_size + emitter->passing_text, available / 8 * 8);
}

static void set_entry_capacity(struct emitter *emitter, const struct layout *layout)
{
	emitter->routine.plan.fixed_size = layout->fixed_size;
	emitter->record_size = layout->full_size;
	set_capacity(emitter);
}

static bool is_stepped(const struct emitter *emitter)
{
	const struct site *site = emitter->site;
	struct binary *binary = emitter->waypoint ? emitter->waypoint->binary : site->target.binary;
	uint64_t address = emitter->waypoint ? emitter->waypoint->address
					     : site->target.address + site->placement.moved.bytes;
	struct instruction instruction;

	/* The waypoints that stand in for a pinned set's have no file. */
	return is_user_site(site) && binary && emitter->routine.hook != HOOK_URETPROBE &&
	       !site->target.usdt &&
	       decode_instruction(binary_code(binary, address), address, &instruction) &&
	       !instruction.is_emulated;
}

/* Sites with the same routine share it, and so can share one specialised program. */
static FALLIBLE add_probe(struct compiler *compiler, struct emitter *emitter, struct site *site)
{
	struct routine *routine = &emitter->routine;
	AUTO_BUFFER struct buffer identity = {0};
	struct routine **known;

	if (emitter->is_too_deep)
		return error_input("an expression here is nested too deeply");
	routine->hook = hook_of(emitter);
	routine->plan.insn_count = routine->insns.count;
	put_format(&identity, "%d %d %d %d %u %u", routine->hook, routine->plan.action,
		   routine->plan.any_task, routine->plan.needs_time, routine->plan.fixed_size,
		   routine->plan.capacity);
	put_bytes(&identity, &routine->plan_maps, sizeof(routine->plan_maps));
	vec_each(insn, &routine->insns)
		put_bytes(&identity, insn, sizeof(*insn));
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
				.routine = {.plan_maps.entry_size = entry_size,
					    .plan.any_task = first_since(&site->ir) != NULL}};
}

static FALLIBLE compile_entry(struct compiler *compiler, struct site *site,
			      const struct entry_needs *needs, size_t entry_size)
{
	struct emitter emitter = start_routine(compiler, site, entry_size);

	emitter.is_for_entry = true;
	emitter.routine.plan.action = site->placement.return_method ? ACTION_SAVE_FOR_EXIT
				      : entry_size		    ? ACTION_SAVE_ENTRY
								    : ACTION_WATCH_ENTRY;
	/* In the kernel, the time also tells whether a miss came after the entry. */
	emitter.routine.plan.needs_time = needs->time || !is_user_site(site);
	if (entry_size) {
		emit_fetches(&emitter, &needs->layout, RECORD_SAVED);
		emit_entry_key(&emitter);
	}
	set_entry_capacity(&emitter, &needs->layout);
	return add_probe(compiler, &emitter, site);
}

static struct insn recall_insn(const struct emitter *emitter, const struct entry_needs *needs)
{
	const struct waypoint *waypoint = emitter->waypoint;
	struct insn insn = {.code = OP_RECALL,
			    .saved = SAVED_AT_ENTRY,
			    .without_entry = waypoint ? WITHOUT_ENTRY_IGNORED : WITHOUT_ENTRY_LOST};

	if (!waypoint || !waypoint->can_end_fork)
		return insn;
	insn.without_entry = WITHOUT_ENTRY_LOST_IN_CHILD;
	if (needs->time || needs->layout.fetches.count)
		return insn;
	insn.without_entry = WITHOUT_ENTRY_PASSED_IN_CHILD;
	insn.entry_distance = (int32_t)(waypoint->address - emitter->site->target.address -
					emitter->site->placement.moved.bytes);
	return insn;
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
	set_entry_capacity(&emitter, &needs->layout);
	return add_probe(compiler, &emitter, site);
}

static FALLIBLE compile_hit(struct compiler *compiler, struct site *site,
			    const struct entry_needs *needs, size_t entry_size,
			    const struct waypoint *waypoint)
{
	struct emitter emitter = start_routine(compiler, site, entry_size);

	emitter.entry = &needs->layout;
	emitter.waypoint = waypoint;
	/* A task can come into the scope during the call, as at an exec, so every entry is kept. */
	if (entry_size)
		emit_entry_key(&emitter);
	if (entry_size && (site->is_return || site->placement.is_raw))
		emit_insn(&emitter, recall_insn(&emitter, needs));
	emitter.has_ended = waypoint;
	emitter.is_blind = waypoint && waypoint->kind == WAYPOINT_OPEN_JUMP;
	emit_tests(&emitter, &site->ir.scope, OP_SCOPE);
	emit_build_test(&emitter, site);
	emit_clauses(&emitter);
	emit_actions(&emitter);
	set_capacity(&emitter);
	return add_probe(compiler, &emitter, site);
}

static FALLIBLE compile_site(struct compiler *compiler, struct site *site)
{
	struct entry_needs needs = {.arena = compiler->arena, .compiled = compiler->compiled};
	size_t entry_size = 0;

	if (compiler->compiled->mode.replaces_plans && site->is_return)
		gather_reserve(site, &needs);
	gather_needs(site, &needs);
	TRY(lay_out(compiler->arena, RECORD_SAVED, compiler->max_string, &needs.layout));
	if (needs.time || needs.layout.fetches.count || has_waypoints(site))
		entry_size = roundup(needs.layout.full_size, 128);
	if (is_user_site(site) ? site->is_return : entry_size)
		TRY(compile_entry(compiler, site, &needs, entry_size));
	vec_each(waypoint, &site->placement.waypoints)
		TRY((ends_call(waypoint->kind) ? compile_hit : compile_passage)(
			compiler, site, &needs, entry_size, waypoint));
	return site->placement.return_method
		       ? NULL
		       : compile_hit(compiler, site, &needs, entry_size, NULL);
}

static FALLIBLE lay_out_action(struct compiler *compiler, const struct action_ir *action,
			       struct layout *layout)
{
	vec_each(field, &action->fields)
		vec_each(fetch, &field->fetches)
			vec_push(compiler->arena, &layout->fetches, *fetch);
	TRY(lay_out(compiler->arena, record_kind_of(action), compiler->max_string, layout));
	/* One map holds a mark, whichever site placed it. */
	if (places_mark(action->verb)) {
		layout->limits = layout_of_mark(compiler->compiled, action->mark)->limits;
		layout->full_size = layout_of_mark(compiler->compiled, action->mark)->full_size;
	}
	return NULL;
}

static FALLIBLE lay_out_site(struct compiler *compiler, const struct site *site)
{
	struct layout *layouts = compiler->compiled->layouts[site->index] =
		NEW_ARRAY(compiler->arena, struct layout, site->ir.actions.count);

	vec_each(action, &site->ir.actions)
		TRY(lay_out_action(compiler, action, &layouts[action->index]));
	return NULL;
}

static FALLIBLE in_spec_of(const struct site *site, struct bprobe_error *error)
{
	const struct spec *spec = site->spec;

	return error_in_source(
		error_locate(error, (struct span){.start = 0, .end = strlen(spec->text)}),
		spec->text, spec->origin);
}

struct bprobe_error *compile_sites(struct arena *arena, const site_vec *sites, uint32_t max_string,
				   struct compiled *compiled)
{
	struct compiler compiler = {.arena = arena, .compiled = compiled, .max_string = max_string};

	compiled->tested_text_max = MAX(max_string, STRING_SIZE_DEFAULT);
	/* A site can read a mark that a later one places. */
	vec_each(site, sites)
		TRY(in_spec_of(*site, lay_out_site(&compiler, *site)));
	vec_each(site, sites)
		TRY(in_spec_of(*site, compile_site(&compiler, *site)));
	return NULL;
}

struct bprobe_error *compile_model(struct arena *arena, const struct model *model,
				   uint32_t max_string, struct compiled *compiled)
{
	compiled->layouts = NEW_ARRAY(arena, struct layout *, model->sites.count);
	return compile_sites(arena, &model->sites, max_string, compiled);
}
