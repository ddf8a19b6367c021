/* Loads one copy of the BPF object for a unit, with its settings frozen and its maps plugged in. */
#include "engine/internal.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "lean.skel.h"
#include "probe.skel.h"

/* How many threads can be held up inside one uprobe program at once. */
#define SPARE_SCRATCH_MAX 4096
#define INITIAL_PID_NAMESPACE 0xeffffffcu

struct created_map {
	struct bpf_map *map;
	shared_map *keep;
};

struct loading {
	struct engine *engine;
	const struct unit *unit;
	struct bprobe *object;
	struct settings *settings;
	struct tables tables;
	VEC(struct created_map) created;
};

static _Thread_local const struct notices *loader_log;

static int print_loader_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
	AUTO_FREE char *text = NULL;

	if (loader_log && level != LIBBPF_DEBUG && vasprintf(&text, format, arguments) >= 0)
		notify(loader_log, "%s", text);
	return 0;
}

static bool uses(const struct settings *settings, enum opcode code)
{
	return settings->opcodes >> code & 1;
}

static void note_routine(struct settings *settings, const struct routine *routine)
{
	settings->actions |= 1u << routine->plan.action;
	settings->record_room = MAX(settings->record_room, routine->plan.capacity);
	vec_each(op, &routine->ops) {
		settings->opcodes |= 1u << op->code;
		settings->builtins |= (op->code == OP_BUILTIN) << op->builtin;
		settings->tables |= (op->code == OP_RECALL) << op->table;
		if (op->code >= OP_TEXT && op->code <= OP_BYTES)
			settings->piece_count =
				MAX(settings->piece_count, op->size / PIECE_SIZE + 1u);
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
		settings->opcodes |= 1u << codes[index];
	settings->opcodes |= (settings->hook < HOOK_TRACEPOINT) << OP_CONTEXT;
	settings->builtins = ~(1u << BUILTIN_UNDER_CGROUP) | settings->builtins;
}

static size_t mark_size(const struct engine *engine, const struct mark *mark)
{
	return mark ? layout_of(engine->compiled, mark->first_site)->full_size : 0;
}

/* Returns the size of the whole scratch area. */
static size_t place_records(struct loading *loading)
{
	struct settings *settings = loading->settings;
	size_t size = sizeof(struct machine) + settings->record_room + PIECE_SLACK;

	settings->saved_size[SAVED_AT_ENTRY] = loading->tables.entry_size;
	settings->saved_size[SAVED_BY_MARK] = mark_size(loading->engine, loading->tables.taken);
	for (unsigned table = 0; table < SAVED_TABLE_COUNT; table++) {
		settings->saved_offset[table] = size;
		size += settings->tables >> table & 1 ? settings->saved_size[table] : 0;
	}
	return size;
}

static uint32_t own_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == INITIAL_PID_NAMESPACE
		       ? 0
		       : status.st_ino;
}

/* Not through libbpf's ksyms, which fail the load on a kernel that lists no data symbols. */
static void locate_preempt_count(struct kernel *kernel, struct settings *settings)
{
	const struct symbol *offsets = kernel_symbol_named(kernel, "__per_cpu_offset");
	const struct symbol *count = kernel_symbol_named(kernel, "__preempt_count");
	/* From 6.2 to 6.14 it follows the task's pointer in this structure. */
	const struct symbol *hot = count ? NULL : kernel_symbol_named(kernel, "pcpu_hot");

	if (offsets && (count || hot)) {
		settings->per_cpu_offsets = offsets->address;
		settings->preempt_count = count ? count->address : hot->address + WORD_SIZE;
	}
}

static void fill_settings(struct loading *loading)
{
	const struct engine_options *options = loading->engine->options;
	const struct routine *first = loading->unit->routines.items[0];
	const struct summary *summary = loading->tables.summary;
	struct settings *settings = loading->settings;

	*settings = (struct settings){
		.hook = first->hook,
		.frozen = loading->unit->is_frozen,
		.in_trampoline = loading->unit->is_trampoline,
		.double_buffer = summary && options->has_intervals && !loading->engine->set,
		.pinned = loading->engine->set != NULL,
		.by_process = options->targets.count > 0,
		.follows = options->follows,
		.tally_count = summary ? summary->tallies.count : 0,
		.has_one_probe = loading->unit->probes.count == 1 && !loading->engine->set,
		.only_pid = options->targets.count ? options->targets.items[0].pid : 0,
		.self_pid = getpid(),
		.pid_namespace = own_pid_namespace(),
		.ring_size = loading->engine->ring.size,
		.cookie = cookie_of(loading->unit->probes.items[0]),
	};
	if (!settings->by_process && !is_user_hook(first->hook))
		locate_preempt_count(options->kernel, settings);
	vec_each(routine, &loading->unit->routines)
		note_routine(settings, *routine);
	if (settings->pinned) {
		allow_any_predicate(settings);
		settings->piece_count =
			MAX(settings->piece_count,
			    loading->engine->compiled->tested_text_max / PIECE_SIZE + 1);
	}
	for (size_t index = 0; index < settings->tally_count; index++)
		settings->tallies |= 1u << summary->tallies.items[index].kind;
}

