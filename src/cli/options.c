/* One table gives the options, their help, and which commands take them. */
#include "cli/child.h"
#include "cli/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keys below this are also short options. A setting goes to the library under its own name. */
enum {
	SETTING = 256,
	FORMAT,
	JSON,
	TOP,
	PENDING,
	PIN,
	USER,
	PRETTY,
	RAW,
	TIME,
	SORT,
	SHOW,
	FIRST_INDEX
};

static const struct option_row {
	const char *name;
	int key;
	const char *value;
	unsigned group;
	const char *help; /* NULL if it is the command's formats */
} rows[] = {
	{.name = "pid",
	 .key = 'p',
	 .value = "PID",
	 .group = OPTIONS_PLACES,
	 .help = "only this process, with all its threads (repeatable)"},
	{.name = "follow",
	 .key = 'f',
	 .group = OPTIONS_SPECS,
	 .help = "and its descendants, present and future"},
	{.name = "tid",
	 .key = SETTING,
	 .value = "TID",
	 .group = OPTIONS_SPECS,
	 .help = "only this thread"},
	{.name = "comm",
	 .key = SETTING,
	 .value = "GLOB",
	 .group = OPTIONS_SPECS,
	 .help = "only tasks with such a name"},
	{.name = "uid",
	 .key = SETTING,
	 .value = "USER",
	 .group = OPTIONS_SPECS,
	 .help = "only this user's tasks"},
	{.name = "cgroup",
	 .key = SETTING,
	 .value = "PATH",
	 .group = OPTIONS_SPECS,
	 .help = "only tasks in this cgroup or below it"},
	{.name = "file",
	 .key = 'F',
	 .value = "FILE",
	 .group = OPTIONS_FILE,
	 .help = "read specs from a file, or from -"},
	{.name = "exclude",
	 .key = SETTING,
	 .value = "GLOB",
	 .group = OPTIONS_PLACES,
	 .help = "leave out such functions"},
	{.name = "no-inlines",
	 .key = SETTING,
	 .group = OPTIONS_PLACES,
	 .help = "leave out inlined copies"},
	{.name = "exact",
	 .key = SETTING,
	 .group = OPTIONS_SPECS,
	 .help = "never move a probe to a cheaper instruction"},
	{.name = "via",
	 .key = SETTING,
	 .value = "MECHANISM",
	 .group = OPTIONS_SPECS,
	 .help = "fentry, kprobe, kprobe_multi; uprobe, uprobe_multi; uretprobe, ret"},
	{.name = "unwind",
	 .key = SETTING,
	 .value = "METHOD",
	 .group = OPTIONS_SPECS,
	 .help = "dwarf, by .eh_frame; or fp, by frame pointers"},
	{.name = "idle",
	 .key = SETTING,
	 .group = OPTIONS_SPECS,
	 .help = "let profile: sample idle CPUs too"},
	{.name = "vmlinux",
	 .key = SETTING,
	 .value = "FILE",
	 .group = OPTIONS_PLACES,
	 .help = "the kernel's debug information"},
	{.name = "debug-dir",
	 .key = SETTING,
	 .value = "DIR",
	 .group = OPTIONS_PLACES,
	 .help = "look for debug files there first (repeatable)"},
	{.name = "source-dir",
	 .key = SETTING,
	 .value = "DIR",
	 .group = OPTIONS_PLACES,
	 .help = "look for sources there first (repeatable)"},
	{.name = "calls",
	 .key = SETTING,
	 .value = "GLOB",
	 .group = OPTIONS_GRAPH,
	 .help = "show these functions, not the direct callees (repeatable)"},
	{.name = "no-irqs",
	 .key = SETTING,
	 .group = OPTIONS_GRAPH,
	 .help = "leave out interrupts that cut in"},
	{.name = "pin",
	 .key = PIN,
	 .value = "NAME",
	 .group = OPTIONS_PIN,
	 .help = "leave the probes attached, as a set of this name"},
	{.name = "max-overhead",
	 .key = SETTING,
	 .value = "PERCENT",
	 .group = OPTIONS_PIN | OPTIONS_GRAPH,
	 .help = "remove an event's probes if they take more of the time"},
	{.name = "user",
	 .key = USER,
	 .value = "NAME",
	 .group = OPTIONS_PIN | OPTIONS_GRAPH,
	 .help = "run the command as this user"},
	{.name = "duration",
	 .key = 'd',
	 .value = "TIME",
	 .group = OPTIONS_RUN,
	 .help = "stop after this long: 10, 1.5s, 200ms, 5m"},
	{.name = "count",
	 .key = 'n',
	 .value = "COUNT",
	 .group = OPTIONS_RUN,
	 .help = "stop after this many events"},
	{.name = "interval",
	 .key = 'i',
	 .value = "TIME",
	 .group = OPTIONS_RUN,
	 .help = "print the aggregates this often; attach also resets them"},
	{.name = "top",
	 .key = TOP,
	 .value = "N",
	 .group = OPTIONS_RUN,
	 .help = "keep each spec's first N rows: the largest, unless --sort"},
	{.name = "sort",
	 .key = SORT,
	 .value = "NAME",
	 .group = OPTIONS_RUN,
	 .help = "order rows by this aggregate or key"},
	{.name = "pending",
	 .key = PENDING,
	 .group = OPTIONS_RUN,
	 .help = "print the marks not taken, or aggregate them; also at each -i"},
	{.name = "pretty",
	 .key = PRETTY,
	 .group = OPTIONS_RUN,
	 .help = "contents, units and columns; the default on a terminal"},
	{.name = "raw", .key = RAW, .group = OPTIONS_RUN, .help = "text as a pipe gets it"},
	{.name = "time",
	 .key = TIME,
	 .value = "CLOCK",
	 .group = OPTIONS_RUN,
	 .help = "wall, elapsed or monotonic"},
	{.name = "depth",
	 .key = SETTING,
	 .value = "N",
	 .group = OPTIONS_RUN,
	 .help = "keep the innermost N frames of a stack"},
	{.name = "show",
	 .key = SHOW,
	 .group = OPTIONS_TOOL,
	 .help = "print the attach command that does the same"},
	{.name = "output",
	 .key = 'o',
	 .value = "FILE",
	 .group = OPTIONS_COMMON,
	 .help = "write there, not to standard output"},
	{.name = "format", .key = FORMAT, .value = "FORMAT", .group = OPTIONS_COMMON},
	{.name = "json", .key = JSON, .group = OPTIONS_COMMON, .help = "the same as --format json"},
	{.name = "verbose",
	 .key = 'v',
	 .group = OPTIONS_VERBOSE,
	 .help = "add prototypes and arguments"},
	{.name = "buffer",
	 .key = SETTING,
	 .value = "SIZE",
	 .group = OPTIONS_SPECS,
	 .help = "the ring buffer's size (8M)"},
	{.name = "max-keys",
	 .key = SETTING,
	 .value = "N",
	 .group = OPTIONS_SPECS,
	 .help = "rows of an aggregate, or marks of a name (16384)"},
	{.name = "max-string",
	 .key = SETTING,
	 .value = "N",
	 .group = OPTIONS_SPECS,
	 .help = "bytes of a string (4096)"},
	{.name = "max-items",
	 .key = SETTING,
	 .value = "N",
	 .group = OPTIONS_SPECS,
	 .help = "elements of a container (16)"},
	{.name = "driver",
	 .key = SETTING,
	 .value = "DRIVER",
	 .group = OPTIONS_RUN,
	 .help = "run plans as frozen constants, or from a table"},
	{.name = "verifier-log",
	 .key = SETTING,
	 .group = OPTIONS_RUN,
	 .help = "show what libbpf and the verifier say"},
	{.name = "help", .key = 'h', .group = OPTIONS_COMMON | OPTIONS_HELP, .help = "show this"},
};

