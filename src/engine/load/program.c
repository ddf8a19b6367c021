/* Loads one copy of the BPF object for a load group, with its settings and its maps. */
#include "engine/load/program.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/btf.h>
#include <sys/mman.h>

#include "direct.skel.h"
#include "engine/attach/compat.h"
#include "engine/attach/refusal.h"
#include "engine/load/log.h"
#include "engine/load/object.h"
#include "engine/load/settings.h"
#include "engine/load/sharing.h"
#include "engine/load/specialised.h"
#include "engine/load/verifier.h"
#include "lean.skel.h"

/* All builds have the same maps and programs, so one skeleton serves for any. */
static struct bprobe *open_lean_object(const struct loading *loading)
{
	const void *(*bytes_of)(size_t *) =
		loading->insns.count ? bprobe_lean__elf_bytes : bprobe_direct__elf_bytes;
	struct bprobe *object = calloc(1, sizeof(*object));

	if (object && !bprobe__create_skeleton(object)) {
		object->skeleton->data = (void *)bytes_of(&object->skeleton->data_sz);
		if (!bpf_object__open_skeleton(object->skeleton, NULL))
			return object;
	}
	bprobe__destroy(object);
	return NULL;
}

/*
 * Against BTF that has no types, libbpf turns each access to a kernel struct into an invalid
 * instruction. The verifier then takes exactly the programs that never reach one.
 */
static struct bprobe *open_without_btf(struct arena *arena)
{
	static const struct {
		struct btf_header header;
		char names[1];
	} empty = {.header = {.magic = BTF_MAGIC,
			      .version = BTF_VERSION,
			      .hdr_len = sizeof(struct btf_header),
			      .str_len = 1}};
	int fd = memfd_create("bprobe_btf", MFD_CLOEXEC);
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = arena_printf(arena, "/proc/self/fd/%d", fd));

	if (fd < 0 || write(arena_own_descriptor(arena, fd), &empty, sizeof(empty.header) + 1) < 0)
		return NULL;
	return bprobe__open_opts(&options);
}

static FALLIBLE explain_lack_of_btf(const struct load_group *group)
{
	const struct spec *spec = group->probes.items[0]->site->spec;

	return error_in_source(error_locate(kernel_require_btf(), spec->place.span), spec->text,
			       spec->origin);
}

static struct bprobe *open_object(const struct loading *loading)
{
	struct bprobe *object = loading->is_lean ? open_lean_object(loading)
				: loading->settings->lacks_btf
					? open_without_btf(&loading->engine->arena)
					: bprobe__open();

	if (object && loading->settings->specialised)
		specialise(loading, object->rodata);
	return object;
}

static void load_only(struct bprobe *object, const struct bpf_program *chosen)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object->obj)
		bpf_program__set_autoload(program, program == chosen);
}

static struct bpf_program *program_for(struct bprobe *object, enum hook hook)
{
	switch (hook) {
	case HOOK_KPROBE:
	case HOOK_KRETPROBE:
		return object->progs.bprobe_kprobe;
	case HOOK_UPROBE:
	case HOOK_URETPROBE:
	case HOOK_RESUME:
	case HOOK_EXIT:
		return object->progs.bprobe_uprobe;
	case HOOK_TRACEPOINT:
		return object->progs.bprobe_tp;
	case HOOK_RAW_TRACEPOINT:
		return object->progs.bprobe_raw_tp;
	case HOOK_SAMPLE:
	case HOOK_WATCHPOINT:
		return object->progs.bprobe_sample;
	case HOOK_COUNT:
		break;
	}
	__builtin_unreachable();
}

static struct bpf_program *choose_program(struct bprobe *object, enum hook hook, bool for_multi)
{
	struct bpf_program *program = program_for(object, hook);

	load_only(object, program);
	if (for_multi)
		bpf_program__set_expected_attach_type(program,
						      multi_attach_type(is_user_hook(hook)));
	return program;
}

static struct bpf_program *aim_trampoline(struct bprobe *object, const struct probe *probe)
{
	struct bpf_program *program = probe->routine->hook == HOOK_KRETPROBE
					      ? object->progs.bprobe_fexit
					      : object->progs.bprobe_fentry;

