#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	if (invocation->word_count)
		usage_error("doctor takes no arguments");
	return report(bprobe_doctor(invocation->format, open_output(invocation)));
}

const struct command doctor_command = {
	"doctor",
	"",
	"Show what this kernel and these privileges allow, and how to close each gap",
	"  bprobe doctor\n  bprobe doctor --json\n",
	OPTIONS_COMMON,
	run,
};
