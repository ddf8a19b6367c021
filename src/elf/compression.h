/* Debug sections that zstd compressed, which libelf may be unable to read. */
#pragma once

#include "elf/binary.h"

bool has_zstd_sections(Elf *elf);
/* A descriptor of a copy of the file in which those are decompressed, or -1. */
int decompressed_copy(Elf *elf);
/* Replaces a file that has such sections by that copy. */
FALLIBLE decompress_zstd(struct binary **file);
