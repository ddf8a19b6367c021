/* What `explain` prints: the model, without attaching anything. */
#pragma once

#include "resolve/model.h"

void explain_as_text(struct buffer *out, const struct model *model);
void explain_as_json(struct buffer *out, const struct model *model);

/* Where a field is read from, in the kernel's fetch syntax as far as that reaches. */
void put_field_location(struct buffer *out, const struct site *site, const struct field *field);
void put_term(struct buffer *out, const struct site *site, const struct term *term);
