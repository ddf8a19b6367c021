/* Source with the lines that can be probed, and the variables at a place. */
#include "output/browsing.h"

#include <sys/param.h>

#include "base/text.h"
#include "output/explain.h"
#include "output/json.h"

#define TAB_WIDTH 8
#define DECLARATION_WIDTH_MAX 44

static void put_source(struct buffer *line, const char *text)
{
	size_t start = line->length;

	for (; text && *text; text++)
		if (*text == '\t')
			put_repeated(line, ' ', TAB_WIDTH - (line->length - start) % TAB_WIDTH);
		else
			put_char(line, *text);
}

void listings_as_text(struct buffer *out, const listing_vec *listings)
{
	AUTO_BUFFER struct buffer line = {0};

	vec_each(listing, listings) {
		put_text(out, listing > listings->items ? "\n" : "");
		if (listing->function)
			put_format(&line, "%s at %s:%u", listing->function, listing->file,
				   listing->first_line);
		else
			put_text(&line, listing->file);
		end_escaped_line(out, &line);
		vec_each(each, &listing->lines) {
			if (each->has_code)
				put_padded(&line, each->number - listing->first_line, 6, ' ');
			if (each->text && *each->text)
				put_repeated(&line, ' ', each->has_code ? 2 : 8);
			put_source(&line, each->text);
			end_escaped_line(out, &line);
		}
	}
}

void listings_as_json(struct buffer *out, const listing_vec *listings)
{
	vec_each(listing, listings) {
		vec_each(line, &listing->lines) {
			json_begin_line(out, "line");
			json_text_member(out, "source", listing->file);
			json_number_member(out, "line", line->number);
			if (listing->function) {
				json_text_member(out, "function", listing->function);
				json_number_member(out, "relative_line",
						   line->number - listing->first_line);
			}
			json_bool_member(out, "probeable", line->has_code);
			json_text_member(out, "text", line->text);
			json_end_line(out);
		}
	}
}

static void put_location(struct buffer *out, const struct site *site, const struct value *value)
{
	const char *reason = value_unavailable_reason(value);

	if (reason) {
		put_format(out, "unavailable: %s", reason);
	} else if (value->place == VALUE_IN_EXPR) {
		put_expr(out, site, value->expr);
	} else if (value->place == VALUE_IN_MEMORY) {
		put_expr(out, site,
			 &(struct expr){
				 .kind = EXPR_LOAD, .space = value->space, .left = value->expr});
	} else {
		for (size_t index = 0; index < value->piece_count; index++) {
			put_text(out, index ? ", " : "{");
			put_location(out, site, &value->pieces[index].value);
		}
		put_char(out, '}');
	}
}

static size_t widest_declaration(const variable_vec *variables)
{
	AUTO_BUFFER struct buffer text = {0};
	size_t widest = 0;

	vec_each(variable, variables) {
		text.length = 0;
		put_declaration(&text, variable->value.type, variable->name);
		if (text.length <= DECLARATION_WIDTH_MAX)
			widest = MAX(widest, text.length);
	}
	return widest;
}

/* Counted from 1; 0 for any other variable. */
static size_t result_number(const struct site_scope *scope, const struct variable *variable)
{
	size_t after = vec_end(&scope->variables) - variable - 1;

	return after < scope->result_count ? scope->result_count - after : 0;
}

void scopes_as_text(struct buffer *out, const site_scope_vec *scopes)
{
	AUTO_BUFFER struct buffer line = {0};

	vec_each(scope, scopes) {
		size_t column = widest_declaration(&scope->variables) + 2;

		put_text(&line, scope->site->label);
		put_origin(&line, scope->point);
		end_escaped_line(out, &line);
		vec_each(variable, &scope->variables) {
			put_text(&line, "  ");
			put_declaration(&line, variable->value.type, variable->name);
			put_repeated(&line, ' ', MAX(column, line.length) - line.length + 2);
			if (result_number(scope, variable))
				put_format(&line, "result %zu, at the return: ",
					   result_number(scope, variable));
			put_location(&line, scope->site, &variable->value);
			end_escaped_line(out, &line);
		}
		put_text(out, scope->variables.count ? "" : "  no variables\n");
	}
}

void scopes_as_json(struct buffer *out, const site_scope_vec *scopes)
{
	AUTO_ARENA struct arena arena = {0};
	AUTO_BUFFER struct buffer location = {0};

	vec_each(scope, scopes) {
		vec_each(variable, &scope->variables) {
			location.length = 0;
			put_location(&location, scope->site, &variable->value);
			json_begin_line(out, "variable");
			json_text_member(out, "site", scope->site->label);
			json_text_member(out, "function", scope->site->function);
			put_json_origin(out, scope->point);
			json_text_member(out, "name", variable->name);
			json_text_member(out, "declared_type",
					 type_text(&arena, variable->value.type));
			json_bool_member(out, "parameter",
					 (size_t)(variable - scope->variables.items) <
						 scope->parameter_count);
			if (result_number(scope, variable))
				json_number_member(out, "result", result_number(scope, variable));
			json_bool_member(out, "available",
					 !value_unavailable_reason(&variable->value));
			json_text_member(out, "location", buffer_text(&location));
			json_end_line(out);
		}
	}
}
