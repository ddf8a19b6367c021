#include "base/thread.h"

#include <signal.h>

int start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t blocked, earlier;
	int code;

	sigfillset(&blocked);
	/* A fault with its signal blocked kills the process, whatever its handlers. */
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &earlier);
	code = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &earlier, NULL);
	return code;
}
