// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The lean build, for plans that its straight code runs whole. */
#define LEAN
#define DIRECT
#include "bpf/probe.bpf.c" // NOLINT(bugprone-suspicious-include)