/* Until its exec, a command runs this process's code. */
static bool runs_here(const struct binary *binary)
{
	AUTO_ARENA struct arena arena = {0};
	mapping_vec mappings = process_mappings(&arena, getpid());

	vec_each(mapping, &mappings)
		if (mapping->inode == binary->status.st_ino)
			return true;
	return false;
}

/* The kernel keeps a uprobe to its process, so there a number is enough to tell that by. */
static bool has_simple_scope(const struct engine_options *options, const struct unit *unit)
{
	const struct binary *checked = NULL;

	if (options->targets.count != 1 || options->follows)
		return !options->targets.count;
	vec_each(probe, &unit->probes) {
		const struct binary *binary = (*probe)->site->binary;

		if (!binary || (binary != checked && options->targets.items[0].after_exec &&
				runs_here(binary)))
			return false;
		checked = binary;
	}
	return true;
}

static bool fits_lean_build(const struct loading *loading)
{
	const struct settings *settings = loading->settings;

	return settings->frozen && !settings->pid_namespace && BIT(settings->hook) & LEAN_HOOKS &&
	       !(settings->opcodes & ~LEAN_OPCODES) && !(settings->builtins & ~LEAN_BUILTINS) &&
	       !(settings->tallies & ~LEAN_TALLIES) && !(settings->actions & ~LEAN_ACTIONS) &&
	       has_simple_scope(loading->engine->options, loading->unit);
}

/* Both builds have the same maps and programs, so one skeleton serves for either. */
static struct bprobe *open_lean_object(void)
{
	struct bprobe *object = calloc(1, sizeof(*object));

	if (object && !bprobe__create_skeleton(object)) {
		object->skeleton->data = (void *)bprobe_lean__elf_bytes(&object->skeleton->data_sz);
		if (!bpf_object__open_skeleton(object->skeleton, NULL))
			return object;
	}
	bprobe__destroy(object);
	return NULL;
}

static struct bprobe *open_object(const struct loading *loading)
{
	const struct routine *routine = loading->unit->routines.items[0];
	struct bprobe *object = fits_lean_build(loading) ? open_lean_object() : bprobe__open();

	if (object && loading->settings->frozen) {
		object->rodata->frozen_plan = routine->plan;
		memcpy(object->rodata->frozen_ops, routine->ops.items,
		       routine->ops.count * sizeof(struct op));
	}
	return object;
}

/* A map whose types the object declares: libbpf creates it once, with their BTF. */
static FALLIBLE share(struct loading *loading, struct bpf_map *map, shared_map *shared,
		      size_t entries)
{
	bpf_map__set_autocreate(map, true);
	if (*shared)
		return bpf_map__reuse_fd(map, *shared)
			       ? error_system(errno, "cannot share a BPF map")
			       : NULL;
	bpf_map__set_max_entries(map, entries);
	vec_push(&loading->engine->arena, &loading->created, {map, shared});
	return NULL;
}

static FALLIBLE share_sized(struct loading *loading, struct bpf_map *map, shared_map *shared,
			    const char *name, size_t key_size, size_t value_size, size_t entries)
{
	if (!*shared)
		TRY(create_table(loading->engine, bpf_map__type(map), name, key_size, value_size,
				 entries, shared));
	return share(loading, map, shared, entries);
}

static FALLIBLE share_common_maps(struct loading *loading)
{
	const struct engine *engine = loading->engine;
	struct maps *maps = &loading->engine->maps;
	__auto_type own = &loading->object->maps;

	TRY(share(loading, own->bprobe_control, &maps->control, 1));
	TRY(share(loading, own->bprobe_counters, &maps->counters, engine->room.events));
	TRY(share(loading, own->bprobe_ring, &maps->ring, engine->ring.size));
	TRY(share(loading, own->bprobe_plans, &maps->plans, engine->room.plans));
	TRY(share(loading, own->bprobe_ops, &maps->ops, engine->room.ops));
	if (engine->options->targets.count)
		TRY(share(loading, own->bprobe_traced, &maps->traced,
			  engine->options->targets.count +
				  (engine->options->follows ? FOLLOWED_PROCESS_MAX : 0)));
	if (maps->module_symbols)
		TRY(share(loading, own->module_symbols, &maps->module_symbols, 0));
	if (engine->room.patterns)
		TRY(share(loading, own->bprobe_patterns, &maps->patterns, engine->room.patterns));
	return loading->settings->double_buffer || engine->set
		       ? share(loading, own->bprobe_updating, &maps->updating, 1)
		       : NULL;
}

