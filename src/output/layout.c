/* A type as C defines it, with the offset and the size of each member. */
#include "output/browsing.h"

#include <inttypes.h>

#include "output/explain.h"
#include "output/json.h"

#define COMMENT_COLUMN 56
#define ANONYMOUS_DEPTH_MAX 6

static void put_enumerator_value(struct buffer *out, const struct type *type, uint64_t value)
{
	if (type_plain(type)->is_signed)
		put_signed(out, (int64_t)value);
	else
		put_unsigned(out, value);
}

static void put_position(struct buffer *line, const struct member *member, uint64_t bit_offset)
{
	put_repeated(line, ' ', line->length < COMMENT_COLUMN ? COMMENT_COLUMN - line->length : 1);
	if (member->bits)
		put_format(line, "/* offset %4" PRIu64 ", bit %" PRIu64 " */", bit_offset / 8,
			   bit_offset % 8);
	else
		put_format(line, "/* offset %4" PRIu64 ", size %" PRIu64 " */", bit_offset / 8,
			   type_size(member->type));
}

static void put_members(struct buffer *out, const struct type *type, uint64_t bit_offset,
			unsigned depth)
{
	AUTO_BUFFER struct buffer line = {0};

	vec_each(member, type_members(type)) {
		put_repeated(&line, ' ', (size_t)4 * depth);
		if (type_is(type, TYPE_ENUM)) {
			put_format(&line, "%s = ", member->name ?: "");
			put_enumerator_value(&line, type, member->value);
			put_char(&line, ',');
			end_escaped_line(out, &line);
			continue;
		}
		if (type_is_composite(member->type) && !member->type->name &&
		    depth < ANONYMOUS_DEPTH_MAX) {
			put_text(&line, type_is(member->type, TYPE_UNION) ? "union {" : "struct {");
			end_escaped_line(out, &line);
			put_members(out, member->type, bit_offset + member->bit_offset, depth + 1);
			put_format(&line, "%*s}%s%s", 4 * (int)depth, "", member->name ? " " : "",
				   member->name ?: "");
		} else {
			put_declaration(&line, member->type, member->name);
		}
		put_format(&line, member->bits ? " : %u;" : ";", member->bits);
		put_position(&line, member, bit_offset + member->bit_offset);
		end_escaped_line(out, &line);
	}
}

void layout_as_text(struct buffer *out, const struct type *type)
{
	AUTO_BUFFER struct buffer line = {0};

	if (type->kind == TYPE_TYPEDEF) {
		put_text(&line, "typedef ");
		put_declaration(&line, type->target, type->name);
		put_char(&line, ';');
		end_escaped_line(out, &line);
	}
	if (!type_is_composite(type) && !type_is(type, TYPE_ENUM))
		return;
	put_declaration(&line, type_plain(type), NULL);
	put_text(&line, " {");
	end_escaped_line(out, &line);
	put_members(out, type, 0, 1);
	put_format(out, "%-*s/* size %" PRIu64 " */\n", COMMENT_COLUMN, "};", type_size(type));
}

struct json_members {
	struct buffer *out;
	const struct type *type;
};

static bool put_json_member(const struct member *member, void *context)
{
	const struct json_members *list = context;
	AUTO_ARENA struct arena arena = {0};
	struct buffer *out = list->out;

	json_open(out, '{');
	json_text_member(out, "name", member->name);
	if (type_is(list->type, TYPE_ENUM)) {
		json_key(out, "value");
		put_enumerator_value(out, list->type, member->value);
	} else {
		json_text_member(out, "type", type_text(&arena, member->type));
		json_number_member(out, "offset", member->bit_offset / 8);
		json_number_member(out, "size", type_size(member->type));
	}
	if (member->bits) {
		json_number_member(out, "bit", member->bit_offset % 8);
		json_number_member(out, "bits", member->bits);
	}
	put_char(out, '}');
	return false;
}

void layout_as_json(struct buffer *out, const struct type *type)
{
	AUTO_ARENA struct arena arena = {0};

	json_begin_line(out, "layout");
	json_text_member(out, "name", type_text(&arena, type));
	if (type->kind == TYPE_TYPEDEF)
		json_text_member(out, "stands_for", type_text(&arena, type->target));
	json_number_member(out, "size", type_size(type));
	json_open_member(out, "members", '[');
	if (type_is_composite(type) || type_is(type, TYPE_ENUM))
		type_visit_members(type, put_json_member,
				   &(struct json_members){.out = out, .type = type});
	put_char(out, ']');
	json_end_line(out);
}
