#include "cli/descriptors.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/cli.h"

/*
 * With fewer descriptors, a failure to open a file would look like a feature that the kernel lacks.
 */
#define DESCRIPTORS_MIN 64

static struct rlimit inherited;

/* A closed standard stream would hand its number to a BPF map. Writing to it must still fail. */
static void fill_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

void prepare_descriptors(void)
{
	fill_standard_streams();
	getrlimit(RLIMIT_NOFILE, &inherited);
	/* Each file takes a descriptor, and without multi links so does each site. */
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){.rlim_cur = inherited.rlim_max, .rlim_max = inherited.rlim_max});
	if (inherited.rlim_max < DESCRIPTORS_MIN) {
		say("a limit of %d descriptors is too low; raise it with ulimit -n",
		    (int)inherited.rlim_max);
		exit(EXIT_FAILURE);
	}
}

void restore_descriptor_limit(void)
{
	setrlimit(RLIMIT_NOFILE, &inherited);
}
