/*
 * usage: floor count|stream|plan FILE FUNCTION PID, until SIGINT
 *        floor statistics, which has the kernel time BPF programs until its input ends
 */
#include <bpf/bpf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "floor.h"
#include "floor.skel.h"

#define POLL_MICROSECONDS 10000
#define CPU_MAX 1024

static volatile sig_atomic_t is_stopped;

static void stop(int number)
{
	is_stopped = number;
}

static int print_event(void *context, void *record, size_t size)
{
	const struct event *event = record;

	(void)context;
	(void)size;
	printf("%s-%u %llu: on_event: key=%lld turn=%lld text=%s\n", event->comm, event->tid,
	       event->time, event->numbers[0], event->numbers[1], event->text);
	return 0;
}

static void print_counts(int map)
{
	static __u64 values[CPU_MAX];
	__u64 key;

	for (__u64 *last = NULL; !bpf_map_get_next_key(map, last, &key); last = &key) {
		__u64 sum = 0;

		bpf_map_lookup_elem(map, &key, values);
		for (size_t cpu = 0; cpu < CPU_MAX; cpu++)
			sum += values[cpu];
		printf("%llu %llu\n", key, sum);
	}
}

int main(int argc, char **argv)
{
	LIBBPF_OPTS(bpf_uprobe_opts, options);
	struct ring_buffer *ring;
	struct floor *object;

	if (argc != 5)
		return bpf_enable_stats(BPF_STATS_RUN_TIME) < 0 || puts("on") < 0 ||
		       fflush(stdout) || getchar() != EOF;
	signal(SIGINT, stop);
	options.func_name = argv[3];
	object = floor__open_and_load();
	if (!object || !bpf_program__attach_uprobe_opts(
			       bpf_object__find_program_by_name(object->obj, argv[1]),
			       (pid_t)strtol(argv[4], NULL, 10), argv[2], 0, &options))
		return 1;
	ring = ring_buffer__new(bpf_map__fd(object->maps.ring), print_event, NULL, NULL);
	while (!is_stopped) {
		usleep(POLL_MICROSECONDS);
		ring_buffer__consume(ring);
	}
	ring_buffer__consume(ring);
	print_counts(bpf_map__fd(object->maps.counts));
	return 0;
}
