#include "engine/load/settings.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "bpf/abi/state.h"
#include "engine/load/object.h"
#include "process/identity.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcu

static void note_routine(struct settings *settings, const struct routine *routine)
{
	settings->actions |= BIT(routine->plan.action);
	settings->record_room = MAX(settings->record_room, routine->plan.capacity);
	vec_each(insn, &routine->insns) {
		settings->opcodes |= BIT(insn->code);
		settings->builtins |= insn->code == OP_BUILTIN ? BIT(insn->builtin) : 0;
		settings->saved_maps |= insn->code == OP_RECALL ? BIT(insn->saved) : 0;
		settings->ends_chains |= insn->code == OP_WAYPOINT &&
					 insn->waypoint_flags & WAYPOINT_IS_CHAINED &&
					 ends_call(insn->waypoint);
		if (insn->code == OP_CONTEXT)
			settings->word_count = MAX(settings->word_count, insn->operand + 1);
		if (IS_ONE_OF(insn->code, OP_TEXT, OP_BOUNDED_TEXT, OP_BYTES))
			settings->piece_count =
				MAX(settings->piece_count, insn->size / PIECE_SIZE + 1u);
	}
}

/* A pinned program has to run any predicate that a later filter brings. */
static void allow_any_predicate(struct settings *settings)
{
	static const enum opcode codes[] = {
		OP_CONSTANT, OP_BUILTIN,	  OP_UNAVAILABLE, OP_LOAD,	   OP_BITS,
		OP_COMPUTE,  OP_COMPUTE_CONSTANT, OP_TEXT,	  OP_BOUNDED_TEXT, OP_BYTES,
		OP_MATCH,    OP_SAME_TEXT,	  OP_SAVED_VALUE, OP_SAVED_SPAN,   OP_SAVED_ADDRESS,
		OP_FILTER,   OP_MODULE_SYMBOL};

	for (size_t index = 0; index < COUNT_OF(codes); index++)
		settings->opcodes |= BIT(codes[index]);
	settings->opcodes |= is_tracepoint_hook(settings->hook) ? 0 : BIT(OP_CONTEXT);
	settings->builtins = ~BIT(BUILTIN_UNDER_CGROUP) | settings->builtins;
}

uint32_t own_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE
		       ? 0
		       : status.st_ino;
}

/* Not through libbpf's ksyms, which fail the load on a kernel that lists no data symbols. */
static void locate_preempt_count(struct kernel *kernel, struct settings *settings)
{
	const struct per_cpu_place *place = kernel_preempt_count(kernel);

	if (place)
		settings->preempt_count =
			kernel_symbol_named(kernel, place->symbol)->address + place->offset;
}

static void locate_per_cpu_data(const struct loading *loading)
{
	struct kernel *kernel = loading->engine->options->kernel;
	const struct symbol *offsets = kernel_symbol_named(kernel, "__per_cpu_offset");
	struct settings *settings = loading->settings;

	if (!offsets || !offsets->address)
		return;
	settings->per_cpu_offsets = offsets->address;
	settings->checks_misses = loading->plan_maps.entry_size;
	if (!settings->by_process)
		locate_preempt_count(kernel, settings);
}

void fill_settings(struct loading *loading)
{
	const struct engine_options *options = loading->engine->options;
	const struct routine *first = loading->group->routines.items[0];
	const struct aggregation *aggregation = loading->plan_maps.aggregation;
	struct settings *settings = loading->settings;

	*settings = (struct settings){
		.hook = first->hook,
		.specialised = loading->group->is_specialised,
		.in_trampoline = loading->group->is_trampoline,
		.double_buffer =
			aggregation && options->has_intervals && !loading->engine->mode.keeps_rows,
		.replaces_plans = loading->engine->mode.replaces_plans,
		.outlives_loader = loading->engine->mode.outlives_process,
		.by_process = options->targets.count > 0,
		.follows = options->follows,
		.accumulator_count = aggregation ? aggregation->accumulators.count : 0,
		.has_one_probe =
			loading->group->probes.count == 1 && !loading->engine->mode.replaces_plans,
		.only_pid = options->targets.count ? options->targets.items[0].pid : 0,
		.can_stop = options->max_overhead > 0,
		.cpu_count = libbpf_num_possible_cpus(),
		.load_time = monotonic_time(),
		.self_pid = getpid(),
		.pid_namespace = own_pid_namespace(),
		.ring_size = loading->engine->ring.size,
		.cookie = cookie_of(loading->group->probes.items[0]),
	};
	if (!is_user_hook(first->hook) && (!settings->by_process || loading->plan_maps.entry_size))
		locate_per_cpu_data(loading);
	vec_each(routine, &loading->group->routines)
		note_routine(settings, *routine);
	if (settings->replaces_plans) {
		allow_any_predicate(settings);
		settings->piece_count =
			MAX(settings->piece_count,
			    loading->engine->compiled->tested_text_max / PIECE_SIZE + 1);
	}
	for (size_t index = 0; index < settings->accumulator_count; index++)
		settings->accumulators |= BIT(aggregation->accumulators.items[index].kind);
}

/* Until its exec, a command runs this process's code. */
static bool runs_here(const struct binary *binary)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings = process_mappings(&arena, getpid());

	vec_each(mapping, &mappings)
		if (is_mapping_of(mapping, binary->fd, &binary->status))
			return true;
	return false;
}

/*
 * Whether comparing the pid is enough for the scope, as the kernel keeps a uprobe to its process.
 */
static bool has_simple_scope(const struct engine_options *options, const struct load_group *group)
{
	const struct binary *checked = NULL;

	if (options->targets.count != 1 || options->follows)
		return !options->targets.count;
	vec_each(probe, &group->probes) {
		const struct binary *binary = (*probe)->site->target.binary;

		if (!binary || (binary != checked && options->targets.items[0].after_exec &&
				runs_here(binary)))
			return false;
		checked = binary;
	}
	return true;
}

bool fits_lean_build(const struct loading *loading)
{
	const struct settings *settings = loading->settings;

	return settings->specialised && !settings->pid_namespace &&
	       BIT(settings->hook) & LEAN_HOOKS && !(settings->opcodes & ~LEAN_OPCODES) &&
	       !(settings->builtins & ~LEAN_BUILTINS) &&
	       !(settings->accumulators & ~LEAN_ACCUMULATORS) &&
	       !(settings->actions & ~LEAN_ACTIONS) &&
	       has_simple_scope(loading->engine->options, loading->group);
}
