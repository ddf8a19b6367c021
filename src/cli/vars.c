#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	int fd, status = 0;

	if (!invocation->word_count)
		usage_error("give a place, such as vfs_read:18 or ./app:main.c:42");
	fd = open_output(invocation);
	for (size_t index = 0; !status && index < invocation->word_count; index++)
		status = report(bprobe_vars(invocation->session, invocation->words[index],
					    invocation->format, fd));
	return status;
}

const struct command vars_command = {
	"vars",
	" PLACE...",
	"Show the variables at a place, and which of them can be read",
	"  bprobe vars ./app:main.c:42\n"
	"  bprobe vars --vmlinux ./vmlinux vfs_read:18\n",
	OPTIONS_COMMON | OPTIONS_PLACES,
	run,
};
