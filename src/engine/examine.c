/* What `doctor` reports. */
#include "engine/internal.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/capability.h>

#include "symbols/tracefs.h"

static struct finding bpf_programs(struct arena *arena)
{
	const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV},
					   {.code = BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = BPF_F_SLEEPABLE);
	AUTO_CLOSE int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, "bprobe_feature", "GPL", nothing, 2, &options);
	AUTO_ERROR struct bprobe_error *error = program < 0 ? explain_load_failure(errno) : NULL;

	return (struct finding){
		"bpf", !error,
		error ? arena_strdup(arena, error->message) : "sleepable programs load",
		"nothing can be attached; explain and list still work",
		error && error->hint ? arena_strdup(arena, error->hint) : "use another kernel"};
}

/* An event for a name that cannot exist gets as far as the kernel's checks, and no further. */
static struct finding probes(const char *name, const char *pmu, const char *cost,
			     const char *option)
{
	struct perf_event_attr attributes = {.type = pmu_type(pmu),
					     .config1 = (uintptr_t) "/no such thing"};
	AUTO_CLOSE int event = has_pmu(pmu) ? open_perf_event(&attributes, -1, 0) : -1;
	bool is_refused = errno == EPERM || errno == EACCES;

	if (!has_pmu(pmu))
		return (struct finding){name, false, "not built into this kernel", cost, option};
	return (struct finding){
		name, event >= 0 || !is_refused,
		is_refused ? "the kernel refuses them" : "available", cost,
		has_capability(CAP_SYS_ADMIN)
			? "lift the lockdown or the security policy that forbids them"
			: "run bprobe as root"};
}

static struct finding kernel_addresses(struct arena *arena)
{
	struct kernel kernel = {arena};
	bool works = succeeded(kernel_load_symbols(&kernel)) && !kernel.hides_addresses;

	return (struct finding){
		"kallsyms", works, works ? "addresses are visible" : "addresses are hidden",
		"no @symbol, no names in kernel stacks, no functions that share a name",
		"run bprobe as root, with kernel.kptr_restrict below 2"};
}

static struct finding simple(const char *name, bool works, const char *cost, const char *remedy)
{
	return (struct finding){name, works, works ? "available" : "not available", cost, remedy};
}

finding_vec examine_system(struct arena *arena)
{
	bool is_admin = has_capability(CAP_SYS_ADMIN),
	     has_both = has_capability(CAP_BPF) && has_capability(CAP_PERFMON);
	AUTO_CLOSE int tracefs = -1;
	struct finding all[] = {
		{"privileges", is_admin || has_both,
		 is_admin   ? "CAP_SYS_ADMIN"
		 : has_both ? "CAP_BPF and CAP_PERFMON"
			    : "neither CAP_SYS_ADMIN nor CAP_BPF with CAP_PERFMON",
		 "nothing can be attached; explain and list still work", "run bprobe as root"},
		simple("btf", succeeded(kernel_require_btf()), "nothing can be attached",
		       "use a kernel built with CONFIG_DEBUG_INFO_BTF"),
		bpf_programs(arena),
		probes("kprobes", "kprobe", "kernel functions cannot be probed",
		       "use a kernel built with CONFIG_KPROBE_EVENTS"),
		probes("uprobes", "uprobe", "programs and USDT cannot be probed",
		       "use a kernel built with CONFIG_UPROBE_EVENTS"),
		simple("tracefs", succeeded(tracefs_open(&tracefs)),
		       "no tracepoints, no waiting for modules, and return probes miss many "
		       "sleeping calls",
		       "run bprobe as root, on a kernel built with CONFIG_FTRACE"),
		kernel_addresses(arena),
		simple("uprobe_multi", has_multi_links(true),
		       "each site in a program takes a tenth of a second to detach",
		       "use Linux 6.10 or later"),
		simple("kprobe_multi", has_pmu("kprobe") && has_multi_links(false),
		       "wide kernel globs are slow to attach and detach",
		       "use a kernel built with CONFIG_FPROBE"),
	};

	return (finding_vec){arena_copy(arena, all, sizeof(all)), COUNT_OF(all), COUNT_OF(all)};
}
