/* Probes on the kernel's instructions. Those that fit fentry are tried first, in trampolines.c. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "engine/attach/dynamic_events.h"
#include "engine/attach/perf.h"
#include "engine/attach/provider.h"
#include "engine/attach/refusal.h"

static FALLIBLE check(const struct engine *engine)
{
	if (!has_pmu(engine->options->features, false))
		return error_hint(
			error_system(
				0, "this kernel has no kprobes, so its functions cannot be probed"),
			"that takes CONFIG_KPROBE_EVENTS; `bprobe doctor` shows what works here");
	if (engine->options->via & VIA_KPROBE_MULTI &&
	    !has_multi_links(engine->options->features, false))
		return explain_no_multi_links("kprobe_multi");
	return NULL;
}

static bool needs_dynamic_event(const struct probe *probe)
{
	const struct site *site = probe->site;

	/* Only a dynamic event is armed again when its module comes back. */
	if (site->target.module && !site->match.is_shared_name && !site->match.is_optional)
		return true;
	/* The PMU cannot set a maxactive, and its default loses returns when many tasks sleep. */
	return site->target.is_deferred || (site->is_return && !probe->is_for_entry);
}

static int link_kprobe(struct engine *engine, const struct probe *probe,
		       struct attachment *attachment)
{
	attachment->mechanism =
		needs_dynamic_event(probe) ? MECHANISM_KPROBE_EVENT : MECHANISM_KPROBE;
	return link_perf_event(attachment->mechanism == MECHANISM_KPROBE_EVENT
				       ? open_dynamic_kprobe(engine, probe->site,
							     is_return_probe(probe), attachment)
				       : open_kprobe(probe->site, is_return_probe(probe)),
			       attachment->program, cookie_of(probe));
}

static FALLIBLE explain(int code, const struct site *site)
{
	if (site->target.is_deferred && code == EADDRNOTAVAIL)
		return error_input("%s has several functions named %s, which can be probed only "
				   "once it is loaded",
				   site->target.module, site->target.symbol);
	if (code == ENOENT || code == EADDRNOTAVAIL)
		return error_input("the kernel has no single function %s any more",
				   site->target.symbol);
	if (site->match.is_shared_name && site->target.address)
		return error_input("%s at 0x%" PRIx64
				   " cannot be probed: the kernel keeps kprobes away from it",
				   site->label, site->target.address);
	return error_input("%s cannot be probed: the kernel keeps kprobes away from it",
			   site->label);
}

/* From Linux 6.14 fprobe sits on the function graph tracer, and no longer has a rethook. */
static bool saves_all_registers(struct kernel *kernel)
{
	struct btf_types *types;
	const struct type *fprobe = succeeded(kernel_types(kernel, NULL, &types))
					    ? btf_types_named(types, TYPE_STRUCT, "fprobe")
					    : NULL;

	if (fprobe)
		vec_each(member, type_members(fprobe))
			if (same(member->name, "rethook"))
				return true;
	return false;
}

/* Whether kprobe_multi gives the probe all the registers that it reads. */
static bool multi_link_has_registers(const struct engine *engine, const struct probe *probe)
{
	register_set saved = graph_tracer_registers(probe->routine->hook == HOOK_KRETPROBE);
	/* A pinned set's filter can later ask for any register. */
	register_set needed = engine->mode.replaces_plans ? ~(register_set)0 : 0;

	vec_each(insn, &probe->routine->insns)
		needed |= insn->code == OP_CONTEXT	  ? REGISTER_BIT(insn->operand)
			  : insn->code == OP_KERNEL_STACK ? REGISTER_BIT(REGISTER_SP)
							  : 0;
	return !(needed & ~saved) || saves_all_registers(engine->options->kernel);
}

/* kprobe_multi hooks only entries, and has one cookie for an address. */
static bool fits_multi(struct engine *engine, const struct load_group *group,
		       const struct probe *probe, struct table *addresses)
{
	const struct site *site = probe->site;
	void **taken;

	if (!(site->match.is_optional || group->needs_multi) || !site->target.address ||
	    site->target.symbol_offset || site->spec->maxactive ||
	    !multi_link_has_registers(engine, probe))
		return false;
	taken = table_slot(&engine->arena, addresses, &site->target.address,
			   sizeof(site->target.address));
	return !*taken && (*taken = (void *)site);
}

const struct link_provider kprobe_links = {.action = "attach kprobes",
					   .check = check,
					   .link = link_kprobe,
					   .explain = explain,
					   .multi_mechanism = MECHANISM_KPROBE_MULTI,
					   .multi_via = VIA_KPROBE_MULTI,
					   .fits_multi = fits_multi};
