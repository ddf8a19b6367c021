/* Closing a link waits for a grace period, and some of those waits can overlap. */
#pragma once

#include "engine/state.h"

/* Progress is shown unless `notices` is NULL. */
void close_links(const descriptor_vec *links, const struct notices *notices);
