/* Everything that a spec computes at one site, in the order in which a hit does it. */
#pragma once

#include "resolve/expr/evaluate.h"

/*
 * Fills in the site's probe IR. Each of its aggregations is the site's own, and an action has no
 * mark if the model lacks that. `model` is only read.
 */
FALLIBLE resolve_ir(struct resolver *resolver, const struct model *model, struct site *site);
struct mark *find_mark(const struct model *model, const char *name);
/* `mark` may be NULL. */
FALLIBLE check_key_count(const struct mark *mark, const struct mark_syntax *syntax);
/* Whether the node is NAME.FIELD, where the name is that of the mark. */
bool reads_field_of(const struct node *node, void *mark_name);
