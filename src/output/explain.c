#include "output/explain.h"

#include <inttypes.h>

#include "base/text.h"
#include "dwarf/line/source.h"
#include "output/json.h"
#include "resolve/expr/variables.h"

static const char *mechanism_of(const struct site *site, unsigned via)
{
	if (site->placement.return_method)
		return "ret";
	if (is_user_site(site) && via & VIA_UPROBE_MULTI)
		return site->is_return ? "uretprobe_multi" : "uprobe_multi";
	if (is_kernel_code(site) && via & VIA_KPROBE_MULTI)
		return site->is_return ? "kretprobe_multi" : "kprobe_multi";
	if (site->placement.fits_trampoline)
		return site->is_return ? "fexit" : "fentry";
	if (site->is_return)
		return site_traits(site->kind)->return_name;
	return site->placement.is_raw ? "raw_tracepoint" : site_traits(site->kind)->name;
}

void put_origin(struct buffer *out, const struct point *point)
{
	if (point && point->is_inlined)
		put_format(out, ", %s inlined", point->name ?: "a function");
	if (point && point->file)
		put_format(out, ", %s:%u", point->file, point->line);
}

void put_json_origin(struct buffer *out, const struct point *point)
{
	if (!point || !point->file)
		return;
	json_text_member(out, "source", point->file);
	json_number_member(out, "line", point->line);
	json_bool_member(out, "inlined", point->is_inlined);
}

#define EXITS_SHOWN 16

static unsigned moved_back(const struct waypoint *exit)
{
	return exit->epilogue ? exit->epilogue->length.bytes : 0;
}

static void describe_exit(struct buffer *line, const struct site *site, const struct waypoint *exit)
{
	uint64_t offset = exit->address + moved_back(exit) - site->target.address;

	if (exit->binary == site->target.binary && offset < site->target.symbol_size)
		put_format(line, "+0x%" PRIx64, offset);
	else
		put_format(line, "offset 0x%" PRIx64, exit->file_offset + moved_back(exit));
	if (exit->epilogue)
		put_format(line, " (probed %u bytes earlier)", moved_back(exit));
	if (exit->binary != site->target.binary)
		put_format(line, " in %s", file_name_of(exit->binary->path));
	put_text(line, exit->kind == WAYPOINT_OPEN_JUMP ? " (a tail call)"
		       : exit->kind == WAYPOINT_RESUME	? " (where a caller resumes)"
							: "");
}

static void describe_exits(struct buffer *line, const struct site *site)
{
	size_t count = 0;

	vec_each(waypoint, &site->placement.waypoints) {
		if (!ends_call(waypoint->kind) || count++ >= EXITS_SHOWN)
			continue;
		put_text(line, count == 1 ? ", a uprobe on each way out: " : ", ");
		describe_exit(line, site, waypoint);
	}
	if (count > EXITS_SHOWN)
		put_format(line, " and %zu more", count - EXITS_SHOWN);
}

static void describe_site(struct buffer *line, const struct site *site, const struct point *point,
			  unsigned via)
{
	put_format(line, "  %s", site->label);
	if (is_user_site(site))
		put_format(line, " in %s, offset 0x%" PRIx64, site->target.binary->path,
			   site->target.file_offset);
	else if (site->target.binary)
		put_format(line, " in %s", site->target.binary->path);
	if (site->target.sampling.watched)
		put_format(line, ", %s of %" PRIu64 " bytes at 0x%" PRIx64,
			   site->target.sampling.watches_reads ? "reads and writes" : "writes",
			   type_size(site->target.sampling.watched), site->target.address);
	if (site->target.module)
		put_format(line, " [%s]%s", site->target.module,
			   site->target.is_deferred ? ", once that is loaded" : "");
	put_origin(line, point);
	put_format(line, ": %s", mechanism_of(site, via));
	if (site->placement.moved.bytes)
		put_format(line, ", moved to +0x%" PRIx64,
			   site->target.symbol_offset + site->placement.moved.bytes);
	describe_exits(line, site);
	if (site->target.usdt)
		put_format(line, " on USDT %s:%s", site->target.usdt->provider,
			   site->target.usdt->name);
	if (site->target.semaphore_offset)
		put_format(line, ", semaphore at 0x%" PRIx64, site->target.semaphore_offset);
}

void end_escaped_line(struct buffer *out, struct buffer *line)
{
	put_escaped(out, line->bytes, line->length, 0);
	put_char(out, '\n');
	line->length = 0;
}

static void put_source_line(struct buffer *out, const struct point *point)
{
	AUTO_BUFFER struct buffer line = {0};
	string_vec text = {0};

	if (!point || !point->file ||
	    !succeeded(source_read(point_binary(point), point->file, &text)) || !point->line ||
	    point->line > text.count)
		return;
	put_text(&line, "    | ");
	for (const char *at = text.items[point->line - 1]; *at; at++)
		if (*at != '\t' && *at != ' ')
			put_char(&line, *at);
		else if (line.bytes[line.length - 1] != ' ')
			put_char(&line, ' ');
	end_escaped_line(out, &line);
}

static void put_mark(struct buffer *line, const struct site *site, const struct mark *mark,
		     const expr_vec *key)
{
	put_format(line, " %s(", mark->name);
	vec_each(part, key) {
		put_text(line, part == key->items ? "" : ", ");
		put_expr(line, site, *part);
	}
	put_char(line, ')');
}

static void put_clause(struct buffer *out, const struct site *site, const struct clause_ir *clause)
{
	AUTO_BUFFER struct buffer line = {0};

	if (clause->mark) {
		put_text(&line, clause->kind == CLAUSE_WITH ? "    with" : "    since");
		put_mark(&line, site, clause->mark, &clause->exprs);
		end_escaped_line(out, &line);
		return;
	}
	vec_each(condition, &clause->exprs) {
		put_text(&line, "    if ");
		put_expr(&line, site, *condition);
		end_escaped_line(out, &line);
	}
}

