/* The command: a client of the library's header like any other. */
#pragma once

#include <bprobe/bprobe.h>

enum {
	EXIT_USAGE = 2
};

/* Which commands take an option. */
enum option_group {
	OPTIONS_COMMON = 1,
	OPTIONS_PLACES = 2,
	OPTIONS_SPECS = 4,
	OPTIONS_RUN = 8,
	OPTIONS_VERBOSE = 16,
	OPTIONS_HELP = 256,
	OPTIONS_FILE = 512,
	OPTIONS_PIN = 1024,
	OPTIONS_GRAPH = 2048,
	OPTIONS_TOOL = 4096,
};

struct invocation {
	struct bprobe_session *session;
	char **room;  /* for the lists below */
	char **words; /* what is not an option */
	size_t word_count;
	char **files;
	size_t file_count;
	char **command; /* after --, or NULL */
	enum bprobe_format format;
	const char *pin, *output_path, *pending, *user, *sort;
	enum bprobe_look look;
	enum bprobe_time time;
	uint64_t duration, interval; /* in nanoseconds */
	uint64_t count, top;
	bool has_format, verbose, shows_command, wants_help;
	char **given; /* the options, as they were typed */
	size_t given_count;
};

#define EVENT_FORMATS "text, json, folded, flamegraph, pprof, perfetto, prometheus"

struct command {
	const char *name, *arguments, *purpose, *examples;
	unsigned option_groups;
	int (*run)(struct invocation *invocation);
	const char *formats; /* NULL for text and json */
};

extern const struct command attach_command, explain_command, list_command, lines_command,
	vars_command, doctor_command;

extern const struct command run_command, graph_command, status_command, read_command,
	append_command, enable_command, disable_command, filter_command, detach_command;

/* Starts afresh, with a new session. */
void begin_invocation(struct invocation *invocation);
/* These three do not return on an error. */
void parse_options(const struct command *command, int argc, char **argv,
		   struct invocation *invocation);
void add_specs(struct invocation *invocation);
void resolve_specs(struct invocation *invocation);
void print_command_help(const struct command *command);
/* After printf(). Returns the exit status. */
int finish_printing(void);
/* Standard output, or the file of -o. */
int open_output(const struct invocation *invocation);
/* Cuts off the file's old text, unless an error came before any new. Returns the exit status. */
int finish_output(const struct invocation *invocation, int fd, struct bprobe_error *error);

/* Calls `resolve`, and then traces as `attach` does. Gives the exit status. */
int attach_with(struct invocation *invocation, void (*resolve)(struct invocation *invocation));
/* Prints from a session that reads a pinned set, and gives the exit status. */
int print_pinned(struct invocation *invocation);

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
void usage_error(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
/* Prints and frees the error, if there is one, and gives the exit status for it. */
int report(struct bprobe_error *error);
void exit_on(struct bprobe_error *error);
