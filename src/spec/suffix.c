/* The types that can follow a field's colon. */
#include "spec/cursor.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "base/text.h"

static const struct named_suffix {
	const char *name;
	enum style style;
	unsigned size;
	bool can_be_function; /* a released spec can have it after a colon, as in libc:signal */
} named[] = {
	{.name = "u8", .style = STYLE_UNSIGNED, .size = 1},
	{.name = "u16", .style = STYLE_UNSIGNED, .size = 2},
	{.name = "u32", .style = STYLE_UNSIGNED, .size = 4},
	{.name = "u64", .style = STYLE_UNSIGNED, .size = 8},
	{.name = "s8", .style = STYLE_SIGNED, .size = 1},
	{.name = "s16", .style = STYLE_SIGNED, .size = 2},
	{.name = "s32", .style = STYLE_SIGNED, .size = 4},
	{.name = "s64", .style = STYLE_SIGNED, .size = 8},
	{.name = "x8", .style = STYLE_HEX, .size = 1},
	{.name = "x16", .style = STYLE_HEX, .size = 2},
	{.name = "x32", .style = STYLE_HEX, .size = 4},
	{.name = "x64", .style = STYLE_HEX, .size = 8},
	{.name = "u", .style = STYLE_UNSIGNED},
	{.name = "s", .style = STYLE_SIGNED},
	{.name = "x", .style = STYLE_HEX},
	{.name = "char", .style = STYLE_CHAR, .size = 1},
	{.name = "string", .style = STYLE_STRING},
	{.name = "ustring", .style = STYLE_STRING},
	{.name = "utf16", .style = STYLE_STRING, .size = 2, .can_be_function = true},
	{.name = "utf32", .style = STYLE_STRING, .size = 4, .can_be_function = true},
	{.name = "symbol", .style = STYLE_SYMBOL, .size = 8},
	{.name = "symstr", .style = STYLE_SYMBOL_STRING, .size = 8},
	{.name = "%pd", .style = STYLE_DENTRY},
	{.name = "%pD", .style = STYLE_FILE},
	{.name = "f32", .style = STYLE_FLOAT, .size = 4},
	{.name = "f64", .style = STYLE_FLOAT, .size = 8},
	{.name = "errno", .style = STYLE_ERRNO},
	{.name = "ip4", .style = STYLE_IP4, .size = 4},
	{.name = "ip6", .style = STYLE_IP6, .size = 16},
	{.name = "be16", .style = STYLE_BIG_ENDIAN, .size = 2},
	{.name = "be32", .style = STYLE_BIG_ENDIAN, .size = 4},
	{.name = "be64", .style = STYLE_BIG_ENDIAN, .size = 8},
	{.name = "bytes", .style = STYLE_BYTES},
	{.name = "syscall", .style = STYLE_SYSCALL},
	{.name = "dev", .style = STYLE_DEVICE, .size = 4},
	{.name = "enum", .style = STYLE_ENUM},
	{.name = "argv", .style = STYLE_ARGV},
	{.name = "path", .style = STYLE_PATH, .can_be_function = true},
	{.name = "fd", .style = STYLE_FD, .can_be_function = true},
	{.name = "sockaddr", .style = STYLE_SOCKADDR, .can_be_function = true},
	{.name = "sockname", .style = STYLE_SOCKNAME, .can_be_function = true},
	{.name = "signal", .style = STYLE_SIGNAL, .size = 4, .can_be_function = true},
	{.name = "user", .style = STYLE_USER, .size = 4, .can_be_function = true},
	{.name = "duration", .style = STYLE_DURATION, .can_be_function = true},
	{.name = "size", .style = STYLE_SIZE, .can_be_function = true},
	{.name = "flags", .style = STYLE_FLAGS, .can_be_function = true},
};

static const struct named_suffix *find_named(const char *name)
{
	for (size_t index = 0; index < COUNT_OF(named); index++)
		if (same(name, named[index].name))
			return &named[index];
	return NULL;
}

bool is_only_a_type(const char *name)
{
	return find_named(name) && !find_named(name)->can_be_function;
}

