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
	FIRST_INDEX
};

static const struct option_row {
	const char *name;
	int key;
	const char *value;
	unsigned group;
	const char *help; /* NULL if it is the command's formats */
} rows[] = {
	{"pid", 'p', "PID", OPTIONS_PLACES, "only this process, with all its threads (repeatable)"},
	{"follow", 'f', NULL, OPTIONS_SPECS, "and its descendants, present and future"},
	{"tid", SETTING, "TID", OPTIONS_SPECS, "only this thread"},
	{"comm", SETTING, "GLOB", OPTIONS_SPECS, "only tasks with such a name"},
	{"uid", SETTING, "USER", OPTIONS_SPECS, "only this user's tasks"},
	{"cgroup", SETTING, "PATH", OPTIONS_SPECS, "only tasks in this cgroup or below it"},
	{"file", 'F', "FILE", OPTIONS_FILE, "read specs from a file, or from -"},
	{"exclude", SETTING, "GLOB", OPTIONS_PLACES, "leave out such functions"},
	{"no-inlines", SETTING, NULL, OPTIONS_PLACES, "leave out inlined copies"},
	{"exact", SETTING, NULL, OPTIONS_SPECS, "never move a probe to a cheaper instruction"},
	{"via", SETTING, "MECHANISM", OPTIONS_SPECS,
	 "fentry, kprobe, kprobe_multi; uprobe, uprobe_multi; uretprobe, ret"},
	{"unwind", SETTING, "METHOD", OPTIONS_SPECS,
	 "dwarf, from a copy of the stack; or fp, in the kernel"},
	{"vmlinux", SETTING, "FILE", OPTIONS_PLACES, "the kernel's debug information"},
	{"debug-dir", SETTING, "DIR", OPTIONS_PLACES,
	 "look for debug files there first (repeatable)"},
	{"source-dir", SETTING, "DIR", OPTIONS_PLACES, "look for sources there first (repeatable)"},
	{"calls", SETTING, "GLOB", OPTIONS_GRAPH,
	 "show these functions, not the direct callees (repeatable)"},
	{"no-irqs", SETTING, NULL, OPTIONS_GRAPH, "leave out interrupts that cut in"},
	{"pin", PIN, "NAME", OPTIONS_PIN, "leave the probes attached, as a set of this name"},
	{"max-overhead", SETTING, "PERCENT", OPTIONS_PIN | OPTIONS_GRAPH,
	 "remove an event's probes if they take more of the time"},
	{"user", USER, "NAME", OPTIONS_PIN | OPTIONS_GRAPH, "run the command as this user"},
	{"duration", 'd', "TIME", OPTIONS_RUN, "stop after this long: 10, 1.5s, 200ms, 5m"},
	{"count", 'n', "COUNT", OPTIONS_RUN, "stop after this many events"},
	{"interval", 'i', "TIME", OPTIONS_RUN,
	 "print the aggregates this often; attach also resets them"},
	{"top", TOP, "N", OPTIONS_RUN, "keep each spec's N largest rows"},
	{"pending", PENDING, NULL, OPTIONS_RUN,
	 "at the end, print the marks never taken; or aggregate them"},
	{"output", 'o', "FILE", OPTIONS_COMMON, "write there, not to standard output"},
	{"format", FORMAT, "FORMAT", OPTIONS_COMMON, NULL},
	{"json", JSON, NULL, OPTIONS_COMMON, "the same as --format json"},
	{"verbose", 'v', NULL, OPTIONS_VERBOSE, "add prototypes and arguments"},
	{"buffer", SETTING, "SIZE", OPTIONS_SPECS, "the ring buffer's size (8M)"},
	{"max-keys", SETTING, "N", OPTIONS_SPECS,
	 "rows of an aggregate, or marks of a name (16384)"},
	{"max-string", SETTING, "N", OPTIONS_SPECS, "bytes of a string (4096)"},
	{"driver", SETTING, "DRIVER", OPTIONS_RUN,
	 "run plans as frozen constants, or from a table"},
	{"verifier-log", SETTING, NULL, OPTIONS_RUN, "show what libbpf and the verifier say"},
	{"help", 'h', NULL, OPTIONS_COMMON | OPTIONS_HELP, "show this"},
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
	static const char *const names[] = {"text",	"json",	      "folded",
					    "perfetto", "prometheus", "kernel"};

	for (size_t format = 0; format < sizeof(names) / sizeof(names[0]); format++)
		if (!strcmp(text, names[format]))
			return format;
	usage_error("there is no format '%s'; there are text, json, folded, perfetto, prometheus "
		    "and kernel",
		    text);
}

/* A spec's first bracket comes after a colon or a space; an aggregate's does not. */
static bool looks_like_aggregate(const char *word)
{
	return word && word[0] != '-' && word[strcspn(word, "(: ")] == '(';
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
	case 'o':
		invocation->output_path = strcmp(optarg, "-") != 0 ? optarg : NULL;
		break;
	case FORMAT:
	case JSON:
		invocation->format = row->key == JSON ? BPROBE_FORMAT_JSON : parse_format(optarg);
		break;
	case 'v':
		invocation->verbose = true;
		break;
	case 'h':
		print_command_help(command);
		exit(finish_printing());
	default:
		exit_on(bprobe_set(invocation->session, row->name, row->value ? optarg : NULL));
	}
}

static void describe_for_getopt(const struct command *command, char *letters,
				struct option *options)
{
	/* In order, and with our own messages. */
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
	invocation->words = calloc(2 * (size_t)argc, sizeof(char *));
	invocation->files = invocation->words + argc;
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
		if (key == 1)
			invocation->words[invocation->word_count++] = optarg;
		else
			apply(command, row_of(key), argv, invocation);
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