	load_only(object, program);
	return bpf_program__set_attach_target(program, 0, probe->site->target.symbol) ? NULL
										      : program;
}

static FALLIBLE keep(struct engine *engine, int fd, int *kept)
{
	*kept = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (*kept < 0)
		return explain_load_failure(errno);
	arena_own_descriptor(&engine->arena, *kept);
	return NULL;
}

/* Only a program can see where the kernel counts the misses of another. */
static int locate_misses(const struct bprobe *object, const struct bpf_program *program)
{
	uint64_t descriptor = bpf_program__fd(program);
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &descriptor,
		    .ctx_size_in = sizeof(descriptor));

	return bpf_prog_test_run_opts(bpf_program__fd(object->progs.bprobe_locate), &run);
}

static FALLIBLE load_object(struct loading *loading, int *program_fd, bool for_multi)
{
	bool locates = loading->settings->checks_misses && saves_entries(loading);
	bool identifies =
		loading->settings->opcodes & BIT(OP_UNWIND) && !loading->engine->maps.identify;
	struct bpf_program *program;

	TRY(share_maps(loading));
	loading->object->rodata->settings = *loading->settings;
	program = loading->group->is_trampoline
			  ? aim_trampoline(loading->object, loading->group->probes.items[0])
			  : choose_program(loading->object, loading->settings->hook, for_multi);
	bpf_program__set_autoload(loading->object->progs.bprobe_locate, locates);
	bpf_program__set_autoload(loading->object->progs.bprobe_identify, identifies);
	if (!program)
		return explain_load_failure(errno);
	TRY(load_verified(loading->engine->options, loading->object->skeleton));
	if (locates && locate_misses(loading->object, program))
		return explain_load_failure(errno);
	vec_each(created, &loading->created)
		TRY(keep(loading->engine, bpf_map__fd(created->map), created->keep));
	if (identifies)
		TRY(keep(loading->engine, bpf_program__fd(loading->object->progs.bprobe_identify),
			 &loading->engine->maps.identify));
	return keep(loading->engine, bpf_program__fd(program), program_fd);
}

struct bprobe_error *load_program(struct engine *engine, struct load_group *group, bool for_multi)
{
	struct loading loading = {
		.engine = engine, .group = group, .plan_maps = group->routines.items[0]->plan_maps};
	struct bprobe_error *error;

	if (group->programs[for_multi])
		return NULL;
	loading.settings = NEW_ARRAY(&engine->arena, struct settings, 1);
	fill_settings(&loading);
	if (loading.settings->lacks_btf && !scope_without_btf(&loading))
		return error_hint(kernel_require_btf(),
				  "without it, bprobe cannot tell which tasks are in this scope; "
				  "see `bprobe help platforms`");
	loading.is_lean = fits_lean_build(&loading);
	if (loading.settings->specialised)
		divide_plan(&loading);
	take_loader_log(engine->options);
	loading.object = open_object(&loading);
	error = loading.object ? load_object(&loading, &group->programs[for_multi], for_multi)
			       : explain_load_failure(errno);
	bprobe__destroy(loading.object);
	return_loader_log();
	if (error && error->code == EINVAL && loading.settings->lacks_btf) {
		error_discard(error);
		return explain_lack_of_btf(group);
	}
	return error;
}

static void destroy_object(struct bprobe **object)
{
	bprobe__destroy(*object);
}

struct bprobe_error *watch_forks(struct engine *engine)
{
	GUARD(destroy_object) struct bprobe *object = bprobe__open();
	struct loading loading = {.engine = engine, .object = object};
	int link;

	if (!object)
		return explain_load_failure(errno);
	object->rodata->settings.pid_namespace = own_pid_namespace();
	create_no_maps(object);
	TRY(share(&loading, object->maps.bprobe_control, &engine->maps.control, 0));
	TRY(share(&loading, object->maps.bprobe_traced, &engine->maps.traced, 0));
	load_only(object, object->progs.bprobe_fork);
	TRY(load_verified(engine->options, object->skeleton));
	link = bpf_raw_tracepoint_open("sched_process_fork",
				       bpf_program__fd(object->progs.bprobe_fork));
	if (link < 0)
		return error_system(errno, "cannot watch for new processes");
	arena_own_descriptor(&engine->arena, link);
	return NULL;
}
