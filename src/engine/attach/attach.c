/* Links each load group's program to its sites. */
#include "engine/internal.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>

#include "base/text.h"
#include "process/mounts.h"
#include "process/proc.h"

#define REFUSALS_SHOWN 3
#define SEPARATE_LINKS_MAX 64

struct attaching {
	struct engine *engine;
	bool *refused; /* by site */
	size_t refusals;
	struct buffer examples;
};

const char *mechanism_name(enum mechanism mechanism)
{
	static const char *const names[] = {"kprobe",	      "kprobe_events", "kprobe_multi",
					    "uprobe",	      "uprobe_multi",  "tracepoint",
					    "raw_tracepoint", "uprobe_events", "fentry"};

	return names[mechanism];
}

/* The PMU cannot set a maxactive, and its own loses the returns of all but a few sleepers. */
enum mechanism single_mechanism(const struct site *site, bool is_for_entry)
{
	if (site->kind == SITE_USER)
		return MECHANISM_UPROBE;
	if (site->kind == SITE_TRACEPOINT)
		return site->is_raw && !is_for_entry ? MECHANISM_RAW_TRACEPOINT
						     : MECHANISM_TRACEPOINT;
	/* Only a definition is armed again when its module comes back. */
	if (site->module && !site->is_shared_name && !site->is_optional)
		return MECHANISM_KPROBE_EVENT;
	return site->is_deferred || (site->is_return && !is_for_entry) ? MECHANISM_KPROBE_EVENT
								       : MECHANISM_KPROBE;
}

uint64_t cookie_of(const struct probe *probe)
{
	return COOKIE(probe->site->index, probe->site->event->index, probe->route) |
	       (probe->is_stepped ? COOKIE_IS_STEPPED : 0);
}

static bool is_return(const struct probe *probe)
{
	return probe->routine->hook == HOOK_KRETPROBE || probe->routine->hook == HOOK_URETPROBE;
}

static FALLIBLE check_forced(const struct engine_options *options, bool in_user_space)
{
	const char *name =
		mechanism_name(in_user_space ? MECHANISM_UPROBE_MULTI : MECHANISM_KPROBE_MULTI);

	if (!(options->via & (in_user_space ? VIA_UPROBE_MULTI : VIA_KPROBE_MULTI)))
		return NULL;
	if (in_user_space && options->follows)
		return error_input("-f needs probes that children inherit, which %s's are not",
				   name);
	return has_multi_links(in_user_space)
		       ? NULL
		       : error_hint(
				 error_system(0, "this kernel has no %s that bprobe can use", name),
				 "leave out --via");
}

struct bprobe_error *check_kernel_support(const struct engine *engine)
{
	bool needs_kprobes = false, needs_uprobes = false;

	TRY(require_mount("/proc"));
	TRY(require_mount("/sys"));
	vec_each(site, &engine->model->sites) {
		needs_kprobes |= (*site)->kind == SITE_KERNEL;
		needs_uprobes |= (*site)->kind == SITE_USER;
	}
	if (needs_kprobes && !has_pmu("kprobe"))
		return error_hint(
			error_system(
				0, "this kernel has no kprobes, so its functions cannot be probed"),
			"that takes CONFIG_KPROBE_EVENTS; `bprobe doctor` shows what works here");
	if (needs_uprobes && !has_pmu("uprobe"))
		return error_hint(
			error_system(0, "this kernel has no uprobes, so programs cannot be probed"),
			"that takes CONFIG_UPROBE_EVENTS; `bprobe doctor` shows what works here");
	if (needs_kprobes)
		TRY(check_forced(engine->options, false));
	return needs_uprobes ? check_forced(engine->options, true) : NULL;
}

static int open_event(struct engine *engine, const struct probe *probe, pid_t pid,
		      struct attachment *attachment)
{
	switch (attachment->mechanism) {
	case MECHANISM_UPROBE:
		return open_uprobe(file_of(probe)->fd, file_offset_of(probe), semaphore_of(probe),
				   is_return(probe), pid ? process_live_thread(pid) : 0);
	case MECHANISM_UPROBE_EVENT:
		errno = ESRCH;
		pid = any_followed_thread(engine);
		return pid ? open_dynamic_uprobe(engine, probe, is_return(probe), pid, attachment)
			   : -1;
	case MECHANISM_KPROBE_EVENT:
		return open_dynamic_kprobe(engine, probe->site, is_return(probe), attachment);
	case MECHANISM_TRACEPOINT:
		return open_trace_event(probe->site->tracepoint->id, 0, false);
	case MECHANISM_KPROBE:
		return open_kprobe(probe->site, is_return(probe));
	case MECHANISM_KPROBE_MULTI:
	case MECHANISM_UPROBE_MULTI:
	case MECHANISM_RAW_TRACEPOINT:
	case MECHANISM_TRAMPOLINE:
		break;
	}
	errno = EINVAL; /* these have no perf event */
	return -1;
}

