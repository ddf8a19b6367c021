#include "base/thread.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* musl would give 128 KiB, which is too little for a download through libcurl. */
#define STACK_SIZE (2 << 20)

int start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t blocked, earlier;
	pthread_attr_t attributes;
	int code;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&blocked);
	/* A fault with its signal blocked kills the process, whatever its handlers. */
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
	code = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	pthread_attr_destroy(&attributes);
	return code;
}

static void *keep_ticking(void *argument)
{
	struct ticker *ticker = argument;
	struct pollfd stop = {.fd = ticker->stop, .events = POLLIN};

	while (poll(&stop, 1, ticker->milliseconds) <= 0 && ticker->tick(ticker->context))
		continue;
	return NULL;
}

int start_ticker(struct ticker *ticker)
{
	int code;

	ticker->stop = eventfd(0, EFD_CLOEXEC);
	if (ticker->stop < 0)
		return errno;
	code = start_thread(&ticker->thread, keep_ticking, ticker);
	if (code)
		close(ticker->stop);
	return code;
}

void stop_ticker(struct ticker *ticker)
{
	eventfd_write(ticker->stop, 1);
	pthread_join(ticker->thread, NULL);
	close(ticker->stop);
}
