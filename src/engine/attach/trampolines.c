#include "engine/attach/trampolines.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "engine/load/program.h"
#include "engine/state.h"
#include "kernel/tracefs.h"

static FALLIBLE link_trampoline(struct engine *engine, const struct probe *probe)
{
	struct load_group *group =
		NEW(&engine->arena, struct load_group, .is_trampoline = true,
		    .is_specialised = engine->options->driver != DRIVER_INTERPRETED &&
				      probe->routine->insns.count <= SPECIALISED_INSN_COUNT);
	int link;

	vec_push(&engine->arena, &group->probes, probe);
	vec_push(&engine->arena, &group->routines, probe->routine);
	TRY(load_program(engine, group, false));
	link = bpf_raw_tracepoint_open(NULL, group->programs[0]);
	if (link < 0)
		return error_system(errno, "fentry cannot probe %s", probe->site->label);
	vec_push(&engine->arena, &engine->groups, group);
	vec_push(&engine->arena, &engine->attachments,
		 {.fd = link,
		  .mechanism = MECHANISM_TRAMPOLINE,
		  .probes = group->probes,
		  .program = group->programs[0]});
	return NULL;
}

/* An entry and its return find each other by the trampoline's frame, so both get one or neither. */
static FALLIBLE link_trampolines(struct engine *engine, const struct site *site,
				 const char **blacklist)
{
	/* fentry would accept functions on the kprobe blacklist, but they are unsafe to probe. */
	*blacklist = *blacklist ?: read_kprobe_blacklist(&engine->arena);
	if (!*blacklist)
		return error_hint(error_system(errno, "cannot tell whether %s is safe to probe",
					       site->target.symbol),
				  "the list is in debugfs, which takes root");
	if (strstr(*blacklist, arena_printf(&engine->arena, "\t%s\n", site->target.symbol)))
		return error_input("%s cannot be probed: the kernel forbids it",
				   site->target.symbol);
	for (int is_for_entry = true; is_for_entry >= false; is_for_entry--)
		vec_each(probe, &engine->compiled->probes)
			if (probe->site == site && probe->is_for_entry == is_for_entry)
				TRY(link_trampoline(engine, probe));
	return NULL;
}

struct bprobe_error *attach_trampolines(struct engine *engine)
{
	const char *blacklist = NULL;

	vec_each(site, &engine->model->sites) {
		size_t groups = engine->groups.count, links = engine->attachments.count;
		struct bprobe_error *error = (*site)->placement.fits_trampoline
						     ? link_trampolines(engine, *site, &blacklist)
						     : NULL;

		if (!error)
			continue;
		if (engine->options->via & VIA_FENTRY)
			return error;
		error_discard(error);
		(*site)->placement.fits_trampoline = false;
		engine->groups.count = groups;
		while (engine->attachments.count > links)
			close_descriptor(
				&engine->attachments.items[--engine->attachments.count].fd);
	}
	return NULL;
}
