#include "engine/attach/closing.h"

#include <sys/param.h>

#include "base/thread.h"
#include "engine/state.h"

#define CLOSING_THREADS 16

struct closing {
	const descriptor_vec *links;
	const struct notices *notices;
	pthread_t caller;
	size_t next;
};

static void show_closed(const struct notices *notices, size_t done, size_t total)
{
	if (notices && notices->progress)
		notices->progress(notices->context, "removing probes", done, total);
}

static void *close_some(void *argument)
{
	struct closing *closing = argument;
	size_t index, count = closing->links->count;

	while ((index = __atomic_fetch_add(&closing->next, 1, __ATOMIC_RELAXED)) < count) {
		if (pthread_equal(pthread_self(), closing->caller))
			show_closed(closing->notices, index, count);
		close(closing->links->items[index]);
	}
	return NULL;
}

void close_links(const descriptor_vec *links, const struct notices *notices)
{
	struct closing closing = {.links = links, .notices = notices, .caller = pthread_self()};
	pthread_t threads[CLOSING_THREADS];
	size_t started = 0;

	while (started + 1 < MIN(links->count, CLOSING_THREADS) &&
	       !start_thread(&threads[started], close_some, &closing))
		started++;
	close_some(&closing);
	while (started)
		pthread_join(threads[--started], NULL);
	show_closed(notices, 0, 0);
}
