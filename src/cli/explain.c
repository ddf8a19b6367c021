#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	resolve_specs(invocation);
	if (!bprobe_event_count(invocation->session))
		say("there is no spec to explain");
	return report(
		bprobe_explain(invocation->session, invocation->format, open_output(invocation)));
}

const struct command explain_command = {
	"explain",
	" SPEC... [-- CMD...]",
	"Show where specs would probe and what they would fetch, without attaching",
	"  bprobe explain 'p:vfs_read file->f_inode->i_ino count'\n"
	"  bprobe explain --format kernel --vmlinux ./vmlinux 'p:vfs_read:18 ret'\n"
	"  bprobe explain --json 'usdt:./app:provider:name $arg1'\n",
	OPTIONS_COMMON | OPTIONS_PLACES | OPTIONS_SPECS,
	run,
};
