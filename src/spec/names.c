#include "spec/names.h"

#include <inttypes.h>

#include "base/text.h"
#include "spec/cursor.h"

char *as_identifier(char *name)
{
	for (char *at = name; *at; at++)
		if (!is_name_character(*at))
			*at = '_';
	return name;
}

static bool names_a_file(const struct place *place)
{
	return place->target && strchr(place->target, '/') && !strstr(place->target, ".ko");
}

static const char *stem(struct arena *arena, const char *path, const char *separators)
{
	const char *name = file_name_of(path);

	return arena_strndup(arena, name, strcspn(name, separators));
}

/* The kernel starts a uprobe's name with p even for a return. */
static const char *address_name(struct arena *arena, const struct place *place)
{
	if (!place->target)
		return arena_printf(arena, "%c_0x%" PRIx64, place->is_return ? 'r' : 'p',
				    place->number);
	return as_identifier(arena_printf(arena, "p_%s_0x%" PRIx64,
					  stem(arena, place->target, ".-_"), place->number));
}

const char *default_event_name(struct arena *arena, enum head_form form, const struct place *place,
			       const char *function)
{
	if (place->kind == PLACE_ADDRESS)
		return address_name(arena, place);
	if (!function)
		function = as_identifier(arena_strdup(arena, stem(arena, place->source_file, ".")));
	if (place->kind == PLACE_LINE)
		return arena_printf(arena, "%s_L%" PRIu64, function, place->number);
	if (form == FORM_KERNEL && place->kind == PLACE_FUNCTION && !names_a_file(place))
		return as_identifier(
			arena_printf(arena, "%c_%s%s%s_%" PRIu64, place->is_return ? 'r' : 'p',
				     place->target ? stem(arena, place->target, ".") : "",
				     place->target ? "_" : "", function, place->number));
	return place->is_return ? arena_printf(arena, "%s__return", function) : function;
}

const char *default_group_name(const struct spec *spec)
{
	if (spec->form == FORM_KERNEL && spec->place.kind == PLACE_TRACEPOINT)
		return "tracepoints";
	if (is_fprobe(spec) && !names_a_file(&spec->place))
		return "fprobes";
	return names_a_file(&spec->place) || spec->place.kind == PLACE_USDT ? "uprobes" : "kprobes";
}

static const char *variable_name(struct arena *arena, const struct node *node)
{
	switch (node->kind) {
	case NODE_BUILTIN:
		return same(node->name, "retval") ? "ret" : node->name;
	case NODE_RESULT:
		return arena_printf(arena, "ret%" PRIu64, node->number);
	case NODE_MEMBER:
		return is_digit(*node->name) ? variable_name(arena, node->left) : node->name;
	case NODE_LEN:
		return "len";
	case NODE_NAME:
	case NODE_ARGUMENT:
	case NODE_STACK_WORD:
		return node->name;
	case NODE_HAS:
		return "has";
	case NODE_AGE:
		return "age";
	case NODE_UNARY:
	case NODE_INDEX:
	case NODE_CAST:
	case NODE_GROUP:
	case NODE_AT_ENTRY:
	case NODE_ASSERTION:
		return variable_name(arena, node->left);
	case NODE_NUMBER:
	case NODE_IMMEDIATE:
	case NODE_STRING:
	case NODE_REGISTER:
	case NODE_AT_ADDRESS:
	case NODE_AT_SYMBOL:
	case NODE_AT_OFFSET:
	case NODE_DEREFERENCE:
	case NODE_BINARY:
	case NODE_PER_CPU_READ:
	case NODE_PER_CPU_PTR:
	case NODE_CPU_SET:
	case NODE_FLOAT:
	case NODE_CONDITIONAL:
	case NODE_ARMS:
	case NODE_IS:
		break;
	}
	return NULL;
}

const char *default_field_name(struct arena *arena, const struct field_syntax *field,
			       enum head_form form)
{
	const struct node *fetcharg = field->fetcharg;
	enum style style = field->suffix ? field->suffix->style : STYLE_HEX;

	if (form == FORM_SHORT)
		return variable_name(arena, fetcharg);
	/* The kernel rewrites these two into dereferences before it looks for a name. */
	if (style == STYLE_DENTRY || style == STYLE_FILE)
		return NULL;
	if (fetcharg->kind == NODE_NAME)
		return fetcharg->name;
	if (fetcharg->kind != NODE_BUILTIN || is_builtin(fetcharg, "retval") ||
	    is_builtin(fetcharg, "comm") || is_builtin(fetcharg, "stack"))
		return NULL;
	return fetcharg->name;
}