/* The spec's fields are shown once, with the first action that takes them. */
static bool repeats_fields(const struct site *site, const struct action_ir *action)
{
	for (size_t index = 0; index < action->index; index++)
		if (uses_fields(site->ir.actions.items[index].verb))
			return uses_fields(action->verb);
	return false;
}

static void put_action(struct buffer *out, const struct site *site, const struct action_ir *action)
{
	AUTO_BUFFER struct buffer line = {0};

	for (size_t index = 0; !repeats_fields(site, action) && index < action->fields.count;
	     index++) {
		const struct field *field = &action->fields.items[index];

		put_format(&line, "    %s%s: %s = ", action->aggregation ? "by " : "", field->name,
			   field->type_name);
		put_field_location(&line, site, field);
		end_escaped_line(out, &line);
	}
	if (action->aggregation) {
		vec_each(aggregate, &action->aggregation->aggregates) {
			const struct expr *value =
				action->accumulator_values.items[aggregate->accumulator];

			put_format(&line, "    => %s%s", aggregate->name, value ? " of " : "");
			if (value)
				put_expr(&line, site, value);
			end_escaped_line(out, &line);
		}
	} else if (action->verb != VERB_PRINT || site->ir.actions.count > 1) {
		put_format(&line, "    => %s", verb_name(action->verb));
		if (action->mark)
			put_mark(&line, site, action->mark, &action->mark_key);
		end_escaped_line(out, &line);
	}
}

static void put_site(struct buffer *out, const struct site *site, const struct point *point,
		     unsigned via)
{
	AUTO_BUFFER struct buffer line = {0};

	describe_site(&line, site, point, via);
	end_escaped_line(out, &line);
	put_source_line(out, point);
	if (site->placement.method_reason) {
		put_format(&line, "    %s, since %s", mechanism_of(site, via),
			   site->placement.method_reason);
		end_escaped_line(out, &line);
	}
	if (site->placement.uncovered) {
		put_format(&line, "    it %s", site->placement.uncovered);
		end_escaped_line(out, &line);
	}
	vec_each(clause, &site->ir.clauses)
		put_clause(out, site, clause);
	vec_each(action, &site->ir.actions)
		put_action(out, site, action);
}

void explain_as_text(struct buffer *out, struct resolver *resolver, const struct model *model)
{
	AUTO_BUFFER struct buffer line = {0};

	vec_each(each, &model->events) {
		const struct event *event = *each;

		put_format(&line, "%s%s%s: %zu site%s", event->group ?: "", event->group ? "/" : "",
			   event->name, event->sites.count, plural(event->sites.count));
		end_escaped_line(out, &line);
		vec_each(site, &event->sites)
			put_site(out, *site, site_point(resolver, *site), resolver->via);
	}
}

static void put_json_fields(struct buffer *out, const struct site *site)
{
	AUTO_BUFFER struct buffer location = {0};

	json_open_member(out, "fields", '[');
	vec_each(action, &site->ir.actions)
		for (size_t index = 0;
		     !repeats_fields(site, action) && index < action->fields.count; index++) {
			const struct field *field = &action->fields.items[index];

			location.length = 0;
			put_field_location(&location, site, field);
			json_open(out, '{');
			json_text_member(out, "name", field->name);
			json_text_member(out, "type", field->type_name);
			json_text_member(out, "fetch", buffer_text(&location));
			put_char(out, '}');
		}
	put_char(out, ']');
}

static void put_json_return(struct buffer *out, const struct site *site)
{
	size_t moved_count = 0;

	if (site->placement.method_reason)
		json_text_member(out, "reason", site->placement.method_reason);
	if (site->placement.uncovered)
		json_text_member(out, "uncovered", site->placement.uncovered);
	if (!site->placement.return_method)
		return;
	json_number_member(out, "probes", site->placement.waypoints.count + 1);
	vec_each(exit, &site->placement.waypoints)
		moved_count += exit->epilogue != NULL;
	if (moved_count)
		json_number_member(out, "moved_exits", moved_count);
	json_open_member(out, "exits", '[');
	vec_each(exit, &site->placement.waypoints) {
		if (!ends_call(exit->kind) || exit->binary != site->target.binary)
			continue;
		json_open(out, '"');
		put_hex(out, exit->file_offset + moved_back(exit));
		put_char(out, '"');
	}
	put_char(out, ']');
}

void explain_as_json(struct buffer *out, struct resolver *resolver, const struct model *model)
{
	vec_each(each, &model->sites) {
		const struct site *site = *each;

		json_begin_line(out, "site");
		json_text_member(out, "event", site->event->name);
		if (site->event->group)
			json_text_member(out, "group", site->event->group);
		json_text_member(out, "site", site->label);
		json_text_member(out, "function", site->function);
		json_text_member(out, "mechanism", mechanism_of(site, resolver->via));
		if (site->target.module)
			json_text_member(out, "module", site->target.module);
		if (site->target.binary)
			json_text_member(out, "file", site->target.binary->path);
		if (is_user_site(site))
			json_hex_member(out, "offset", site->target.file_offset);
		if (site->placement.moved.bytes)
			json_hex_member(out, "moved_to",
					site->target.file_offset + site->placement.moved.bytes);
		put_json_return(out, site);
		if (site->target.semaphore_offset)
			json_hex_member(out, "semaphore", site->target.semaphore_offset);
		put_json_origin(out, site_point(resolver, site));
		put_json_fields(out, site);
		json_end_line(out);
	}
}