/* Returns an errno. The link holds on to the perf event, so one descriptor a site is enough. */
static int link_single(struct engine *engine, int program, const struct probe *probe, pid_t pid)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie_of(probe));
	struct attachment attachment = {.program = program,
					.mechanism =
						single_mechanism(probe->site, probe->is_for_entry)};

	if (attachment.mechanism == MECHANISM_UPROBE && engine->followed)
		attachment.mechanism = MECHANISM_UPROBE_EVENT;
	if (attachment.mechanism == MECHANISM_RAW_TRACEPOINT) {
		attachment.fd = bpf_raw_tracepoint_open(probe->site->tracepoint->name, program);
	} else {
		AUTO_CLOSE int event = open_event(engine, probe, pid, &attachment);

		attachment.fd =
			event < 0 ? -1 : bpf_link_create(program, event, BPF_PERF_EVENT, &options);
	}
	if (attachment.fd < 0)
		return errno;
	attachment.pid = pid;
	vec_push(&engine->arena, &attachment.probes, probe);
	vec_push(&engine->arena, &engine->attachments, attachment);
	return 0;
}

/* Of several kernel functions with one name, the kernel may keep kprobes away from only some. */
static bool may_be_refused(const struct site *site)
{
	return site->is_optional ||
	       (site->kind == SITE_KERNEL && site->sibling && site->sibling != site);
}

static FALLIBLE refuse(struct attaching *state, const struct site *site, int code)
{
	struct bprobe_error *error = explain_attach_failure(code, site);

	if (!may_be_refused(site) || error->kind != ERROR_INPUT)
		return error;
	state->refused[site->index] = true;
	if (state->refusals++ < REFUSALS_SHOWN)
		put_format(&state->examples, "\n  %s", error->message);
	error_discard(error);
	return NULL;
}

static FALLIBLE attach_singly(struct attaching *state, struct load_group *group,
			      const probe_vec *probes, pid_t pid)
{
	TRY(load_program(state->engine, group, false));
	vec_each(probe, probes) {
		int code;

		/* A pinned set is made whole or not at all. */
		if (state->engine->options->is_cancelled && !state->engine->set)
			break;
		if (state->refused[(*probe)->site->index])
			continue;
		show_progress(state->engine, "attaching", probe - probes->items, probes->count);
		code = link_single(state->engine, group->programs[0], *probe, pid);
		/* A target that has ended already has nothing left to trace. */
		if (code && !(code == ESRCH && pid))
			TRY(refuse(state, (*probe)->site, code));
	}
	return NULL;
}

/* A multi link is all or nothing, so after a refusal single links find out which site it was. */
static FALLIBLE attach_together(struct attaching *state, struct load_group *group,
				const probe_vec *probes, pid_t pid)
{
	struct engine *engine = state->engine;
	const struct probe *first = probes->items[0];
	int link;

	TRY(load_program(engine, group, true));
	link = create_multi_link(group->programs[1], probes, is_return(first), pid);
	if (link < 0 && !may_be_refused(first->site) &&
	    engine->options->via & (first->site->binary ? VIA_UPROBE_MULTI : VIA_KPROBE_MULTI))
		return explain_attach_failure(errno, first->site);
	if (link < 0)
		return attach_singly(state, group, probes, pid);
	vec_push(
		&engine->arena, &engine->attachments,
		{.fd = link,
		 .mechanism = first->site->binary ? MECHANISM_UPROBE_MULTI : MECHANISM_KPROBE_MULTI,
		 .probes = *probes,
		 .program = group->programs[1],
		 .pid = pid});
	return NULL;
}

/* kprobe_multi hooks only entries, and has one cookie for an address. */
static bool fits_multi(struct engine *engine, const struct load_group *group,
		       const struct probe *probe, struct table *addresses)
{
	const struct site *site = probe->site;
	void **taken;

	if (!group->wants_multi || site->kind == SITE_USER)
		return group->wants_multi;
	if (!(site->is_optional || group->needs_multi) || !site->address || site->symbol_offset ||
	    site->spec->maxactive || !multi_link_has_registers(engine, probe))
		return false;
	taken = table_slot(&engine->arena, addresses, &site->address, sizeof(site->address));
	return !*taken && (*taken = (void *)site);
}

