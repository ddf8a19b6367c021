#include "spec/script.h"

#include "base/limits.h"
#include "base/text.h"
#include "spec/cursor.h"
#include "spec/names.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct removal {
	const char *group, *event;
	struct spec narrowing; /* its place has no span if the line ends after the name */
};

static FALLIBLE parse_removal(struct cursor *cursor, struct removal *removal, struct span *name)
{
	const char *word, *slash;

	/* After dynamic_events' "!", the kind of probe is ignored, as in the kernel. */
	cursor->at += strcspn(rest(cursor), ": \t\r\n#");
	if (!accept_text(cursor, ":"))
		return error_hint(expected(cursor, "a colon and the event to take back"),
				  "write !p:EVENT or -:EVENT");
	name->start = cursor->at;
	while (!at_word_end(cursor))
		cursor->at++;
	name->end = cursor->at;
	word = span_text(cursor, *name);
	if (!*word)
		return expected(cursor, "the event to take back");
	slash = strchr(word, '/');
	removal->group = slash ? arena_strndup(cursor->arena, word, slash - word) : NULL;
	removal->event = slash ? slash + 1 : word;
	skip_spaces(cursor);
	if (at_end(cursor))
		return NULL;
	/* The rest reads as a definition would, and keeps its columns. */
	return spec_parse(cursor->arena,
			  arena_printf(cursor->arena, "%-*s%s", (int)cursor->at, "p", rest(cursor)),
			  FORM_KERNEL, &removal->narrowing);
}

static const char *field_text(struct arena *arena, const struct spec *spec, size_t index)
{
	const struct field_syntax *field = &spec->fields.items[index];
	const char *name = field->name ?: default_field_name(arena, field, spec->form);
	size_t start = field->fetcharg->span.start;

	return arena_printf(arena, "%s=%.*s", name ?: arena_printf(arena, "arg%zu", index + 1),
			    (int)(field->span.end - start), spec->text + start);
}

static bool narrows_to(struct arena *arena, const struct spec *narrowing, const struct spec *spec)
{
	const struct place *wanted = &narrowing->place, *place = &spec->place;

	if (!narrowing->text)
		return true;
	if (!same(wanted->target ?: "", place->target ?: "") ||
	    !same(wanted->name ?: "", place->name ?: "") || wanted->number != place->number ||
	    narrowing->fields.count > spec->fields.count)
		return false;
	for (size_t index = 0; index < narrowing->fields.count; index++)
		if (!same(field_text(arena, narrowing, index), field_text(arena, spec, index)))
			return false;
	return true;
}

/* Stored spec files can name an `f` or `t` event as kprobes/EVENT. */
static bool names_group_of(const struct removal *removal, const struct spec *spec)
{
	const char *group = spec->group ?: default_group_name(spec);

	return !removal->group || same(removal->group, group) ||
	       (*removal->event && same(removal->group, "kprobes") && !spec->group &&
		!same(group, "uprobes"));
}

static bool removes(struct arena *arena, const struct removal *removal, const struct spec *spec)
{
	return spec && names_group_of(removal, spec) &&
	       (!*removal->event ||
		same(removal->event, spec->event
					     ?: default_event_name(arena, spec->form, &spec->place,
								   spec->place.name))) &&
	       narrows_to(arena, &removal->narrowing, spec);
}

static FALLIBLE take_back(struct script *script, struct cursor *cursor)
{
	struct removal removal = {0};
	size_t kept = 0;
	struct span name;

	TRY(parse_removal(cursor, &removal, &name));
	vec_each(line, &script->lines)
		if (!removes(script->arena, &removal, line->readings[FORM_SHORT]) &&
		    !removes(script->arena, &removal, line->readings[FORM_KERNEL]))
			script->lines.items[kept++] = *line;
	if (kept == script->lines.count)
		return error_at(name, "no earlier spec defines this event");
	script->lines.count = kept;
	return NULL;
}

static void discard_error(void *error)
{
	error_discard(error);
}

static FALLIBLE add_readings(struct script *script, const char *text, const char *origin,
			     enum head_form form, struct script_line *result)
{
	static const enum head_form forms[] = {FORM_SHORT, FORM_KERNEL};
	struct script_line line = {0};

	for (size_t index = 0; index < COUNT_OF(forms); index++) {
		enum head_form reading = forms[index];
		struct spec *spec;

		if (form != reading && form != FORM_EITHER)
			continue;
		spec = NEW_ARRAY(script->arena, struct spec, 1);
		line.errors[reading] = spec_parse(script->arena, text, reading, spec);
		spec->origin = origin;
		if (!line.errors[reading])
			line.readings[reading] = spec;
	}
	if (line.readings[FORM_SHORT] || line.readings[FORM_KERNEL]) {
		arena_defer(script->arena, discard_error,
			    line.errors[FORM_SHORT] ?: line.errors[FORM_KERNEL]);
		*result = line;
		return NULL;
	}
	/* The reading that got further is the one that was meant. */
	form = !line.errors[FORM_KERNEL] || (line.errors[FORM_SHORT] &&
					     line.errors[FORM_SHORT]->span.start >=
						     line.errors[FORM_KERNEL]->span.start)
		       ? FORM_SHORT
		       : FORM_KERNEL;
	error_discard(line.errors[!form]);
	return line.errors[form];
}

