/* Tells a program which fields its events have. */
#include "api/common.h"

#include "base/text.h"

static enum bprobe_type integer_type(bool is_signed)
{
	return is_signed ? BPROBE_TYPE_SIGNED : BPROBE_TYPE_UNSIGNED;
}

static enum bprobe_type type_of_number(const struct display_type *display)
{
	switch (display->style) {
	case STYLE_FLOAT:
		return is_real(display) ? BPROBE_TYPE_REAL : BPROBE_TYPE_UNSIGNED;
	case STYLE_HEX:
		return display->bits <= 64 ? BPROBE_TYPE_UNSIGNED : BPROBE_TYPE_TEXT;
	case STYLE_UNSIGNED:
	case STYLE_SIGNED:
	case STYLE_BITFIELD:
	case STYLE_BIG_ENDIAN:
	case STYLE_DURATION:
	case STYLE_SIZE:
		return display->bits <= 64 ? integer_type(display->is_signed) : BPROBE_TYPE_TEXT;
	case STYLE_CHAR:
	case STYLE_SYMBOL:
	case STYLE_SYMBOL_STRING:
	case STYLE_ERRNO:
	case STYLE_SYSCALL:
	case STYLE_DEVICE:
	case STYLE_ENUM:
	case STYLE_IP4:
	case STYLE_IP6:
	case STYLE_STRING:
	case STYLE_BYTES:
	case STYLE_ARGV:
	case STYLE_DENTRY:
	case STYLE_FILE:
	case STYLE_FUNCTION:
	case STYLE_SIGNAL:
	case STYLE_USER:
	case STYLE_FLAGS:
	case STYLE_CALLER:
	case STYLE_PATH:
	case STYLE_FD:
	case STYLE_SOCKADDR:
	case STYLE_SOCKNAME:
		break;
	}
	return BPROBE_TYPE_TEXT;
}

static enum bprobe_type type_of_field(const struct display_type *display)
{
	switch (display->kind) {
	case DISPLAY_NUMBER:
		return type_of_number(display);
	case DISPLAY_STACK:
		return BPROBE_TYPE_STACK;
	case DISPLAY_TEXT_LIST:
	case DISPLAY_ARRAY:
		return BPROBE_TYPE_ARRAY;
	case DISPLAY_STRUCT:
		return BPROBE_TYPE_STRUCT;
	case DISPLAY_TEXT:
	case DISPLAY_BYTES:
	case DISPLAY_LITERAL:
	case DISPLAY_CHOICE:
	case DISPLAY_SOCKADDR:
	case DISPLAY_STREAM:
	case DISPLAY_SEQUENCE:
	case DISPLAY_RECORD:
	case DISPLAY_VARIANT:
		break;
	}
	return BPROBE_TYPE_TEXT;
}

static enum bprobe_type type_of_aggregate(const struct aggregation *aggregation,
					  const struct aggregate *aggregate)
{
	switch (aggregate->kind) {
	case AGGREGATE_COUNT_HITS:
		return BPROBE_TYPE_UNSIGNED;
	case AGGREGATE_AVG:
		return BPROBE_TYPE_REAL;
	case AGGREGATE_HIST:
	case AGGREGATE_LHIST:
		return BPROBE_TYPE_HISTOGRAM;
	case AGGREGATE_SUM:
	case AGGREGATE_MIN:
	case AGGREGATE_MAX:
	case AGGREGATE_PERCENTILE:
		break;
	}
	return integer_type(aggregation->accumulators.items[aggregate->accumulator].is_signed);
}

static bool describe(const struct action_ir *action, const struct field *field,
		     struct bprobe_field *to)
{
	struct bprobe_field own = {.name = field->name,
				   .type_name = field->type_name,
				   .type = type_of_field(&field->display),
				   .is_key = action->aggregation != NULL};

	give_sized(to, &own, sizeof(own));
	return true;
}

static bool describe_aggregate(const struct aggregation *aggregation, size_t index,
			       struct bprobe_field *to)
{
	struct bprobe_field own = {.is_aggregate = true};

	if (!aggregation || index >= aggregation->aggregates.count)
		return false;
	own.name = aggregation->aggregates.items[index].name;
	own.type = type_of_aggregate(aggregation, &aggregation->aggregates.items[index]);
	give_sized(to, &own, sizeof(own));
	return true;
}

bool describe_row_field(const struct action_ir *action, size_t index, struct bprobe_field *field)
{
	if (index < action->fields.count)
		return describe(action, &action->fields.items[index], field);
	return describe_aggregate(action->aggregation, index - action->fields.count, field);
}

const char *bprobe_list_event(const struct bprobe_session *session, size_t event)
{
	return event < session->model.events.count ? session->model.events.items[event]->name
						   : NULL;
}

bool bprobe_list_field(const struct bprobe_session *session, size_t event, size_t index,
		       struct bprobe_field *field)
{
	const struct event *listed =
		event < session->model.events.count ? session->model.events.items[event] : NULL;
	AUTO_ARENA struct arena arena = {0};
	struct table names = {0};

	if (!listed)
		return false;
	vec_each(site, &listed->sites) {
		vec_each(action, &(*site)->ir.actions) {
			for (size_t at = 0; uses_fields(action->verb) && at < action->fields.count;
			     at++) {
				void **seen = table_name_slot(&arena, &names,
							      action->fields.items[at].name);

				if (!*seen && !index--)
					return describe(action, &action->fields.items[at], field);
				*seen = action;
			}
		}
	}
	vec_each(action, &ir_of_event(listed)->actions) {
		if (!action->aggregation)
			continue;
		if (describe_row_field(action, index, field))
			return true;
		index -= action->fields.count + action->aggregation->aggregates.count;
	}
	return false;
}

bool bprobe_event_field(const struct bprobe_event *event, size_t index, struct bprobe_field *field)
{
	const struct action_ir *action = event->record.action;

	return index < action->fields.count &&
	       describe(action, &action->fields.items[index], field);
}
