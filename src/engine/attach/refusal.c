/* Turns the kernel's bare errno into the cause. */
#include "engine/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "kernel/lockdown.h"

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

struct bprobe_error *explain_denial(const char *what)
{
	bool has_both = has_capability(CAP_BPF) && has_capability(CAP_PERFMON);

	if (!has_capability(CAP_SYS_ADMIN))
		return error_hint(error_system(0, "no permission to %s", what),
				  has_both ? "this kernel wants more than CAP_BPF and CAP_PERFMON "
					     "for it; see `bprobe doctor`"
					   : "run bprobe as root, or with CAP_BPF and CAP_PERFMON");
	if (kernel_lockdown() == LOCKDOWN_CONFIDENTIALITY)
		return explain_lockdown(what);
	return error_hint(
		error_system(0, "the kernel refuses to %s, even for root", what),
		"a container's limits or a security policy forbid it; see `bprobe doctor`");
}

static FALLIBLE out_of_descriptors(void)
{
	return error_hint(error_system(EMFILE, "this many sites need more descriptors"),
			  "raise the limit with ulimit -n, or narrow the glob");
}

struct bprobe_error *explain_load_failure(int code)
{
	if (code == EPERM || (code == EACCES && !has_capability(CAP_SYS_ADMIN)))
		return explain_denial("load BPF programs");
	if (code == EMFILE)
		return out_of_descriptors();
	if (code == ENOSYS)
		return error_system(0, "this kernel has no BPF");
	if (code == ENOMEM)
		return error_hint(error_system(code, "cannot create the BPF maps"),
				  "try a smaller --buffer or --max-keys");
	if (kernel_lockdown() == LOCKDOWN_CONFIDENTIALITY)
		return explain_lockdown("load a BPF program that reads its memory");
	return error_hint(error_system(code, "the kernel did not accept bprobe's BPF program"),
			  "bprobe needs Linux 6.1 or later; --verifier-log shows the details");
}

static FALLIBLE explain_site(int code, const struct site *site)
{
	if (code == EILSEQ)
		return error_input("%s is not the start of an instruction", site->label);
	if (site->is_deferred && code == EADDRNOTAVAIL)
		return error_input("%s has several functions named %s, which can be probed only "
				   "once it is loaded",
				   site->module, site->symbol);
	if (site->kind == SITE_KERNEL && (code == ENOENT || code == EADDRNOTAVAIL))
		return error_input("the kernel has no single function %s any more", site->symbol);
	if (site->kind == SITE_KERNEL && site->is_shared_name && site->address)
		return error_input("%s at 0x%" PRIx64
				   " cannot be probed: the kernel keeps kprobes away from it",
				   site->label, site->address);
	if (site->kind == SITE_KERNEL)
		return error_input("%s cannot be probed: the kernel keeps kprobes away from it",
				   site->label);
	if (site->kind == SITE_USER && code == EINVAL)
		return error_input(
			"%s cannot be probed: is another probe there with a different semaphore?",
			site->label);
	return error_input("%s cannot be probed: the kernel does not support it", site->label);
}

struct bprobe_error *explain_attach_failure(int code, const struct site *site)
{
	static const char *const actions[] = {[SITE_KERNEL] = "attach kprobes",
					      [SITE_USER] = "attach uprobes",
					      [SITE_TRACEPOINT] = "attach to tracepoints"};
	const int kernel_not_supported = 524;

	if (code == EPERM || code == EACCES)
		return explain_denial(actions[site->kind]);
	if (code == EMFILE)
		return out_of_descriptors();
	if (code == EILSEQ || code == EINVAL || code == ENOENT || code == EADDRNOTAVAIL ||
	    code == EOPNOTSUPP || code == ENOEXEC || code == ERANGE || code == EBUSY ||
	    code == kernel_not_supported)
		return error_in_source(
			error_locate(explain_site(code, site), site->spec->place.span),
			site->spec->text, site->spec->origin);
	return error_system(code, "cannot attach to %s", site->label);
}
