/* The commands on pinned sets. `read` shares its loop with `attach`. */
#include "cli/cli.h"

#include <stdlib.h>

static const char *take_name(struct invocation *invocation, size_t more, const char *usage)
{
	if (!invocation->word_count || (more != SIZE_MAX && invocation->word_count != more + 1))
		usage_error("usage: bprobe %s", usage);
	invocation->word_count--;
	return *invocation->words++;
}

static int run_status(struct invocation *invocation)
{
	const char *name =
		invocation->word_count ? take_name(invocation, 0, "status [NAME]") : NULL;
	int fd = open_output(invocation);

	return finish_output(
		invocation, fd,
		bprobe_pinned_status(invocation->session, name, invocation->format, fd));
}

static int run_read(struct invocation *invocation)
{
	invocation->pin = take_name(invocation, 0, "read NAME");
	exit_on(bprobe_pinned_read(invocation->session, invocation->pin));
	return print_pinned(invocation);
}

static int run_append(struct invocation *invocation)
{
	const char *name = take_name(invocation, SIZE_MAX, "append NAME SPEC...");
	size_t sites;

	if (invocation->command)
		usage_error("append runs no program");
	add_specs(invocation);
	exit_on(bprobe_pinned_append(invocation->session, name));
	sites = bprobe_site_count(invocation->session);
	say("attached %zu more site%s to %s", sites, sites == 1 ? "" : "s", name);
	return EXIT_SUCCESS;
}

static int run_enable(struct invocation *invocation)
{
	return report(bprobe_pinned_enable(invocation->session,
					   take_name(invocation, 0, "enable NAME[/EVENT]"), true));
}

static int run_disable(struct invocation *invocation)
{
	return report(bprobe_pinned_enable(
		invocation->session, take_name(invocation, 0, "disable NAME[/EVENT]"), false));
}

static int run_filter(struct invocation *invocation)
{
	const char *path = take_name(invocation, 1, "filter NAME/EVENT 'EXPR'");

	return report(bprobe_pinned_filter(invocation->session, path, invocation->words[0]));
}

static int run_detach(struct invocation *invocation)
{
	return report(bprobe_pinned_detach(invocation->session,
					   take_name(invocation, 0, "detach NAME[/EVENT]")));
}

const struct command status_command = {
	.name = "status",
	.arguments = " [NAME]",
	.purpose = "Show the pinned sets, with each event's sites, state, hits and losses",
	.examples = "  bprobe status\n  bprobe status --json opens\n",
	.option_groups = OPTIONS_COMMON,
	.run = run_status,
};

const struct command read_command = {
	.name = "read",
	.arguments = " NAME",
	.purpose = "Print a pinned set's new events and follow them, or print its aggregates",
	.examples = "  bprobe read opens\n  bprobe read --format prometheus -o bprobe.prom reads\n",
	.option_groups = OPTIONS_COMMON | OPTIONS_RUN,
	.run = run_read,
	.formats = EVENT_FORMATS,
};

const struct command append_command = {
	.name = "append",
	.arguments = " NAME SPEC...",
	.purpose = "Add events to a pinned set, or sites to its events",
	.examples = "  bprobe append io 'p:transfer vfs_write count'\n",
	.option_groups = OPTIONS_HELP | OPTIONS_FILE | OPTIONS_PLACES,
	.run = run_append,
};

const struct command enable_command = {
	.name = "enable",
	.arguments = " NAME[/EVENT]",
	.purpose = "Let a pinned set, or one of its events, count again",
	.examples = "  bprobe enable io/transfer\n",
	.option_groups = OPTIONS_HELP,
	.run = run_enable,
};

const struct command disable_command = {
	.name = "disable",
	.arguments = " NAME[/EVENT]",
	.purpose = "Stop a pinned set, or one of its events, at all sites at once",
	.examples = "  bprobe disable io\n",
	.option_groups = OPTIONS_HELP,
	.run = run_disable,
};

const struct command filter_command = {
	.name = "filter",
	.arguments = " NAME/EVENT EXPR",
	.purpose = "Replace a pinned event's predicate, at all sites at once",
	.examples = "  bprobe filter io/transfer 'count > 4K'\n  bprobe filter io/transfer ''\n",
	.option_groups = OPTIONS_HELP,
	.run = run_filter,
};

const struct command detach_command = {
	.name = "detach",
	.arguments = " NAME[/EVENT]",
	.purpose = "Remove a pinned set, or one of its events",
	.examples = "  bprobe detach io\n",
	.option_groups = OPTIONS_HELP,
	.run = run_detach,
};
