#include "resolve/values/dynamic.h"

bool dynamic_of(const struct site_context *context, const struct value *value,
		struct dynamic_value *dynamic)
{
	static const struct dynamic_kind *const kinds[] = {&go_interface, &polymorphic_object};

	if (!context->point || !context->site->target.binary || !type_is(value->type, TYPE_STRUCT))
		return false;
	for (size_t index = 0; index < COUNT_OF(kinds); index++) {
		*dynamic = (struct dynamic_value){
			.context = context, .kind = kinds[index], .object = *value};
		if (kinds[index]->read(dynamic))
			return true;
	}
	return false;
}
