/* A line on a terminal that counts long work, and is gone when that ends. */
#pragma once

#include <stddef.h>

void show_progress(void *context, const char *work, size_t done, size_t total);
void clear_progress(void);
