/* Finds the language of a type, a file or an address. Never NULL: the default is C. */
#pragma once

#include "lang/language.h"

/* From a DW_LANG_ number. */
enum language_id language_by_dwarf_code(int code);
const struct language *language_of_type(const struct type *type);
bool type_is_duration(const struct type *type);
/* These two know only the languages with a runtime. A file with one can hold C code too. */
const struct language *language_of_file(struct binary *binary);
const struct language *language_at(struct binary *binary, uint64_t address);
/* The runtime of the code there; NULL if it follows C's convention, or `binary` is NULL. */
const struct language_runtime *runtime_at(struct binary *binary, uint64_t address);
