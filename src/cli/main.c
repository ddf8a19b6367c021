#include "cli/cli.h"
#include "cli/descriptors.h"
#include "cli/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {
	&attach_command,  &explain_command, &list_command,   &lines_command,  &vars_command,
	&graph_command,	  &status_command,  &read_command,   &append_command, &enable_command,
	&disable_command, &filter_command,  &detach_command, &doctor_command, NULL};

/* Prints the message in one write, since a traced command shares the stream. */
static void say_listed(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		abort();
	clear_progress();
	fprintf(stderr, "bprobe: %s\n", text);
	free(text);
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_listed(format, arguments);
	va_end(arguments);
}

void usage_error(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_listed(format, arguments);
	va_end(arguments);
	exit(EXIT_USAGE);
}

int report(struct bprobe_error *error)
{
	char *text;
	int status;

	if (!error)
		return EXIT_SUCCESS;
	text = bprobe_error_report(error);
	say("%s", text);
	free(text);
	status = bprobe_error_is_input(error) ? EXIT_USAGE : EXIT_FAILURE;
	bprobe_error_free(error);
	return status;
}

void exit_on(struct bprobe_error *error)
{
	if (error)
		exit(report(error));
}

int finish_printing(void)
{
	if (!fflush(stdout))
		return EXIT_SUCCESS;
	say("cannot write the output: %s", strerror(errno));
	return EXIT_FAILURE;
}

int open_output(const struct invocation *invocation)
{
	const char *path = invocation->output_path;
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : STDOUT_FILENO;

	if (fd < 0) {
		say("cannot write to %s: %s", path, strerror(errno));
		exit(EXIT_FAILURE);
	}
	return fd;
}

int finish_output(const struct invocation *invocation, int fd, struct bprobe_error *error)
{
	off_t end = invocation->output_path ? lseek(fd, 0, SEEK_CUR) : -1;

	/* ftruncate fails for a device, which has nothing to cut. */
	if (end > 0 || (!end && !error))
		(void)!ftruncate(fd, end);
	return report(error);
}

void add_specs(struct invocation *invocation)
{
	if (!invocation->word_count && !invocation->file_count)
		usage_error("give a spec, such as 'p:vfs_read $arg1', or -F FILE");
	for (size_t index = 0; index < invocation->file_count; index++)
		exit_on(bprobe_add_spec_file(invocation->session, invocation->files[index]));
	for (size_t index = 0; index < invocation->word_count; index++)
		exit_on(bprobe_add_spec(invocation->session, invocation->words[index]));
}

void resolve_specs(struct invocation *invocation)
{
	add_specs(invocation);
	exit_on(bprobe_resolve(invocation->session));
}

static void print_help(FILE *stream)
{
	fputs("usage: bprobe COMMAND [OPTIONS] ...\n\nProbes the kernel, programs and USDT "
	      "points.\n\n",
	      stream);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-8s %s\n", (*command)->name, (*command)->purpose);
	fputs("\nTry:  bprobe attach 'p:vfs_read $arg1'\n      bprobe COMMAND --help\n", stream);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp(name, (*command)->name))
			return *command;
	if (strchr(name, ':'))
		usage_error("a command comes first; did you mean: bprobe attach SPEC");
	for (const struct command *const *command = commands; *command; command++)
		if (!strncmp(name, (*command)->name, 3))
			usage_error("there is no command '%s'; did you mean '%s'?", name,
				    (*command)->name);
	usage_error("there is no command '%s'; `bprobe --help` lists them", name);
}

static void show_notice(void *context, const char *text)
{
	(void)context;
	say("%s", text);
}

int main(int argc, char **argv)
{
	struct bprobe_options options = {
		.size = sizeof(options), .notice = show_notice, .progress = show_progress};
	static struct invocation invocation;
	const struct command *command;
	int status;

	prepare_descriptors();
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		if (argc > 2)
			print_command_help(find_command(argv[2]));
		else
			print_help(stdout);
		return finish_printing();
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("bprobe %s\n", bprobe_version());
		return finish_printing();
	}
	command = find_command(argv[1]);
	exit_on(bprobe_create(&options, &invocation.session));
	parse_options(command, argc - 1, argv + 1, &invocation);
	status = command->run(&invocation);
	bprobe_destroy(invocation.session);
	return status;
}