static FALLIBLE parse_bitfield(struct cursor *cursor, struct suffix *suffix)
{
	uint64_t bits, first, container;

	cursor->at++;
	TRY(read_unsigned(cursor, &bits));
	if (!accept_text(cursor, "@"))
		return expected(cursor, "'@', as in b4@0/32");
	TRY(read_unsigned(cursor, &first));
	if (!accept_text(cursor, "/"))
		return expected(cursor, "'/', as in b4@0/32");
	TRY(read_unsigned(cursor, &container));
	if (container != 8 && container != 16 && container != 32 && container != 64)
		return error_at(span_from(cursor, suffix->span.start),
				"a bitfield's container has 8, 16, 32 or 64 bits");
	if (!bits || bits > container || first > container - bits)
		return error_hint(error_at(span_from(cursor, suffix->span.start),
					   "this bitfield does not lie within its %u bits",
					   (unsigned)container),
				  "the form is bWIDTH@OFFSET/CONTAINER");
	suffix->style = STYLE_BITFIELD;
	suffix->bits = bits;
	suffix->first_bit = first;
	suffix->size = container / 8;
	return NULL;
}

static FALLIBLE unknown_suffix(const char *name, struct span span)
{
	struct suggestion suggestion = {.typed = name};
	struct bprobe_error *error = error_at(span, "there is no type '%s'", name);

	for (size_t index = 0; index < COUNT_OF(named); index++)
		suggest_consider(&suggestion, named[index].name);
	if (starts_with("string", name))
		suggestion.best = "string";
	return error_suggest(error_hint(error, "the usual ones are u32, s64, x64 and string"),
			     &suggestion);
}

static FALLIBLE parse_length(struct cursor *cursor, struct suffix *suffix, const char *brackets)
{
	TRY(open_bracket(cursor, brackets[0]));
	TRY(parse_argument(cursor, &suffix->length));
	return close_bracket(cursor, brackets[1]);
}

static FALLIBLE parse_named(struct cursor *cursor, struct suffix *suffix)
{
	const struct named_suffix *found;
	const char *name;

	accept_text(cursor, "%");
	if (!accept_name(cursor))
		return expected(cursor, "a type, such as u32 or string");
	name = span_text(cursor, span_from(cursor, suffix->span.start));
	found = find_named(name);
	if (!found)
		return unknown_suffix(name, span_from(cursor, suffix->span.start));
	suffix->style = found->style;
	suffix->size = found->size;
	suffix->in_user_memory = same(name, "ustring");
	if (suffix->style == STYLE_BYTES)
		return parse_length(cursor, suffix, "[]");
	if (IS_ONE_OF(suffix->style, STYLE_STRING, STYLE_SOCKADDR) && *rest(cursor) == '(')
		return parse_length(cursor, suffix, "()");
	if (suffix->style != STYLE_ENUM && suffix->style != STYLE_FLAGS)
		return NULL;
	TRY(open_bracket(cursor, '('));
	suffix->enum_name = accept_qualified_name(cursor);
	return suffix->enum_name ? close_bracket(cursor, ')')
				 : expected(cursor, "an enum's name, or a prefix such as O_");
}

static FALLIBLE parse_count(struct cursor *cursor, struct suffix *suffix)
{
	size_t start;
	uint64_t count;

	TRY(open_bracket(cursor, '['));
	start = cursor->at;
	TRY(read_unsigned(cursor, &count));
	if (!count || count > ARRAY_LENGTH_MAX)
		return error_at(span_from(cursor, start), "an array has 1 to %d elements",
				ARRAY_LENGTH_MAX);
	if (suffix->length || !(is_number_style(suffix->style) || suffix->style == STYLE_STRING))
		return error_at(span_from(cursor, suffix->span.start), "this type makes no arrays");
	suffix->count = count;
	return close_bracket(cursor, ']');
}

struct bprobe_error *parse_suffix(struct cursor *cursor, struct suffix **result)
{
	struct suffix *suffix = NEW(cursor->arena, struct suffix, .span.start = cursor->at);

	if (*rest(cursor) == 'b' && is_digit(rest(cursor)[1]))
		TRY(parse_bitfield(cursor, suffix));
	else
		TRY(parse_named(cursor, suffix));
	if (*rest(cursor) == '[')
		TRY(parse_count(cursor, suffix));
	suffix->span.end = cursor->at;
	*result = suffix;
	return NULL;
}
