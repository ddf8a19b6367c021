#include "engine/load/settings.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "bpf/abi/buckets.h"
#include "bpf/abi/state.h"
#include "engine/load/object.h"
#include "engine/read/counts.h"
#include "engine/read/lanes.h"
#include "kernel/interrupts.h"
#include "kernel/paths.h"
#include "process/identity.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcu

static void note_routine(struct settings *settings, const struct routine *routine)
{
	settings->actions |= actions_of(routine);
	settings->record_room = MAX(settings->record_room, routine->plan.capacity);
	vec_each(insn, &routine->insns) {
		settings->opcodes |= BIT(insn->code);
		settings->builtins |= insn->code == OP_BUILTIN ? BIT(insn->builtin) : 0;
		settings->saved_maps |=
			IS_ONE_OF(insn->code, OP_RECALL, OP_PEEK) ? BIT(insn->saved) : 0;
		settings->ends_chains |= insn->code == OP_WAYPOINT &&
					 insn->waypoint_flags & WAYPOINT_IS_CHAINED &&
					 ends_call(insn->waypoint);
		if (insn->code == OP_CONTEXT) {
			settings->word_count = MAX(settings->word_count, insn->operand + 1);
			settings->used_words |= BIT(insn->operand);
		}
		if (IS_ONE_OF(insn->code, OP_TEXT, OP_BOUNDED_TEXT, OP_BYTES))
			settings->piece_count =
				MAX(settings->piece_count, insn->size / PIECE_SIZE + 1u);
	}
}

/* A pinned program has to run any predicate that a later filter brings. */
static void allow_any_predicate(struct settings *settings)
{
	settings->opcodes |= PREDICATE_OPCODES;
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

/* From kallsyms: libbpf's ksyms would fail the load on a kernel that lists no data symbols. */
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
		settings->interrupts = *kernel_interrupt_layout(kernel);
}

static uint32_t nested_size(const struct loading *loading, const struct mark *mark)
{
	return mark && mark->is_nested ? layout_of_mark(loading->engine->compiled, mark)->full_size
				       : 0;
}

static void note_marks(const struct loading *loading)
{
	const struct plan_maps *maps = &loading->plan_maps;
	struct settings *settings = loading->settings;

	for (size_t slot = 0; slot < MARK_SLOT_COUNT; slot++) {
		settings->read_mark_count += maps->read[slot] != NULL;
		settings->changed_mark_count += maps->changed[slot] != NULL;
		settings->read_nested_size[slot] = nested_size(loading, maps->read[slot]);
		settings->changed_nested_size[slot] = nested_size(loading, maps->changed[slot]);
	}
}

/* The rows that the first release pinned have no room for their heat. */
static bool can_have_lanes(const struct maps *maps)
{
	for (size_t index = 0; !maps->lanes && index < maps->aggregation_count; index++)
		if (maps->aggregations[index].rows[0])
			return false;
	return true;
}

static void note_aggregations(const struct loading *loading)
{
	struct settings *settings = loading->settings;
	uint32_t first = 0;

	for (size_t slot = 0;
	     slot < AGGREGATION_SLOT_COUNT && loading->plan_maps.aggregations[slot]; slot++) {
		const struct aggregation *aggregation = loading->plan_maps.aggregations[slot];

		settings->aggregation_count++;
		settings->spilling_slots |= aggregation->can_spill << slot;
		settings->first_accumulator[slot] = first;
		first += settings->accumulator_count[slot] = aggregation->accumulators.count;
		vec_each(accumulator, &aggregation->accumulators) {
			settings->accumulators |= BIT(accumulator->kind);
			settings->bucket_slots |= has_buckets(accumulator->kind) << slot;
		}
		vec_each(fetch, &layout_of_key(loading->engine->compiled, aggregation)->fetches)
			settings->interning_slots |= fetch_is_span(fetch) << slot;
	}
	settings->has_lanes = settings->aggregation_count && can_have_lanes(&loading->engine->maps);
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

void fill_settings(struct loading *loading)
{
	const struct engine_options *options = loading->engine->options;
	const struct routine *first = loading->group->routines.items[0];
	struct settings *settings = loading->settings;

	*settings = (struct settings){
		.hook = first->hook,
		.specialised = loading->group->is_specialised,
		.in_trampoline = loading->group->is_trampoline,
		.double_buffer =
			loading->plan_maps.aggregations[0] && buffer_count(loading->engine) > 1,
		.replaces_plans = loading->engine->mode.replaces_plans,
		.outlives_loader = loading->engine->mode.outlives_process,
		.by_process = options->targets.count > 0,
		.follows = options->follows,
		.shows_null = options->shows_null,
		.has_one_probe =
			loading->group->probes.count == 1 && !loading->engine->mode.replaces_plans,
		.only_pid = options->targets.count ? options->targets.items[0].pid : 0,
		.can_stop = options->max_overhead > 0,
		.lacks_btf = !succeeded(kernel_require_btf()),
		.page_shift = __builtin_ctz(getpagesize()),
		.code_address_mask = code_address_mask(),
		.cpu_count = libbpf_num_possible_cpus(),
		.counter_stride = counter_stride(loading->engine),
		.has_signed_low = !loading->engine->has_old_maps,
		.kept_top_max = loading->engine->has_old_maps ? 0 : KEPT_TOP_MAX,
		.load_time = monotonic_time(),
		.self_pid = getpid(),
		.pid_namespace = own_pid_namespace(),
		.ring_size = loading->engine->ring.size,
		.cookie = cookie_of(loading->group->probes.items[0]),
	};
	settings->has_simple_scope = !settings->outlives_loader && !is_sampling_hook(first->hook) &&
				     has_simple_scope(options, loading->group);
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
	note_marks(loading);
	note_aggregations(loading);
	if (settings->opcodes & (BIT(OP_PATH) | BIT(OP_DENTRY_PATH)))
		settings->paths = *kernel_path_offsets(options->kernel);
}

bool scope_without_btf(const struct loading *loading)
{
	const struct engine_options *options = loading->engine->options;
	const struct target *target = options->targets.items;
	AUTO_ARENA struct arena arena = {0};
	char *name;

	if (loading->settings->pid_namespace || options->follows || options->targets.count > 1)
		return false;
	if (has_simple_scope(options, loading->group) || !target->after_exec)
		return true;
	name = read_file(&arena, arena_printf(&arena, "/proc/%d/comm", target->pid));
	if (!name || !target->command)
		return false;
	strncpy((char *)loading->settings->name_before_exec, strsep(&name, "\n"), COMM_SIZE - 1);
	return strncmp((char *)loading->settings->name_before_exec, file_name_of(target->command),
		       COMM_SIZE - 1) != 0;
}

bool fits_lean_build(const struct loading *loading)
{
	const struct settings *settings = loading->settings;

	return settings->specialised && BIT(settings->hook) & LEAN_HOOKS &&
	       !(settings->opcodes & ~LEAN_OPCODES) && !(settings->builtins & ~LEAN_BUILTINS) &&
	       !(settings->accumulators & ~LEAN_ACCUMULATORS) &&
	       !(settings->actions & ~LEAN_ACTIONS) && !settings->pid_namespace &&
	       settings->has_simple_scope;
}
