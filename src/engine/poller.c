#include "engine/poller.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum wake_source {
	WAKE_NEWS,
	WAKE_TARGET,
	WAKE_TIMER
};

struct poller poller_new(struct arena *arena)
{
	return (struct poller){.arena = arena,
			       .fd = arena_own_descriptor(arena, epoll_create1(EPOLL_CLOEXEC))};
}

static FALLIBLE wake_on(const struct poller *poller, int fd, uint32_t flags,
			enum wake_source source)
{
	struct epoll_event interest = {.events = EPOLLIN | flags, .data = {.u32 = source}};

	return epoll_ctl(poller->fd, EPOLL_CTL_ADD, fd, &interest)
		       ? error_system(errno, "cannot wait for events")
		       : NULL;
}

/* Edge-triggered: a ring that holds a little must not keep the reader spinning. */
struct bprobe_error *poller_add(struct poller *poller, int fd)
{
	return wake_on(poller, fd, EPOLLET, WAKE_NEWS);
}

struct bprobe_error *poller_add_target(struct poller *poller, int pidfd)
{
	TRY(wake_on(poller, pidfd, EPOLLONESHOT, WAKE_TARGET));
	poller->live_targets++;
	return NULL;
}

struct bprobe_error *poller_start_timer(struct poller *poller, int milliseconds)
{
	struct timespec interval = {.tv_sec = milliseconds / 1000,
				    .tv_nsec = milliseconds % 1000 * 1000000L};
	AUTO_CLOSE int timer = -1;

	if (poller->timer)
		return NULL;
	timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (timer < 0 ||
	    timerfd_settime(timer, 0,
			    &(struct itimerspec){.it_interval = interval, .it_value = interval},
			    NULL))
		return error_system(errno, "cannot start a timer");
	TRY(wake_on(poller, timer, 0, WAKE_TIMER));
	poller->timer = arena_own_descriptor(poller->arena, take_descriptor(&timer));
	return NULL;
}

void poller_wait(struct poller *poller, int milliseconds)
{
	struct epoll_event woken[8];
	int count = epoll_wait(poller->fd, woken, COUNT_OF(woken), milliseconds);
	uint64_t expirations;

	while (count-- > 0) {
		poller->live_targets -= woken[count].data.u32 == WAKE_TARGET;
		if (woken[count].data.u32 == WAKE_TIMER)
			(void)!read(poller->timer, &expirations, sizeof(expirations));
	}
}
