#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes none of the process's signals. Returns an errno. */
int start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* A thread that does something at intervals. */
struct ticker {
	pthread_t thread;
	int stop;
	int milliseconds;
	bool (*tick)(void *context); /* returns whether to go on */
	void *context;
};

/* The caller sets the last three members. The first tick comes after one interval. Returns 0 or an
 * errno. */
int start_ticker(struct ticker *ticker);
void stop_ticker(struct ticker *ticker);