#define ROW_COUNT (sizeof(rows) / sizeof(rows[0]))

void print_command_help(const struct command *command)
{
	printf("usage: bprobe %s [OPTIONS]%s\n\n%s.\n\n", command->name, command->arguments,
	       command->purpose);
	for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
		int width;

		if (!(row->group & command->option_groups))
			continue;
		width = row->key < SETTING ? printf("  -%c, ", row->key) : printf("      ");
		width += printf("--%s %s", row->name, row->key == PENDING ? "[AGGREGATES]" : row->value ?: "");
		printf("%*s%s\n", 30 - width, "", row->help ?: command->formats ?: "text, json");
	}
	printf("\nExamples:\n%s", command->examples);
}

static uint64_t parse_count(const char *option, const char *text)
{
	char *end;
	uint64_t count;

	errno = 0;
	count = strtoull(text, &end, 10);
	if (*text < '0' || *text > '9' || *end || errno || !count)
		usage_error("%s takes a whole number above 0, not '%s'", option, text);
	return count;
}

static uint64_t parse_time(const char *option, const char *text)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = {{.name = "", .nanoseconds = 1e9},	   {.name = "us", .nanoseconds = 1e3},
		     {.name = "ms", .nanoseconds = 1e6},   {.name = "s", .nanoseconds = 1e9},
		     {.name = "m", .nanoseconds = 60e9},   {.name = "min", .nanoseconds = 60e9},
		     {.name = "h", .nanoseconds = 3600e9}, {.name = "d", .nanoseconds = 86400e9}};
	char *end;
	double number = strtod(text, &end);

	for (size_t index = 0; index < sizeof(units) / sizeof(units[0]); index++) {
		double time = number * units[index].nanoseconds;

		if (!strcmp(end, units[index].name) && time >= 1e3 && time < 1e18)
			return (uint64_t)time;
	}
	usage_error("%s takes a time such as 10, 1.5s, 200ms or 5m, not '%s'", option, text);
}

