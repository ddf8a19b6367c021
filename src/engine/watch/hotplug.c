#include "engine/watch/hotplug.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/guard.h"
#include "base/text.h"

#define KERNEL_UEVENTS 1
#define CPU_ONLINE "online@/devices/system/cpu/cpu"

int open_hotplug_news(void)
{
	struct sockaddr_nl address = {.nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS};
	AUTO_CLOSE int news = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				     NETLINK_KOBJECT_UEVENT);

	return news < 0 || bind(news, (struct sockaddr *)&address, sizeof(address))
		       ? -1
		       : take_descriptor(&news);
}

void visit_new_cpus(int news, void (*visit)(void *context, int cpu), void *context)
{
	char start[sizeof(CPU_ONLINE "2147483647")];
	ssize_t length;

	while ((length = recv(news, start, sizeof(start) - 1, 0)) >= 0 || errno == ENOBUFS) {
		if (length < 0) {
			for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
				visit(context, cpu);
			continue;
		}
		start[length] = '\0';
		if (starts_with(start, CPU_ONLINE))
			visit(context, (int)strtol(start + strlen(CPU_ONLINE), NULL, 10));
	}
}
