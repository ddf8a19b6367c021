#include "cli/cli.h"
#include "cli/descriptors.h"
#include "cli/embedded.h"
#include "cli/progress.h"
#include "cli/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {
	&run_command,	 &attach_command, &explain_command, &list_command,
	&lines_command,	 &vars_command,	  &graph_command,   &status_command,
	&read_command,	 &append_command, &enable_command,  &disable_command,
	&filter_command, &detach_command, &doctor_command,  NULL};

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
	fputs("\nTry:  bprobe attach 'p:vfs_read $arg1'\n      bprobe run opensnoop\n      bprobe "
	      "COMMAND --help\n"
	      "\n`bprobe help TOPIC` prints a page of the manual:",
	      stream);
	for (size_t index = 0; embedded_pages[index].name; index++)
		fprintf(stream, "%s%s", index % 8 ? " " : "\n      ", embedded_pages[index].name);
	fputc('\n', stream);
}

static const struct command *command_named(const char *name)
{
	const struct command *const *command = commands;

	while (*command && strcmp(name, (*command)->name) != 0)
		command++;
	return *command;
}

/* `graph` is both a command and a page. */
static void print_topic(const char *name)
{
	const struct command *command = command_named(name);
	const struct embedded_file *page = find_embedded(embedded_pages, name);
	struct tool tool;

	if (command)
		print_command_help(command);
	if (page)
		printf("%s%s", command ? "\n" : "", page->text);
	if (command || page)
		return;
	for (page = embedded_pages; !find_embedded(embedded_tools, name) && page->name; page++)
		if (!strncmp(name, page->name, 4))
			usage_error("there is no topic '%s'; did you mean '%s'?", name, page->name);
	if (!find_embedded(embedded_tools, name))
		usage_error("there is no command, page or tool '%s'; `bprobe help` and `bprobe "
			    "run` list them",
			    name);
	tool_open(name, &tool);
	print_tool_help(&tool);
	tool_release(&tool);
}

static const struct command *find_command(const char *name)
{
	if (command_named(name))
		return command_named(name);
	if (find_embedded(embedded_tools, name))
		usage_error("there is no command '%s'; did you mean: bprobe run %s", name, name);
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

void begin_invocation(struct invocation *invocation)
{
	struct bprobe_options options = {
		.size = sizeof(options), .notice = show_notice, .progress = show_progress};

	bprobe_destroy(invocation->session);
	free((void *)invocation->room);
	*invocation = (struct invocation){.look = BPROBE_LOOK_PRETTY_ON_TERMINAL};
	exit_on(bprobe_create(&options, &invocation->session));
}

int main(int argc, char **argv)
{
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
			print_topic(argv[2]);
		else
			print_help(stdout);
		return finish_printing();
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("bprobe %s\n", bprobe_version());
		return finish_printing();
	}
	command = find_command(argv[1]);
	begin_invocation(&invocation);
	parse_options(command, argc - 1, argv + 1, &invocation);
	status = command->run(&invocation);
	bprobe_destroy(invocation.session);
	return status;
}
