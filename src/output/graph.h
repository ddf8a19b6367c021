/* Call trees, as text, JSON or a Perfetto trace. */
#pragma once

#include "decode/trees.h"
#include "output/printer.h"

/* Gives the format that prints trees in the manner of `plain`, or NULL if it has none. */
const struct format *graph_format(struct arena *arena, const struct format *plain,
				  const struct graph_request *request, struct forest **forest);