static bool is_odd_space(uint32_t code_point)
{
	return code_point == 0xa0 || (code_point >= 0x2000 && code_point <= 0x200b) ||
	       code_point == 0x202f || code_point == 0x3000;
}

/* Names can hold any character, so an unusual Unicode space would pass for part of a name. */
static FALLIBLE refuse_odd_spaces(const char *text)
{
	for (size_t at = 0, length = strcspn(text, "#\"'"); at < length; at++) {
		uint32_t code_point;

		if (utf8_sequence((const uint8_t *)text + at, length - at, &code_point) &&
		    is_odd_space(code_point))
			return expected(&(struct cursor){.text = text, .at = at}, "a plain space");
	}
	return NULL;
}

static bool accept_prefix(struct cursor *cursor, const char *word)
{
	return starts_with(rest(cursor), word) && strspn(rest(cursor) + strlen(word), " \t") &&
	       accept_keyword(cursor, word);
}

static FALLIBLE add_definition(struct script *script, struct cursor *cursor, const char *origin)
{
	bool is_fallback = accept_prefix(cursor, "or"),
	     is_optional = !is_fallback && accept_prefix(cursor, "maybe");
	const char *text = is_fallback || is_optional ? rest(cursor) : cursor->text;
	enum head_form form = spec_head_form(text);
	struct script_line line, *last = script->lines.count ? vec_end(&script->lines) - 1 : NULL;

	if (form == FORM_REMOVAL || (is_fallback && !last))
		return error_at(span_from(cursor, 0),
				form == FORM_REMOVAL ? "a removal takes no `or` and no `maybe`"
						     : "`or` follows another spec");
	TRY(error_in_source(add_readings(script, text, origin, form, &line), text, origin));
	line.is_optional = is_optional;
	if (!is_fallback) {
		vec_push(script->arena, &script->lines, line);
		return NULL;
	}
	while (last->fallback)
		last = last->fallback;
	last->fallback = arena_copy(script->arena, &line, sizeof(line));
	return NULL;
}

struct bprobe_error *script_add(struct script *script, const char *text, const char *origin)
{
	struct cursor cursor = {.arena = script->arena};
	enum head_form form;

	if (strlen(text) > SPEC_LENGTH_MAX)
		return error_input("%s%sa spec can be %d bytes long, and this one has %zu",
				   origin ?: "", origin ? ": " : "", SPEC_LENGTH_MAX, strlen(text));
	cursor.text = text = arena_strdup(script->arena, text);
	skip_spaces(&cursor);
	if (at_end(&cursor))
		return NULL;
	TRY(error_in_source(refuse_odd_spaces(text), text, origin));
	form = spec_head_form(text);
	if (form != FORM_REMOVAL && script->lines.count == SPEC_COUNT_MAX)
		return error_hint(error_input("a run can have %d specs", SPEC_COUNT_MAX),
				  "a glob stands for many places");
	TRY(error_in_source(form == FORM_REMOVAL ? take_back(script, &cursor)
						 : add_definition(script, &cursor, origin),
			    text, origin));
	vec_push(script->arena, &script->texts, text);
	return NULL;
}

static const char *take_line(struct arena *arena, const char **text)
{
	/* Files that were concatenated have a byte order mark at the start of each. */
	const char *line = starts_with(*text, BYTE_ORDER_MARK) ? *text + 3 : *text;
	size_t size = strcspn(line, "\r\n");

	*text = line + size;
	*text += starts_with(*text, "\r\n") ? 2 : **text != '\0';
	return arena_strndup(arena, line, size);
}

/* The length before a backslash that ends the line; 0 if there is none. A comment can end in one.
 */
static size_t length_if_continued(const char *line)
{
	size_t length = strlen(line);

	for (const char *at = line; *(at += strcspn(at, "#\"'")); at++)
		if (*at == '#' || !(at = strchr(at + 1, *at)))
			return 0;
	while (length && strchr(" \t", line[length - 1]))
		length--;
	return length > 2 && line[length - 1] == '\\' && strchr(" \t", line[length - 2])
		       ? length - 1
		       : 0;
}

struct bprobe_error *script_add_file(struct script *script, const char *text, size_t length,
				     const char *path)
{
	unsigned number = 0;

	if (memchr(text, '\0', length))
		return error_hint(error_input("%s is not UTF-8 text: it holds NUL bytes", path),
				  "if it is UTF-16, save it again as UTF-8");
	while (*text) {
		const char *origin = arena_printf(script->arena, "%s:%u", path, ++number);
		const char *line = take_line(script->arena, &text);
		AUTO_BUFFER struct buffer joined = {0};

		for (size_t kept; (kept = length_if_continued(line)) && *text; number++) {
			put_bytes(&joined, line, kept);
			line = take_line(script->arena, &text);
			line += strspn(line, " \t");
		}
		put_text(&joined, line);
		TRY(script_add(script, buffer_text(&joined), origin));
	}
	return NULL;
}
