/* Whole small files, such as those of /proc and /sys. These return NULL or -1 and set errno. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"

/* `directory` is a descriptor, or AT_FDCWD. The text ends in a NUL, which `length` leaves out. */
char *read_file_at(struct arena *arena, int directory, const char *path, size_t *length);
char *read_file(struct arena *arena, const char *path);
/*
 * Only names the file, with O_PATH, so that a FIFO or a device is never opened. Below a `root`
 * other than "", links and .. stay within it.
 */
int locate_file(const char *root, const char *path);
/* Opens what was located for reading. Anything but a regular file fails with EMEDIUMTYPE. */
int open_located(int located);
int open_regular(const char *root, const char *path);
char *read_regular(struct arena *arena, const char *root, const char *path, size_t *length);
char *read_descriptor(struct arena *arena, int fd, size_t *length);
/* More than `most` bytes fail with EFBIG. */
char *read_at_most(struct arena *arena, int fd, size_t most, size_t *length);
char *read_link(struct arena *arena, const char *path);
long read_number_at(int directory, const char *path);
long read_number(const char *path);
/* As write(2) on a descriptor that blocks. */
ssize_t write_some(int fd, const void *bytes, size_t length);
int write_fully(int fd, const void *bytes, size_t length);
