#pragma once

#include <pthread.h>

/* Starts a thread that takes none of the process's signals. Returns an errno. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