static enum bprobe_format parse_format(const char *text)
{
	static const char *const names[] = {"text",	  "json",   "folded",	  "perfetto",
					    "prometheus", "kernel", "flamegraph", "pprof"};

	for (size_t format = 0; format < sizeof(names) / sizeof(names[0]); format++)
		if (!strcmp(text, names[format]))
			return format;
	usage_error("there is no format '%s'; there are " EVENT_FORMATS " and kernel", text);
}

static enum bprobe_time parse_clock(const char *text)
{
	if (!strcmp(text, "monotonic"))
		return BPROBE_TIME_MONOTONIC;
	if (strcmp(text, "wall") != 0 && strcmp(text, "elapsed") != 0)
		usage_error("--time is wall, elapsed or monotonic, not '%s'", text);
	return *text == 'w' ? BPROBE_TIME_WALL : BPROBE_TIME_ELAPSED;
}

/* A spec's first bracket comes after a colon or a space; an aggregate's does not. */
static bool looks_like_aggregate(const char *word)
{
	return word && word[0] != '-' &&
	       (word[strcspn(word, "(: ")] == '(' || !strncmp(word, "if ", 3));
}

static void apply(const struct command *command, const struct option_row *row, char **argv,
		  struct invocation *invocation)
{
	switch (row->key) {
	case 'F':
		invocation->files[invocation->file_count++] = optarg;
		break;
	case 'd':
		invocation->duration = parse_time("-d", optarg);
		break;
	case 'i':
		invocation->interval = parse_time("-i", optarg);
		exit_on(bprobe_set(invocation->session, "intervals", NULL));
		break;
	case 'n':
		invocation->count = parse_count("-n", optarg);
		break;
	case TOP:
		invocation->top = parse_count("--top", optarg);
		break;
	case PENDING:
		invocation->pending = optarg
					      ?: looks_like_aggregate(argv[optind]) ? argv[optind++]
										    : "";
		break;
	case PIN:
		invocation->pin = optarg;
		exit_on(bprobe_set(invocation->session, "pin", optarg));
		break;
	case USER:
		invocation->user = optarg;
		break;
	case PRETTY:
	case RAW:
		invocation->look = row->key == RAW ? BPROBE_LOOK_RAW : BPROBE_LOOK_PRETTY;
		break;
	case TIME:
		invocation->time = parse_clock(optarg);
		break;
	case SORT:
		invocation->sort = optarg;
		break;
	case SHOW:
		invocation->shows_command = true;
		break;
	case 'o':
		invocation->output_path = strcmp(optarg, "-") != 0 ? optarg : NULL;
		break;
	case FORMAT:
	case JSON:
		invocation->format = row->key == JSON ? BPROBE_FORMAT_JSON : parse_format(optarg);
		invocation->has_format = true;
		break;
	case 'v':
		invocation->verbose = true;
		break;
	case 'h':
		/* A tool has a help of its own, and its name can come later. */
		invocation->wants_help = true;
		if (command->option_groups & OPTIONS_TOOL)
			break;
		print_command_help(command);
		exit(finish_printing());
	default:
		exit_on(bprobe_set(invocation->session, row->name, row->value ? optarg : NULL));
	}
}

