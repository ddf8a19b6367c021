#include "output/status.h"

#include <inttypes.h>

#include "base/text.h"
#include "output/json.h"

#define SITES_SHOWN 8

static const char *state_of(const struct event *event)
{
	return event->is_disabled ? "disabled" : "enabled";
}

static void put_line(struct buffer *out, const char *label, const char *text)
{
	put_format(out, "    %s ", label);
	put_escaped(out, text, strlen(text), 0);
	put_char(out, '\n');
}

static void put_sites(struct buffer *out, const struct event *event)
{
	const char *spec = NULL;

	for (size_t index = 0; index < event->sites.count && index < SITES_SHOWN; index++) {
		const struct site *site = event->sites.items[index];

		if (!same(spec, site->spec->text))
			put_line(out, "spec", spec = site->spec->text);
		put_line(out, "  at", site->label);
	}
	if (event->sites.count > SITES_SHOWN)
		put_format(out, "      and %zu more\n", event->sites.count - SITES_SHOWN);
}

static void put_event(struct buffer *out, const struct event_stats *event_stats)
{
	const struct event *event = event_stats->event;

	put_text(out, "  ");
	if (event->group) {
		put_escaped(out, event->group, strlen(event->group), 0);
		put_char(out, '/');
	}
	put_escaped(out, event->name, strlen(event->name), 0);
	put_format(out,
		   ": %s, %zu site%s, %" PRIu64 " hit%s (%" PRIu64 " filtered, %" PRIu64
		   " delivered, %" PRIu64 " unread, %" PRIu64 " lost)",
		   state_of(event), event_stats->sites, plural(event_stats->sites),
		   event_stats->hits, plural(event_stats->hits), event_stats->filtered,
		   event_stats->delivered, event_stats->unread,
		   event_stats->lost_ring + event_stats->lost_table);
	if (event_stats->missed)
		put_format(out, ", %" PRIu64 " missed by the kernel", event_stats->missed);
	if (event_stats->unknown)
		put_format(out, ", %" PRIu64 " with an unknown value", event_stats->unknown);
	put_char(out, '\n');
	if (event->filter)
		put_line(out, "filter", *event->filter ? event->filter : "(none)");
	put_sites(out, event);
}

void status_as_text(struct buffer *out, const char *name, const struct manifest *manifest,
		    const struct event_stats *stats)
{
	put_text(out, name);
	vec_each(pid, &manifest->targets)
		put_format(out, "%s%d", pid == manifest->targets.items ? ", for process " : ", ",
			   *pid);
	put_text(out, ":\n");
	vec_each(event, &manifest->model->events)
		if (!(*event)->is_detached)
			put_event(out, &stats[(*event)->index]);
}

static void json_event(struct buffer *out, const struct event_stats *event_stats)
{
	json_open(out, '{');
	json_event_stats(out, event_stats);
	json_text_member(out, "state", state_of(event_stats->event));
	json_text_member(out, "filter", event_stats->event->filter);
	json_open_member(out, "places", '[');
	vec_each(site, &event_stats->event->sites) {
		json_open(out, '{');
		json_text_member(out, "site", (*site)->label);
		json_text_member(out, "spec", (*site)->spec->text);
		put_char(out, '}');
	}
	put_text(out, "]}");
}

void status_as_json(struct buffer *out, const char *name, const struct manifest *manifest,
		    const struct event_stats *stats)
{
	json_begin_line(out, "set");
	json_text_member(out, "name", name);
	json_open_member(out, "pids", '[');
	vec_each(pid, &manifest->targets) {
		json_next(out);
		put_signed(out, *pid);
	}
	put_char(out, ']');
	json_open_member(out, "events", '[');
	vec_each(event, &manifest->model->events)
		if (!(*event)->is_detached)
			json_event(out, &stats[(*event)->index]);
	put_char(out, ']');
	json_end_line(out);
}
