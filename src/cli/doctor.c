#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	int fd;

	if (invocation->word_count)
		usage_error("doctor takes no arguments");
	fd = open_output(invocation);
	return finish_output(invocation, fd, bprobe_doctor(invocation->format, fd));
}

const struct command doctor_command = {
	.name = "doctor",
	.arguments = "",
	.purpose = "Show what this kernel and these privileges allow, and how to close each gap",
	.examples = "  bprobe doctor\n  bprobe doctor --json\n",
	.option_groups = OPTIONS_COMMON,
	.run = run,
};
