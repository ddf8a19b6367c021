/*
 * usage: workload push|endbr|relay|guarded|stream|plan|read|stack|spin COUNT KEYS
 * Prints the address of the function that it is going to call, waits for a line, calls it COUNT
 * times, prints the nanoseconds that a call took, and waits again. Alone, it makes one call.
 * `stack` and `spin` work 30 frames deep. `spin` runs for COUNT milliseconds, and prints the
 * nanoseconds that interrupts took from it.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define DEPTH 30
/* Those of main, the C library and the innermost calls. */
#define OTHER_FRAMES 6
#define INTERRUPT_CYCLES_MIN 1500
/* A longer gap is another task's turn, or another guest's. */
#define INTERRUPT_CYCLES_MAX 1000000

struct request {
	long id, size;
};

typedef void probed(long key, long turn, const void *data);
probed on_push, on_endbr, on_relay, on_guarded, on_stream, on_plan;

#define FUNCTION(name, first)                                                                      \
	".globl " name "; .type " name ", @function; .p2align 4;" name ": .cfi_startproc;" first   \
	"push %rbx; .cfi_def_cfa_offset 16; pop %rbx; .cfi_def_cfa_offset 8; ret;"                 \
	".cfi_endproc; .size " name ", . - " name "\n"

__asm__(".text\n" FUNCTION("on_push", "") FUNCTION("on_endbr", "endbr64;") FUNCTION("on_stream", "")
		FUNCTION("on_plan", ""));

/* It calls through a pointer, so nothing shows a uretprobe to be safe on it. */
__asm__(".globl on_relay; .type on_relay, @function; .p2align 4; on_relay: .cfi_startproc;"
	"push %rbx; .cfi_def_cfa_offset 16; lea on_plan(%rip), %rax; call *%rax;"
	"pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_endproc; .size on_relay, . - on_relay");

/* The same with a stack protector, as distributions build a function that has an array. */
__asm__(".globl on_guarded; .type on_guarded, @function; .p2align 4; on_guarded: .cfi_startproc;"
	"push %rbx; .cfi_def_cfa_offset 16; mov %fs:0x28, %rbx; lea on_plan(%rip), %rax; call "
	"*%rax;"
	"sub %fs:0x28, %rbx; jne 1f; pop %rbx; .cfi_def_cfa_offset 8; ret;"
	"1: .cfi_def_cfa_offset 16; call __stack_chk_fail@PLT;"
	".cfi_endproc; .size on_guarded, . - on_guarded");

/* few_0 to few_199, and many_0 to many_1999. */
__asm__(".altmacro; .macro numbered stem, number\n" FUNCTION("\\stem\\number", "") ".endm\n");
__asm__(".set at, 0; .rept 200; numbered few_, %at\n.set at, at + 1; .endr\n"
	".set at, 0; .rept 2000; numbered many_, %at\n.set at, at + 1; .endr; .noaltmacro\n");

static int zeros;

static void on_read(long key, long turn, const void *data)
{
	(void)turn;
	(void)data;
	if (read(zeros, &key, 1) != 1)
		abort();
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static probed *function_for(const char *job)
{
	return !strcmp(job, "push") || !strcmp(job, "stack") ? on_push
	       : !strcmp(job, "endbr")			     ? on_endbr
	       : !strcmp(job, "relay")			     ? on_relay
	       : !strcmp(job, "guarded")		     ? on_guarded
	       : !strcmp(job, "stream")			     ? on_stream
	       : !strcmp(job, "plan")			     ? on_plan
							     : on_read;
}

/* It reads the time stamp counter, since perf often cannot unwind from the clock in the vDSO. */
static double interrupted_time(long milliseconds)
{
	double start = now(), elapsed = 0;
	unsigned long long first = __rdtsc(), last = first, lost = 0;

	while (elapsed < 1e6 * (double)milliseconds) {
		for (int turn = 0; turn < 1000; turn++) {
			unsigned long long time = __rdtsc();

			if (time - last > INTERRUPT_CYCLES_MIN &&
			    time - last < INTERRUPT_CYCLES_MAX)
				lost += time - last;
			last = time;
		}
		elapsed = now() - start;
	}
	return elapsed * (double)lost / (double)(last - first);
}

__attribute__((noinline)) static double descend(int depth, bool spins, long count)
{
	volatile double result = now();

	if (depth)
		result = descend(depth - 1, spins, count);
	else if (spins)
		result = interrupted_time(count);
	for (long turn = 0; !depth && !spins && turn < count; turn++)
		on_push(0, turn, NULL);
	return depth || spins ? result : (now() - result) / (double)count;
}

int main(int argc, char **argv)
{
	char text[] = "/var/lib/app/data.db";
	struct request request = {7, 4096};
	probed *function;
	long count, keys;
	double start;

	if (argc != 4) {
		on_push(1, 0, NULL);
		return 0;
	}
	function = function_for(argv[1]);
	count = strtol(argv[2], NULL, 10);
	keys = strtol(argv[3], NULL, 10);
	zeros = open("/dev/zero", O_RDONLY);
	setlinebuf(stdout);
	printf("%p\n", (void *)function);
	getchar();
	if (!strcmp(argv[1], "stack") || !strcmp(argv[1], "spin")) {
		do
			printf("%.1f\n",
			       descend(DEPTH - OTHER_FRAMES, !strcmp(argv[1], "spin"), count));
		while (getchar() != EOF);
		return 0;
	}
	do {
		start = now();
		for (long turn = 0; turn < count; turn++)
			function(turn % keys, turn, function == on_plan ? (void *)&request : text);
		printf("%.1f\n", (now() - start) / (double)count);
	} while (getchar() != EOF);
	return 0;
}
