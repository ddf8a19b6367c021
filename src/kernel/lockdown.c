#include "kernel/lockdown.h"

#include <bpf/bpf.h>
#include <string.h>

#include "arch/arch.h"
#include "base/file.h"

static bool loads_call_of(int helper)
{
	const struct bpf_insn code[] = {
		{.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
		{.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -WORD_SIZE},
		{.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = WORD_SIZE},
		{.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3},
		{.code = BPF_JMP | BPF_CALL, .imm = helper},
		{.code = BPF_ALU64 | BPF_MOV},
		{.code = BPF_JMP | BPF_EXIT}};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, "bprobe_feature", "GPL", code,
					       COUNT_OF(code), NULL);

	return program >= 0;
}

/*
 * Containers seldom mount securityfs. Without it, test two helpers: only a lockdown refuses
 * bpf_probe_read_kernel and allows bpf_probe_read_user.
 */
enum lockdown kernel_lockdown(void)
{
	AUTO_ARENA struct arena arena = {0};
	const char *modes = read_file(&arena, "/sys/kernel/security/lockdown");

	if (modes ? strstr(modes, "[confidentiality]") != NULL
		  : !loads_call_of(BPF_FUNC_probe_read_kernel) &&
			    loads_call_of(BPF_FUNC_probe_read_user))
		return LOCKDOWN_CONFIDENTIALITY;
	return modes && strstr(modes, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
}

struct bprobe_error *explain_lockdown(const char *what)
{
	return error_hint(
		error_system(0, "the kernel is locked down for confidentiality, and refuses to %s",
			     what),
		LOCKDOWN_REMEDY);
}
