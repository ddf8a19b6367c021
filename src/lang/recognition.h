/* Finds the form that fits a value, and with it the view. */
#pragma once

#include "lang/view.h"

/* False if the value's type has no form, or a layout that the form does not know. */
bool view_of(struct arena *arena, const struct value *value, struct view *view);
/* The same, and also for a bare pointer and length, whose elements may not be there to show. */
bool view_for_index(struct arena *arena, const struct value *value, struct view *view);
/* As view_of, for any value of the type. */
bool view_of_type(struct arena *arena, const struct type *type, struct view *view);