static FALLIBLE share_scratch(struct loading *loading)
{
	shared_map *own = NEW_ARRAY(&loading->engine->arena, shared_map, 2);
	size_t size = place_records(loading);

	if (is_user_hook(loading->settings->hook))
		TRY(share_sized(loading, loading->object->maps.spare_scratch, &own[1],
				"bprobe_spares", WORD_SIZE, size, SPARE_SCRATCH_MAX));
	return share_sized(loading, loading->object->maps.cpu_scratch, &own[0], "bprobe_scratch", 4,
			   size, libbpf_num_possible_cpus());
}

static FALLIBLE share_mark(struct loading *loading, struct bpf_map *map, const struct mark *mark)
{
	struct engine *engine = loading->engine;

	if (!mark)
		return NULL;
	return share_sized(loading, map, &engine->maps.marks[mark_index(engine->model, mark)],
			   "bprobe_marks", mark->key_count * WORD_SIZE, mark_size(engine, mark),
			   engine->options->max_keys);
}

/* The kernel limits a thread's uretprobes, but nothing limits how deep a goroutine goes. */
static size_t pending_call_room(const struct model *model)
{
	vec_each(site, &model->sites)
		if ((*site)->has_exits)
			return PENDING_EXIT_MAX;
	return PENDING_CALL_MAX;
}

static FALLIBLE share_entries(struct loading *loading)
{
	struct maps *maps = &loading->engine->maps;
	size_t size = loading->tables.entry_size;
	struct entry_table *table = NULL;

	if (!size)
		return NULL;
	vec_each(each, &maps->entries)
		if (each->record_size == size)
			table = each;
	table = table ?: vec_push(&loading->engine->arena, &maps->entries, {size});
	return share_sized(loading, loading->object->maps.entries, &table->map, "bprobe_entries",
			   ENTRY_KEY_SIZE, size, pending_call_room(loading->engine->model));
}

/* Only a hash table's index is allocated up front, so these can be generous. */
static size_t bucket_groups_for_a_row(const struct summary *summary)
{
	size_t groups = 0;

	vec_each(tally, &summary->tallies)
		groups += tally->kind == TALLY_SKETCH	? 16
			  : tally->kind == TALLY_POWERS ? 4
			  : tally->kind == TALLY_LINEAR
				  ? MIN(tally->step_count / BUCKET_GROUP_SIZE + 2, 16)
				  : 0;
	return groups;
}

static FALLIBLE share_summary(struct loading *loading, int buffer)
{
	const struct engine *engine = loading->engine;
	const struct summary *summary = loading->tables.summary;
	const struct layout *key =
		layout_of(engine->compiled, loading->unit->probes.items[0]->site);
	struct summary_maps *maps = &engine->maps.summaries[summary->index];
	/* Without keys there is one row for each event. */
	size_t rows = key->cells.count ? engine->options->max_keys : summary->events.count;
	size_t groups = bucket_groups_for_a_row(summary), spare = 32768;
	__auto_type own = &loading->object->maps;

	if (!maps->rows[buffer])
		TRY(create_rows(loading->engine, loading->unit->probes.items[0]->site, rows,
				&maps->rows[buffer]));
	TRY(share(loading, buffer ? own->rows1 : own->rows0, &maps->rows[buffer], rows));
	if (groups)
		TRY(share(loading, buffer ? own->bprobe_buckets1 : own->bprobe_buckets0,
			  &maps->buckets[buffer],
			  MIN(rows * groups + spare, (size_t)4 * KEY_COUNT_MAX)));
	if (uses(loading->settings, OP_STORE_INTERNED))
		TRY(share(loading, buffer ? own->bprobe_links1 : own->bprobe_links0,
			  &maps->links[buffer], rows * 4 + spare));
	return NULL;
}

/* A map that is not created is only mentioned by code that the verifier finds dead. */
static void create_no_maps(struct bprobe *object)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object->obj)
		bpf_map__set_autocreate(map, bpf_map__is_internal(map));
}

static FALLIBLE share_maps(struct loading *loading)
{
	create_no_maps(loading->object);
	TRY(share_common_maps(loading));
	TRY(share_scratch(loading));
	TRY(share_entries(loading));
	TRY(share_mark(loading, loading->object->maps.taken_marks, loading->tables.taken));
	TRY(share_mark(loading, loading->object->maps.placed_marks, loading->tables.placed));
	for (int buffer = 0; loading->tables.summary && buffer <= loading->settings->double_buffer;
	     buffer++)
		TRY(share_summary(loading, buffer));
	return NULL;
}