static void describe_for_getopt(const struct command *command, char *letters,
				struct option *options)
{
	/* "-:" makes getopt keep the arguments in order, and leave the messages to us. */
	letters = stpcpy(letters, "-:");
	for (size_t index = 0; index < ROW_COUNT; index++) {
		const struct option_row *row = &rows[index];

		if (!(row->group & command->option_groups))
			continue;
		*options++ = (struct option){.name = row->name,
					     .has_arg = row->key == PENDING ? optional_argument
									    : row->value != NULL,
					     .flag = NULL,
					     .val = FIRST_INDEX + (int)index};
		if (row->key < SETTING)
			letters += sprintf(letters, "%c%s", row->key, row->value ? ":" : "");
	}
}

static const struct option_row *row_of(int key)
{
	const struct option_row *row = rows;

	if (key >= FIRST_INDEX)
		return &rows[key - FIRST_INDEX];
	while (row->key != key)
		row++;
	return row;
}

void parse_options(const struct command *command, int argc, char **argv,
		   struct invocation *invocation)
{
	struct option options[ROW_COUNT + 1] = {0};
	char letters[2 * ROW_COUNT + 3];

	describe_for_getopt(command, letters, options);
	invocation->words = invocation->room = calloc(3 * (size_t)argc, sizeof(char *));
	invocation->files = invocation->words + argc;
	invocation->given = invocation->files + argc;
	optind = 1;
	for (int key, at = 1; optind < argc; at = optind) {
		/* -:EVENT is a spec. */
		if (!strncmp(argv[optind], "-:", 2)) {
			invocation->words[invocation->word_count++] = argv[optind++];
			continue;
		}
		key = getopt_long(argc, argv, letters, options, NULL);
		if (key == -1) {
			invocation->command = argv + optind;
			break;
		}
		if (key == ':')
			usage_error("%s needs a value", argv[at]);
		if (key == '?')
			usage_error("%s has no option %s; see `bprobe %s --help`", command->name,
				    argv[at], command->name);
		if (key == 1) {
			invocation->words[invocation->word_count++] = optarg;
			continue;
		}
		apply(command, row_of(key), argv, invocation);
		for (; at < optind && row_of(key)->key != SHOW; at++)
			invocation->given[invocation->given_count++] = argv[at];
	}
	if (invocation->command &&
	    (!*invocation->command || !(command->option_groups & OPTIONS_PLACES)))
		usage_error(*invocation->command ? "this command runs no program"
						 : "a command must follow --");
	if (invocation->user && !invocation->command)
		usage_error("--user is for a command after --; --uid keeps to a user's tasks");
	if (invocation->user && !find_user(invocation->user))
		usage_error("there is no user '%s'", invocation->user);
	if (invocation->command)
		exit_on(bprobe_set(invocation->session, "command", invocation->command[0]));
}
