#include "lang/go/kinds.h"

#include "base/limits.h"

const struct type *go_type_of_kind(const struct type *type, enum go_kind kind)
{
	for (int depth = 0; type && depth < NESTING_MAX; depth++) {
		if (type->runtime_kind == kind)
			return type;
		type = type->kind == TYPE_TYPEDEF ? type->target : NULL;
	}
	return NULL;
}
