/* Leads from a site to the provider of its links. */
#pragma once

#include "engine/attach/provider.h"

FALLIBLE check_kernel_support(const struct engine *engine);
NEVER_NULL FALLIBLE explain_attach_failure(int code, const struct site *site);
const struct link_provider *provider_of(const struct site *site);
