#include "process/mounts.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/text.h"

struct bprobe_error *require_mount(const char *path)
{
	bool is_proc = same(path, "/proc");
	const char *type = is_proc ? "proc" : "sysfs";
	struct statfs status;

	if (!statfs(path, &status) && status.f_type == (is_proc ? PROC_SUPER_MAGIC : SYSFS_MAGIC))
		return NULL;
	return error_hint(error_system(0, "%s is not mounted", path),
			  "mkdir -p %s && mount -t %s %s %s", path, type, type, path);
}
