/* Whole small files, such as those of /proc and /sys. These return NULL or -1 and set errno. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* `directory` is a descriptor, or AT_FDCWD. The text ends in a NUL, which `length` leaves out. */
char *read_file_at(struct arena *arena, int directory, const char *path, size_t *length);
char *read_file(struct arena *arena, const char *path);
char *read_descriptor(struct arena *arena, int fd, size_t *length);
long read_number_at(int directory, const char *path);
long read_number(const char *path);
int write_fully(int fd, const void *bytes, size_t length);
