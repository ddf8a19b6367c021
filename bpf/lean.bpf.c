// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The same programs and maps, for simple specialised plans only. */
#define LEAN
#include "bpf/probe.bpf.c" // NOLINT(bugprone-suspicious-include)