/* A link that events share can go only with the last of them. */
static bool detaches_alone(const struct engine *engine)
{
	return engine->options->max_overhead > 0 ||
	       (engine->set && engine->model->events.count <= SEPARATE_LINKS_MAX);
}

static FALLIBLE attach_group(struct attaching *state, struct load_group *group, pid_t pid)
{
	struct arena *arena = &state->engine->arena;
	struct table by_file = {0}, addresses = {0};
	VEC(probe_vec *) batches = {0};
	probe_vec singles = {0};
	/* A multi link finds a process's memory through its first thread. */
	bool is_headless = pid && process_live_thread(pid) != pid;

	vec_each(probe, &group->probes) {
		const struct site *site = (*probe)->site;
		const void *file[] = {file_of(*probe),
				      detaches_alone(state->engine) ? site->event : NULL};
		probe_vec **batch;

		if (is_headless || state->refused[site->index] ||
		    !fits_multi(state->engine, group, *probe, &addresses)) {
			vec_push(arena, &singles, *probe);
			continue;
		}
		batch = (probe_vec **)table_slot(arena, &by_file, (const void *)file, sizeof(file));
		if (!*batch)
			*batch = *vec_push(arena, &batches, NEW_ARRAY(arena, probe_vec, 1));
		vec_push(arena, *batch, *probe);
	}
	vec_each(batch, &batches)
		TRY(attach_together(state, group, *batch, pid));
	if (singles.count && group->wants_multi && group->needs_multi &&
	    has_capability(CAP_SYS_ADMIN))
		notify(state->engine->options->notices,
		       "single links stand in for a multi link at %zu site%s, such as %s",
		       singles.count, plural(singles.count), singles.items[0]->site->label);
	return singles.count ? attach_singly(state, group, &singles, pid) : NULL;
}

static FALLIBLE attach_all(struct attaching *state)
{
	const struct engine *engine = state->engine;
	size_t sites = 0;

	vec_each(probe, &engine->compiled->probes)
		sites += is_main_probe(probe);
	vec_each(group, &engine->groups) {
		if ((*group)->is_trampoline)
			continue;
		if ((*group)->probes.items[0]->site->kind != SITE_USER ||
		    !engine->options->targets.count) {
			TRY(attach_group(state, *group, 0));
			continue;
		}
		/* The followed tasks share one link for each probe. */
		vec_each(target, &engine->options->targets)
			if (!engine->followed || target == engine->options->targets.items)
				TRY(attach_group(state, *group, target->pid));
	}
	if (state->refusals == sites)
		return error_input("the kernel refused every site:%s",
				   buffer_text(&state->examples));
	if (state->refusals)
		notify(engine->options->notices, "skipped %zu site%s that the kernel refused%s%s",
		       state->refusals, plural(state->refusals),
		       state->refusals > REFUSALS_SHOWN ? ", among them:" : ":",
		       buffer_text(&state->examples));
	vec_each(probe, &engine->compiled->probes)
		engine->kernel_counts[probe->site->event->index].sites +=
			is_main_probe(probe) && !state->refused[probe->site->index];
	return NULL;
}

struct bprobe_error *attach_groups(struct engine *engine)
{
	struct attaching state = {
		.engine = engine,
		.refused = NEW_ARRAY(&engine->arena, bool, engine->model->sites.count)};
	struct bprobe_error *error = attach_all(&state);

	show_progress(engine, "attaching", 0, 0);
	buffer_release(&state.examples);
	return error;
}

struct bprobe_error *attach_again(struct engine *engine, pid_t pid)
{
	struct attaching state = {
		.engine = engine,
		.refused = NEW_ARRAY(&engine->arena, bool, engine->model->sites.count)};
	struct bprobe_error *error = NULL;

	vec_each(probe, &engine->compiled->probes)
		state.refused[probe->site->index] |= is_stopped(engine, probe);
	/* A multi link can still fire for the other threads; a single one is dead, and slow to
	 * close. */
	vec_each(attachment, &engine->attachments)
		if (attachment->pid == pid && attachment->mechanism == MECHANISM_UPROBE_MULTI)
			close_descriptor(&attachment->fd);
	forget_calls(engine, pid);
	vec_each(group, &engine->groups)
		if (!error && (*group)->probes.items[0]->site->kind == SITE_USER)
			error = attach_group(&state, *group, pid);
	show_progress(engine, "attaching", 0, 0);
	buffer_release(&state.examples);
	return error;
}
