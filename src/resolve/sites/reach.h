/* Warns when the traced processes may never reach a site, although it can be probed. */
#pragma once

#include "resolve/sites/search.h"

void warn_of_unreached_sites(const struct site_search *search);
/* During the run: a wrapper has become the real program, or that has loaded more libraries. */
void warn_of_later_files(struct resolver *resolver, const struct model *model, pid_t pid);
