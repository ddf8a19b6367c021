#include "cli/tool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/embedded.h"

#define TOOL_SIZE_MAX (1 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACES " \t"

static void *checked(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

static void read_own_tool(struct tool *tool)
{
	FILE *file = fopen(tool->name, "re");

	tool->text = checked(calloc(TOOL_SIZE_MAX + 2, 1));
	tool->length = file ? fread(tool->text, 1, TOOL_SIZE_MAX + 1, file) : 0;
	if (!file || ferror(file))
		usage_error("cannot read %s: %s", tool->name, strerror(errno));
	if (tool->length > TOOL_SIZE_MAX)
		usage_error("a tool can have 1 MiB, and %s has more", tool->name);
	fclose(file);
}

__attribute__((noreturn)) static void no_such_tool(const char *name)
{
	if (!access(name, F_OK))
		usage_error("there is no tool '%s'; for that file, write ./%s", name, name);
	for (size_t length = strlen(name); length >= 4; length--)
		for (const struct embedded_file *file = embedded_tools; file->name; file++)
			if (!strncmp(file->name, name, length))
				usage_error("there is no tool '%s'; did you mean '%s'? `bprobe "
					    "run` lists them",
					    name, file->name);
	usage_error("there is no tool '%s'; `bprobe run` lists them", name);
}

/* Takes the first word off the text. */
static char *take_word(const char **text)
{
	size_t length = strcspn(*text, SPACES);
	char *word = checked(strndup(*text, length));

	*text += length + strspn(*text + length, SPACES);
	return word;
}

static void read_directive(struct tool *tool, const char *line, unsigned number)
{
	char *word = take_word(&line);

	if (!strcmp(word, "argument") && *line && !tool->argument) {
		tool->argument = take_word(&line);
		tool->default_value = *line ? checked(strdup(line)) : NULL;
	} else if (!strcmp(word, "option") && *line == '-' &&
		   strspn(line, "-") < strcspn(line, SPACES) &&
		   tool->option_count < TOOL_OPTION_MAX) {
		tool->options[tool->option_count++] = checked(strdup(line));
	} else {
		usage_error("%s:%u: after #: comes `argument NAME [DEFAULT]`, once, or `option "
			    "-OPTION [VALUE]`",
			    tool->name, number);
	}
	free(word);
}

/* Takes a line off the text, without the spaces around it. */
static char *take_line(const char **text)
{
	const char *start = *text + strspn(*text, SPACES);
	size_t length = strcspn(start, "\r\n");

	*text = start + length;
	*text += !strncmp(*text, "\r\n", 2) ? 2 : **text != '\0';
	while (length && strchr(SPACES, start[length - 1]))
		length--;
	return checked(strndup(start, length));
}

static void read_comments(struct tool *tool)
{
	const char *text = tool->text + (strncmp(tool->text, BYTE_ORDER_MARK, 3) ? 0 : 3);
	bool is_help = true;
	size_t size;
	FILE *help = checked(open_memstream(&tool->help, &size));

	for (unsigned number = 1; *text; number++) {
		char *line = take_line(&text), *safe;

		if (!strncmp(line, "#:", 2)) {
			read_directive(tool, line + 2 + strspn(line + 2, SPACES), number);
		} else if (*line != '#') {
			is_help &= !*line && !tool->summary;
		} else if (is_help && line[1] != '!') {
			safe = bprobe_escape(line + 1 + (line[1] == ' '));
			fprintf(help, "%s\n", safe);
			if (tool->summary)
				free(safe);
			else
				tool->summary = safe;
		}
		free(line);
	}
	fclose(help);
	while (size > 1 && tool->help[size - 2] == '\n')
		tool->help[--size] = '\0';
}

void tool_open(const char *name, struct tool *tool)
{
	const struct embedded_file *file = find_embedded(embedded_tools, name);

	*tool = (struct tool){.name = name};
	if (strchr(name, '/')) {
		read_own_tool(tool);
	} else if (file) {
		tool->text = checked(strdup(file->text));
		tool->length = strlen(file->text);
	} else {
		no_such_tool(name);
	}
	read_comments(tool);
}

void tool_release(struct tool *tool)
{
	free(tool->text);
	free(tool->summary);
	free(tool->help);
	free(tool->argument);
	free(tool->default_value);
	for (size_t index = 0; index < tool->option_count; index++)
		free(tool->options[index]);
}

/* The length of the kind of probe that the value starts with, or 0. bpftrace's get their hint. */
static size_t kind_length(const char *value)
{
	static const char *const kinds[] = {"p",	 "r",	   "t",		 "usdt",
					    "profile",	 "perf",   "watch",	 "kprobe",
					    "kretprobe", "uprobe", "uretprobe",	 "kfunc",
					    "fentry",	 "fexit",  "tracepoint", NULL};
	size_t length = strcspn(value, ":");

	for (const char *const *kind = kinds; *kind; kind++)
		if (strlen(*kind) == length && !strncmp(*kind, value, length) && value[length] &&
		    value[length + 1] != ':')
			return length + 1;
	return 0;
}

/* After p:, the value's own kind counts. After r:, it can start with p: or r:. */
static void put_place(FILE *out, const struct tool *tool, char kind, const char *value)
{
	size_t own = kind_length(value);

	if (kind == 'r' && own && (!strncmp(value, "t:", 2) || !strncmp(value, "usdt:", 5)))
		usage_error("%s needs a function, and %s is a single point", tool->name, value);
	if (kind == 'r' && own == 2)
		fprintf(out, "r:%s", value + own);
	else if (own)
		fputs(value, out);
	else
		fprintf(out, "%c:%s", kind, value);
}

/* A bare number takes the unit of the default, so that `fileslower 10` means what it does in bcc.
 */
static const char *implied_unit(const struct tool *tool, const char *value)
{
	const char *digits = "0123456789.", *usual = tool->default_value ?: "";

	return strspn(usual, digits) && !value[strspn(value, digits)]
		       ? usual + strspn(usual, digits)
		       : "";
}

char *tool_fill_in(const struct tool *tool, const char *text, const char *value)
{
	size_t name_length = strlen(tool->argument ?: ""), size;
	char *filled;
	FILE *out = checked(open_memstream(&filled, &size));

	for (const char *at = text; *at;) {
		size_t kind = kind_length(at);
		const char *name = at + kind + 2;

		if (!tool->argument || strncmp(at + kind, "${", 2) != 0 ||
		    strncmp(name, tool->argument, name_length) != 0 || name[name_length] != '}') {
			fputc(*at++, out);
			continue;
		}
		if (kind == 2 && strchr("pr", *at))
			put_place(out, tool, *at, value);
		else
			fprintf(out, "%.*s%s%s", (int)kind, at, value, implied_unit(tool, value));
		at = name + name_length + 1;
	}
	fclose(out);
	return filled;
}

void print_tool_help(const struct tool *tool)
{
	printf("usage: bprobe run %s", tool->name);
	if (tool->argument)
		printf(tool->default_value ? " [%s]" : " %s", tool->argument);
	printf(" [OPTIONS] [-- CMD...]\n\n%s\n", tool->help);
	if (tool->default_value)
		printf("%s is %s unless you give it.\n", tool->argument, tool->default_value);
	puts("The options are those of `bprobe attach`. --show prints the specs.");
}
