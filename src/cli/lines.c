#include "cli/cli.h"

static int run(struct invocation *invocation)
{
	int fd, status = 0;

	if (!invocation->word_count)
		usage_error("give a place, such as vfs_read, ./app:main or ./app:main.c");
	fd = open_output(invocation);
	for (size_t index = 0; !status && index < invocation->word_count; index++)
		status = report(bprobe_lines(invocation->session, invocation->words[index],
					     invocation->format, fd));
	return status;
}

const struct command lines_command = {
	"lines",
	" PLACE...",
	"Show the source, with the lines that can be probed numbered",
	"  bprobe lines ./app:main\n"
	"  bprobe lines --source-dir ~/linux fs/read_write.c:450\n",
	OPTIONS_COMMON | OPTIONS_PLACES,
	run,
};
