#include "spec/habits.h"

#include <sys/param.h>

#include "base/text.h"

struct translation {
	const char *theirs, *ours;
};

#define TRANSLATED(table, word) translated(table, COUNT_OF(table), word)

static const char *translated(const struct translation *table, size_t count, const char *word)
{
	for (size_t index = 0; index < count; index++)
		if (same(table[index].theirs, word))
			return table[index].ours;
	return NULL;
}

const char *fetch_for_habit(struct arena *arena, const char *name)
{
	static const struct translation names[] = {
		{.theirs = "pid", .ours = "$pid"},
		{.theirs = "tid", .ours = "$tid"},
		{.theirs = "ppid", .ours = "$ppid"},
		{.theirs = "uid", .ours = "$uid"},
		{.theirs = "comm", .ours = "$comm"},
		{.theirs = "cpu", .ours = "$cpu"},
		{.theirs = "cgroup", .ours = "$cgroup"},
		{.theirs = "func", .ours = "$func"},
		{.theirs = "retval", .ours = "$retval"},
		{.theirs = "latency", .ours = "$latency"},
		{.theirs = "ustack", .ours = "$ustack"},
		{.theirs = "kstack", .ours = "$kstack"},
		{.theirs = "caller", .ours = "$caller"},
		{.theirs = "probe", .ours = "$func"},
		{.theirs = "curtask", .ours = "$current"},
		{.theirs = "username", .ours = "$uid:user"},
		{.theirs = "args", .ours = "$params"},
		{.theirs = "stack", .ours = "$kstack"},
	};
	const char *digits = starts_with(name, "arg") ? name + strlen("arg") : "";

	if (is_digit(digits[0]) && (!digits[1] || (is_digit(digits[1]) && !digits[2])))
		return arena_printf(arena, "$arg%lu", strtoul(digits, NULL, 10) + 1);
	return TRANSLATED(names, name);
}

static const char *kind_for_habit(const char *kind)
{
	static const struct translation kinds[] = {
		{.theirs = "p", .ours = "p"},	       {.theirs = "kprobe", .ours = "p"},
		{.theirs = "k", .ours = "p"},	       {.theirs = "uprobe", .ours = "p"},
		{.theirs = "u", .ours = "p"},	       {.theirs = "kfunc", .ours = "p"},
		{.theirs = "fentry", .ours = "p"},     {.theirs = "r", .ours = "r"},
		{.theirs = "kretprobe", .ours = "r"},  {.theirs = "kr", .ours = "r"},
		{.theirs = "uretprobe", .ours = "r"},  {.theirs = "ur", .ours = "r"},
		{.theirs = "kretfunc", .ours = "r"},   {.theirs = "fexit", .ours = "r"},
		{.theirs = "fr", .ours = "r"},	       {.theirs = "t", .ours = "t"},
		{.theirs = "tracepoint", .ours = "t"}, {.theirs = "rawtracepoint", .ours = "t"},
		{.theirs = "rt", .ours = "t"},	       {.theirs = "usdt", .ours = "usdt"},
		{.theirs = "U", .ours = "usdt"},       {.theirs = "software", .ours = "perf"},
		{.theirs = "s", .ours = "perf"},       {.theirs = "hardware", .ours = "perf"},
		{.theirs = "h", .ours = "perf"},       {.theirs = "watchpoint", .ours = "watch"},
		{.theirs = "w", .ours = "watch"},
	};

	return TRANSLATED(kinds, kind);
}

/* Takes the kind off a place, and returns bprobe's name for it; or NULL if it has none. */
static const char *take_kind(struct arena *arena, const char **place)
{
	size_t length = strcspn(*place, ":");
	const char *kind =
		(*place)[length] ? kind_for_habit(arena_strndup(arena, *place, length)) : NULL;

	*place += kind ? length + 1 : 0;
	if (kind && starts_with(*place, "vmlinux:"))
		*place += strlen("vmlinux:");
	return kind;
}

/* The length of the target or the category that starts the place, with its colon. */
static size_t target_length(const char *place)
{
	size_t length = 0;

	for (size_t at = 0; place[at]; at++)
		if (place[at] == ':' && place[at + 1] != ':' && (!at || place[at - 1] != ':'))
			length = at + 1;
	return length;
}

/* bpftrace's filter can follow its place with no space: vfs_read/pid==1/ */
static size_t place_length(const char *text)
{
	size_t length = strcspn(text, ", \t\r\n{"), name = length;

	while (name && text[name - 1] != ':')
		name--;
	return MIN(length, name + strcspn(text + name, "/"));
}

/* The places at the start of the text, with their commas, as one head. NULL if their kinds differ.
 */
static const char *head_for_habit(struct arena *arena, const char *text)
{
	const char *kind = NULL, *target = "";
	AUTO_BUFFER struct buffer whole = {0}, names = {0};
	bool shares_target = true;
	size_t count = 0;

	do {
		const char *place, *own;

		text += strspn(text, ", \t");
		place = arena_strndup(arena, text, place_length(text));
		text += strlen(place);
		own = take_kind(arena, &place);
		if (!*place || (count ? own && !same(own, kind) : !own))
			return NULL;
		kind = kind ?: own;
		if (!count++)
			target = arena_strndup(arena, place, target_length(place));
		if (!own && !target_length(place))
			place = arena_printf(arena, "%s%s", target, place);
		shares_target &=
			starts_with(place, target) && target_length(place) == strlen(target);
		put_format(&whole, "%s%s", count > 1 ? "," : "", place);
		put_format(&names, "%s%s", count > 1 ? "," : "", place + target_length(place));
	} while (*text == ',');
	if (count == 1)
		return arena_printf(arena, "%s:%s", kind, buffer_text(&whole));
	return arena_printf(arena, "%s:%s{%s}", kind, shares_target ? target : "",
			    buffer_text(shares_target ? &names : &whole));
}

