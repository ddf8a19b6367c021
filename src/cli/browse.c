/* bprobe lines and bprobe vars. */
#include "cli/cli.h"

typedef struct bprobe_error *browser(struct bprobe_session *session, const char *place,
				     enum bprobe_format format, int fd);

static int browse(struct invocation *invocation, browser *print, const char *examples)
{
	struct bprobe_error *error = NULL;
	int fd;

	if (!invocation->word_count)
		usage_error("give a place, such as %s", examples);
	fd = open_output(invocation);
	for (size_t index = 0; !error && index < invocation->word_count; index++)
		error = print(invocation->session, invocation->words[index], invocation->format,
			      fd);
	return finish_output(invocation, fd, error);
}

static int run_lines(struct invocation *invocation)
{
	return browse(invocation, bprobe_lines, "vfs_read, ./app:main or ./app:main.c");
}

static int run_vars(struct invocation *invocation)
{
	return browse(invocation, bprobe_vars, "vfs_read:18 or ./app:main.c:42");
}

const struct command lines_command = {
	.name = "lines",
	.arguments = " PLACE...",
	.purpose = "Show the source, with the lines that can be probed numbered",
	.examples = "  bprobe lines ./app:main\n"
		    "  bprobe lines --source-dir ~/linux fs/read_write.c:450\n",
	.option_groups = OPTIONS_COMMON | OPTIONS_PLACES,
	.run = run_lines,
};

const struct command vars_command = {
	.name = "vars",
	.arguments = " PLACE...",
	.purpose = "Show the variables at a place, and which of them can be read",
	.examples = "  bprobe vars ./app:main.c:42\n"
		    "  bprobe vars --vmlinux ./vmlinux vfs_read:18\n",
	.option_groups = OPTIONS_COMMON | OPTIONS_PLACES,
	.run = run_vars,
};
