/*
 * The bytes of an ELF file, which libelf maps. Anyone can truncate or rewrite the file meanwhile,
 * as `cp` does. The mapping then shows other bytes, or raises SIGBUS past the new end. Here such a
 * fault reads as zeros, a change can be noticed, and a copy can take the mapping's place.
 */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

struct contents;

/* As elf_begin, so `*elf` can be NULL. The arena ends it. The descriptor must stay open. */
struct contents *contents_open(struct arena *arena, int fd, Elf **elf);
/* For a file that libdw has opened. With -1 for `fd`, only a truncation is noticed. */
struct contents *contents_adopt(struct arena *arena, int fd, Elf *elf);
/* Copies the bytes into memory, at the same address, unless they are too many or have changed. */
void contents_keep(struct contents *contents);
/* Whether the bytes still read as they did at the opening. */
bool contents_are_intact(struct contents *contents);
/* Whether the file itself has not been written since the opening. */
bool contents_are_current(struct contents *contents);
/* Whether the file is known to have had these bytes at that monotonic time. */
bool contents_were_current(struct contents *contents, uint64_t time);
