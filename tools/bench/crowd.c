/*
 * usage: crowd THREADS COUNT
 * Prints the address of on_push. At each line of input, that many threads call it COUNT times each,
 * every one on a CPU of its own. Then it prints 0, since only the probe's own time is of interest.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

void on_push(long key, long turn);
__asm__(".text; .globl on_push; .type on_push, @function; on_push: push %rbx; pop %rbx; ret;"
	".size on_push, . - on_push");

static long count;

static void *call(void *cpu)
{
	cpu_set_t own = {0};

	CPU_SET((size_t)cpu, &own);
	if (sched_setaffinity(0, sizeof(own), &own))
		abort();
	for (long turn = 0; turn < count; turn++)
		on_push(0, 1000 + turn % 64);
	return NULL;
}

int main(int argc, char **argv)
{
	static pthread_t threads[CPU_SETSIZE];
	size_t thread_count = argc > 2 ? strtoul(argv[1], NULL, 10) : 0;

	if (!thread_count || thread_count > CPU_SETSIZE)
		return 2;
	count = strtol(argv[2], NULL, 10);
	setlinebuf(stdout);
	printf("%p\n", (void *)on_push);
	while (getchar() != EOF) {
		for (size_t cpu = 0; cpu < thread_count; cpu++)
			if (pthread_create(&threads[cpu], NULL, call, (void *)cpu))
				return 1;
		for (size_t cpu = 0; cpu < thread_count; cpu++)
			pthread_join(threads[cpu], NULL);
		puts("0");
	}
	return 0;
}
