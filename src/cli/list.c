#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	struct bprobe_error *error = NULL;
	int fd;

	if (!invocation->word_count)
		usage_error(
			"give a pattern, such as 'p:vfs_*', 'p:./app:*', 'usdt:*' or 't:sched:*'");
	fd = open_output(invocation);
	for (size_t index = 0; !error && index < invocation->word_count; index++)
		error = bprobe_list(invocation->session, invocation->words[index],
				    invocation->verbose, invocation->format, fd);
	return finish_output(invocation, fd, error);
}

const struct command list_command = {
	.name = "list",
	.arguments = " PATTERN...",
	.purpose = "List what can be probed, one spec a line",
	.examples = "  bprobe list -v 'p:vfs_*'\n"
		    "  bprobe list 'p:./app:*'\n"
		    "  bprobe list -p 4242 'usdt:*'\n"
		    "  bprobe list 'struct sock' './app:struct request'\n"
		    "  bprobe list 't:sched:*'\n",
	.option_groups = OPTIONS_COMMON | OPTIONS_PLACES | OPTIONS_VERBOSE,
	.run = run,
};
