#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	int fd;

	resolve_specs(invocation);
	if (!bprobe_event_count(invocation->session))
		say("there is no spec to explain");
	fd = open_output(invocation);
	return finish_output(invocation, fd,
			     bprobe_explain(invocation->session, invocation->format, fd));
}

const struct command explain_command = {
	.name = "explain",
	.arguments = " SPEC... [-- CMD...]",
	.purpose = "Show where specs would probe and what they would fetch, without attaching",
	.examples = "  bprobe explain 'p:vfs_read file->f_inode->i_ino count'\n"
		    "  bprobe explain --format kernel --vmlinux ./vmlinux 'p:vfs_read:18 ret'\n"
		    "  bprobe explain --json 'usdt:./app:provider:name $arg1'\n",
	.option_groups = OPTIONS_COMMON | OPTIONS_PLACES | OPTIONS_SPECS | OPTIONS_FILE,
	.run = run,
	.formats = "text, json, kernel",
};
