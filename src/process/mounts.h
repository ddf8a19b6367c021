#pragma once

#include "base/error.h"

/* For "/proc" or "/sys", which a container or a bare root can lack. */
FALLIBLE require_mount(const char *path);
