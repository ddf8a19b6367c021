/* bprobe run: turns a tool into the arguments of `attach`. */
#include "cli/cli.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "cli/embedded.h"
#include "cli/tool.h"

/* The arguments for `attach`. They live until the process ends, as argv does. */
static struct {
	char **words;
	size_t count;
} line;

static int list_tools(void)
{
	for (const struct embedded_file *file = embedded_tools; file->name; file++) {
		struct tool tool;

		tool_open(file->name, &tool);
		printf("%-15s %s\n", tool.name, tool.summary);
		tool_release(&tool);
	}
	return finish_printing();
}

static const char *argument_of(const struct tool *tool, const struct invocation *invocation)
{
	const char *value = invocation->word_count > 1 ? invocation->words[1] : tool->default_value;

	if (invocation->word_count > (tool->argument ? 2 : 1))
		usage_error("%s takes %s argument; see `bprobe run %s --help`", tool->name,
			    tool->argument ? "one" : "no", tool->name);
	if (tool->argument && (!value || !*value))
		usage_error("%s needs a %s; see `bprobe run %s --help`", tool->name, tool->argument,
			    tool->name);
	if (value && strpbrk(value, "\r\n"))
		usage_error("the %s of %s is one line", tool->argument, tool->name);
	return value;
}

/* These are for `bprobe read`, if the tool is pinned. */
static bool only_prints(const char *option)
{
	static const char *const options[] = {"-i",	"--interval", "--top",
					      "--sort", "--pending",  NULL};
	const char *const *each = options;

	while (*each && strcmp(*each, option) != 0)
		each++;
	return *each;
}

static void add_option(char *option, bool is_pinned)
{
	char *value = option + strcspn(option, " \t");

	if (*value)
		*value++ = '\0';
	value += strspn(value, " \t");
	if (is_pinned && only_prints(option)) {
		free(option);
		return;
	}
	line.words[line.count++] = option;
	if (*value)
		line.words[line.count++] = value;
}

/* The option for the format that the file's name implies; or NULL. */
static char *format_by_name(const char *path)
{
	if (path && !fnmatch("*.svg", path, FNM_CASEFOLD))
		return "--format=flamegraph";
	return path && (!fnmatch("*.pprof", path, 0) || !fnmatch("*.pb.gz", path, 0))
		       ? "--format=pprof"
		       : NULL;
}

/* The tool's options come first, so that the user's win. */
static void make_line(const struct tool *tool, const char *value,
		      const struct invocation *invocation)
{
	size_t command_length = 0;

	while (invocation->command && invocation->command[command_length])
		command_length++;
	line.words = (char **)calloc(2 * tool->option_count + invocation->given_count +
					     command_length + 4,
				     sizeof(char *));
	if (!line.words)
		abort();
	line.words[line.count++] = "attach";
	for (size_t index = 0; index < tool->option_count; index++)
		add_option(tool_fill_in(tool, tool->options[index], value), invocation->pin);
	if (!invocation->has_format && format_by_name(invocation->output_path))
		line.words[line.count++] = format_by_name(invocation->output_path);
	for (size_t index = 0; index < invocation->given_count; index++)
		line.words[line.count++] = invocation->given[index];
	if (command_length)
		line.words[line.count++] = "--";
	for (size_t index = 0; index < command_length; index++)
		line.words[line.count++] = invocation->command[index];
}

static void print_quoted(const char *word)
{
	bool is_plain =
		*word &&
		!word[strspn(
			word,
			"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./=:,%+")];

	fputs(is_plain ? " " : " '", stdout);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*word);
	fputs(is_plain ? "" : "'", stdout);
}

static int show_command(const struct invocation *invocation)
{
	size_t option_end =
		invocation->command ? (size_t)(invocation->command - line.words) - 1 : line.count;
	bool is_long = bprobe_list_spec(invocation->session, 1);
	const char *spec;

	fputs("bprobe", stdout);
	for (size_t index = 0; index < option_end; index++)
		print_quoted(line.words[index]);
	for (size_t index = 0; (spec = bprobe_list_spec(invocation->session, index)); index++) {
		fputs(is_long ? " \\\n   " : "", stdout);
		print_quoted(spec);
	}
	for (size_t index = option_end; index < line.count; index++)
		print_quoted(line.words[index]);
	putchar('\n');
	return finish_printing();
}

static void resolve_tool(struct invocation *invocation)
{
	for (size_t index = 0; index < invocation->file_count; index++)
		exit_on(bprobe_add_spec_file(invocation->session, invocation->files[index]));
	exit_on(bprobe_resolve(invocation->session));
}

static int run_tool(struct tool *tool, struct invocation *invocation)
{
	const char *value = argument_of(tool, invocation);
	bool shows_command = invocation->shows_command;
	/* The library names what is wrong with a file that has NULs. */
	bool is_text = strlen(tool->text) == tool->length;
	char *text = tool_fill_in(tool, tool->text, value);
	struct bprobe_error *error;

	make_line(tool, value, invocation);
	begin_invocation(invocation);
	parse_options(&attach_command, (int)line.count, line.words, invocation);
	if (invocation->word_count)
		usage_error("%s: an option takes no value '%s'", tool->name, invocation->words[0]);
	error = bprobe_add_spec_text(invocation->session, is_text ? text : tool->text,
				     is_text ? strlen(text) : tool->length, tool->name);
	free(text);
	exit_on(error);
	return shows_command ? show_command(invocation) : attach_with(invocation, resolve_tool);
}

static int run(struct invocation *invocation)
{
	static struct tool tool;

	if (!invocation->word_count && invocation->wants_help) {
		print_command_help(&run_command);
		return finish_printing();
	}
	if (!invocation->word_count &&
	    (invocation->given_count || invocation->command || invocation->shows_command))
		usage_error("give a tool's name; `bprobe run` lists them");
	if (!invocation->word_count)
		return list_tools();
	tool_open(invocation->words[0], &tool);
	if (!invocation->wants_help)
		return run_tool(&tool, invocation);
	print_tool_help(&tool);
	return finish_printing();
}

const struct command run_command = {
	.name = "run",
	.arguments = " [TOOL [ARGUMENT]] [-- CMD...]",
	.purpose = "Run a ready-made tool, or list them all",
	.examples = "  bprobe run\n"
		    "  bprobe run opensnoop -p 4242\n"
		    "  bprobe run funclatency libc:malloc -- ./app\n"
		    "  bprobe run tcplife --show\n",
	.option_groups = OPTIONS_COMMON | OPTIONS_PLACES | OPTIONS_SPECS | OPTIONS_FILE |
			 OPTIONS_RUN | OPTIONS_PIN | OPTIONS_TOOL,
	.run = run,
	.formats = EVENT_FORMATS,
};
