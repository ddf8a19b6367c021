/* The one site of a timer or a counter. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/param.h>

#include "base/limits.h"
#include "dwarf/statics.h"
#include "elf/symtab.h"
#include "kernel/counters.h"
#include "process/programs.h"
#include "resolve/fields/kernel_objects.h"
#include "resolve/place/jump_tests.h"
#include "resolve/sites/provider.h"

/* With fewer hardware events between them, the interrupts would take most of a CPU. */
#define HARDWARE_PERIOD_MIN 1000

static bool names_symbol(const struct node *node, void *program)
{
	struct binary *binary = program;

	if (node->kind == NODE_STRING)
		return binary_has_symbol(binary, node->name);
	return IS_ONE_OF(node->kind, NODE_NAME, NODE_AT_SYMBOL) &&
	       variables_named(binary->arena, binary, node->name).count;
}

/* The kernel knows where the current process has its program's code, and which file that is. */
static const struct expr *load_bias_of(struct resolver *resolver, struct binary *program)
{
	struct arena *arena = resolver->arena;
	struct evaluation evaluation = {.resolver = resolver, .arena = arena};
	const struct expr *mm =
		member_value(&evaluation, expr_builtin(arena, BUILTIN_TASK), "task_struct", "mm");
	const struct expr *start = member_value(&evaluation, mm, "mm_struct", "start_code");
	const struct expr *file = member_value(&evaluation, mm, "mm_struct", "exe_file");
	const struct expr *inode = member_value(&evaluation, file, "file", "f_inode");
	const struct expr *is_program = expr_alu_constant(
		arena, ALU_EQUAL, member_value(&evaluation, inode, "inode", "i_ino"),
		program->status.st_ino);
	uint64_t linked = UINT64_MAX;

	vec_each(segment, &program->segments)
		if (segment->p_flags & PF_X)
			linked = MIN(linked, segment->p_vaddr);
	return expr_choice(arena, leads_to_file(arena, start, program, linked) ?: is_program,
			   expr_offset(arena, start, -linked),
			   expr_unavailable(arena, "another program runs"));
}

/* A spec reads the globals of the traced program if it names one, and else the kernel's. */
static void choose_program(struct site_search *search, struct site_target *target)
{
	vec_each(program, files_programs(&search->resolver->files)) {
		if (!search->spec || !succeeded(binary_require_elf(*program)) ||
		    !spec_has_node(search->spec, names_symbol, *program))
			continue;
		target->binary = *program;
		target->sampling.is_in_program = true;
		target->sampling.load_bias = load_bias_of(search->resolver, *program);
		return;
	}
}

static FALLIBLE choose_counter(struct arena *arena, const struct place *place,
			       struct counter *counter)
{
	struct suggestion suggestion = {.typed = place->name};
	uint64_t least;

	if (!find_counter(arena, &suggestion, counter))
		return error_suggest(
			error_hint(
				error_at(place->name_span, "there is no perf event '%s'",
					 place->name),
				"some are page-faults, context-switches, cycles and cache-misses"),
			&suggestion);
	least = counter->type != PERF_TYPE_SOFTWARE ? HARDWARE_PERIOD_MIN
		: counter->period > 1		    ? 1000000000 / SAMPLE_RATE_MAX
						    : 1;
	counter->period = place->period ?: counter->period;
	if (counter->period < least)
		return error_at(place->span, "the period of %s is at least %" PRIu64, place->name,
				least);
	return NULL;
}

static FALLIBLE find_sample_site(struct site_search *search)
{
	const struct place *place = search->place;
	struct arena *arena = search->resolver->arena;
	struct counter counter = {.type = PERF_TYPE_SOFTWARE,
				  .config = PERF_COUNT_SW_CPU_CLOCK,
				  .period = place->period};
	struct site site = {.kind = SITE_SAMPLE, .function = place->name};

	if (place->kind == PLACE_COUNTER)
		TRY(choose_counter(arena, place, &counter));
	site.label = place->kind == PLACE_COUNTER
			     ? arena_printf(arena, "perf:%s:%" PRIu64, place->name, counter.period)
			     : arena_printf(arena, "profile:%.6g", 1e9 / (double)counter.period);
	site.target.sampling = (struct sampling){
		.type = counter.type, .config = counter.config, .period = counter.period};
	choose_program(search, &site.target);
	add_site(search, &site);
	return NULL;
}

const struct site_provider sample_sites = {.find = find_sample_site};