static void load_only(struct bprobe *object, const struct bpf_program *chosen)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->obj)
		bpf_program__set_autoload(program, program == chosen);
}

static struct bpf_program *choose_program(struct bprobe *object, enum hook hook, bool for_multi)
{
	struct bpf_program *const programs[] = {
		[HOOK_KPROBE] = object->progs.bprobe_kprobe,
		[HOOK_KRETPROBE] = object->progs.bprobe_kprobe,
		[HOOK_UPROBE] = object->progs.bprobe_uprobe,
		[HOOK_URETPROBE] = object->progs.bprobe_uprobe,
		[HOOK_EXIT] = object->progs.bprobe_uprobe,
		[HOOK_TRACEPOINT] = object->progs.bprobe_tp,
		[HOOK_RAW_TRACEPOINT] = object->progs.bprobe_raw_tp,
	};

	load_only(object, programs[hook]);
	if (for_multi)
		bpf_program__set_expected_attach_type(
			programs[hook],
			multi_attach_type(programs[hook] == object->progs.bprobe_uprobe));
	return programs[hook];
}

static struct bpf_program *aim_trampoline(struct bprobe *object, const struct probe *probe)
{
	struct bpf_program *program = probe->routine->hook == HOOK_KRETPROBE
					      ? object->progs.bprobe_fexit
					      : object->progs.bprobe_fentry;

	load_only(object, program);
	return bpf_program__set_attach_target(program, 0, probe->site->symbol) ? NULL : program;
}

static FALLIBLE keep(struct engine *engine, int fd, int *kept)
{
	*kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (*kept < 0)
		return explain_load_failure(errno);
	arena_own_descriptor(&engine->arena, *kept);
	return NULL;
}

static FALLIBLE load_object(struct loading *loading, int *program_fd, bool for_multi)
{
	struct bpf_program *program;

	TRY(share_maps(loading));
	loading->object->rodata->settings = *loading->settings;
	program = loading->unit->is_trampoline
			  ? aim_trampoline(loading->object, loading->unit->probes.items[0])
			  : choose_program(loading->object, loading->settings->hook, for_multi);
	if (!program || bprobe__load(loading->object))
		return explain_load_failure(errno);
	vec_each(created, &loading->created)
		TRY(keep(loading->engine, bpf_map__fd(created->map), created->keep));
	return keep(loading->engine, bpf_program__fd(program), program_fd);
}

static libbpf_print_fn_t take_loader_log(const struct engine *engine)
{
	loader_log = engine->options->shows_loader_log ? engine->options->notices : NULL;
	return libbpf_set_print(print_loader_log);
}

struct bprobe_error *with_loader_log(struct engine *engine,
				     struct bprobe_error *(*load)(struct engine *))
{
	libbpf_print_fn_t earlier = take_loader_log(engine);
	struct bprobe_error *error = load(engine);

	libbpf_set_print(earlier);
	return error;
}

struct bprobe_error *load_program(struct engine *engine, struct unit *unit, bool for_multi)
{
	struct loading loading = {engine, unit, .tables = unit->routines.items[0]->tables};
	libbpf_print_fn_t earlier;
	struct bprobe_error *error;

	if (unit->programs[for_multi])
		return NULL;
	earlier = take_loader_log(engine);
	loading.settings = NEW_ARRAY(&engine->arena, struct settings, 1);
	fill_settings(&loading);
	loading.object = open_object(&loading);
	error = loading.object ? load_object(&loading, &unit->programs[for_multi], for_multi)
			       : explain_load_failure(errno);
	bprobe__destroy(loading.object);
	libbpf_set_print(earlier);
	return error;
}

static void destroy_object(struct bprobe **object)
{
	bprobe__destroy(*object);
}

struct bprobe_error *watch_forks(struct engine *engine)
{
	GUARD(destroy_object) struct bprobe *object = bprobe__open();
	struct loading loading = {engine, .object = object};
	int link;

	if (!object)
		return explain_load_failure(errno);
	object->rodata->settings.pid_namespace = own_pid_namespace();
	create_no_maps(object);
	TRY(share(&loading, object->maps.bprobe_control, &engine->maps.control, 0));
	TRY(share(&loading, object->maps.bprobe_traced, &engine->maps.traced, 0));
	load_only(object, object->progs.bprobe_fork);
	if (bprobe__load(object))
		return explain_load_failure(errno);
	link = bpf_raw_tracepoint_open("sched_process_fork",
				       bpf_program__fd(object->progs.bprobe_fork));
	if (link < 0)
		return error_system(errno, "cannot watch for new processes");
	arena_own_descriptor(&engine->arena, link);
	return NULL;
}