struct bprobe_error *hint_at_kind(struct arena *arena, const char *text, struct bprobe_error *error)
{
	const char *head = head_for_habit(arena, text);

	if (head)
		return error_hint(error, "did you mean '%s'?", head);
	if (starts_with(text, "interval:") || starts_with(text, "i:"))
		return error_hint(error, "the option -i 1s prints the aggregates every second");
	return error_hint(error, "a spec starts with p:, r:, t:, usdt:, profile:, perf: or watch:, "
				 "as in 'p:vfs_read'");
}

struct bprobe_error *hint_at_commas(struct arena *arena, const char *text,
				    struct bprobe_error *error)
{
	size_t length = strcspn(text += strspn(text, " \t"), ",({<\" \t");
	const char *head = text[length] == ',' ? head_for_habit(arena, text) : NULL;

	if (head)
		return error_hint(error, "a list of places goes in braces: did you mean '%s'?",
				  head);
	return text[length] == ',' && error->span.start <= length
		       ? error_hint(error, "give each kind of probe a spec of its own")
		       : error;
}

/* bpftrace's argument of a call, with bprobe's names. */
static const char *argument_for_habit(struct arena *arena, const char *text, size_t length)
{
	AUTO_BUFFER struct buffer ours = {0};
	const char *end = text + length;
	bool is_member = false;

	for (text += strspn(text, " "); text < end; text += length) {
		const char *word = arena_strndup(arena, text, length = name_length(text) ?: 1);

		if (same(word, "args") &&
		    (text[length] == '.' || starts_with(text + length, "->"))) {
			length += text[length] == '.' ? 1 : 2;
			is_member = true;
			continue;
		}
		put_text(&ours, is_member ? word : fetch_for_habit(arena, word) ?: word);
		is_member = strchr(".>$@%", *word);
	}
	return buffer_to_arena(&ours, arena);
}

static bool is_computed(const char *expression)
{
	for (const char *at = expression + strspn(expression, "*&"); *at; at++)
		if (strchr("+*/&|^< ", *at) || (*at == '-' && at[1] != '>'))
			return true;
	return false;
}

/* Why the bprobe form of a call would fail in this spec too; or NULL. */
static const char *obstacle_to(const char *spec, const char *fetch)
{
	spec += strspn(spec, " \t");
	if (strstr(fetch, "$retval") && *spec != 'r' && *spec != 'f' && *spec != 't')
		return "only a return probe has a result; start the spec with r:";
	if (ends_with(fetch, ":path") && memchr(spec, '/', strcspn(spec, " \t")))
		return "a program has no kernel file to name; the type fd names a descriptor's";
	return NULL;
}

struct bprobe_error *hint_at_call(const struct cursor *cursor, const char *function,
				  struct bprobe_error *error)
{
	static const struct translation types[] = {
		{.theirs = "str", .ours = "string"},  {.theirs = "ksym", .ours = "symbol"},
		{.theirs = "usym", .ours = "symbol"}, {.theirs = "sym", .ours = "symbol"},
		{.theirs = "path", .ours = "path"},   {.theirs = "ntop", .ours = "ip4"},
		{.theirs = "join", .ours = "argv"},   {.theirs = "strerror", .ours = "errno"},
		{.theirs = "ntohs", .ours = "be16"},  {.theirs = "buf", .ours = "bytes"},
	};
	const char *type = TRANSLATED(types, function), *inside = rest(cursor) + 1, *after, *fetch;
	size_t length = strcspn(inside, ",()");

	if (same(function, "ustack") || same(function, "kstack"))
		return error_hint(error, "did you mean '$%s'?", function);
	if (same(function, "printf") || same(function, "print"))
		return error_hint(error,
				  "list the fields after the place, and each hit prints them");
	if (same(function, "strncmp") || same(function, "strcontains"))
		return error_hint(error, "text is compared with == and ~, as in $comm ~ \"ng*\"");
	if (!type || !length || !inside[length] || inside[length] == '(')
		return error_hint(error, "aggregates, such as count(), go after =>");
	fetch = argument_for_habit(cursor->arena, inside, length);
	fetch = arena_printf(cursor->arena, is_computed(fetch) ? "(%s):%s" : "%s:%s", fetch, type);
	if (obstacle_to(cursor->text, fetch))
		return error_hint(error, "%s", obstacle_to(cursor->text, fetch));
	after = inside + length + 1;
	if (inside[length] == ',' && (same(type, "string") || same(type, "bytes")))
		fetch = arena_printf(cursor->arena, same(type, "bytes") ? "%s[%s]" : "%s(%s)",
				     fetch,
				     argument_for_habit(cursor->arena, after, strcspn(after, ")")));
	return error_hint(error, cursor->brackets ? "did you mean '(%s)'?" : "did you mean '%s'?",
			  fetch);
}
