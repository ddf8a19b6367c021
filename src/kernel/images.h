/* The files that the kernel and its modules were linked as, and where their parts now run. */
#pragma once

#include "elf/debug_files.h"
#include "kernel/kernel.h"
#include "process/files.h"

struct images {
	struct kernel *kernel;
	struct files *files;
	const char *vmlinux_path; /* the user's choice, or NULL */
	struct binary *vmlinux;
	struct debug_search *vmlinux_search;
	struct table modules;	/* a name to its search */
	struct table lacking;	/* the names that have no image; "" is the kernel */
	struct binary *foreign; /* one in use that is not the build that runs */
};

/* `module` is NULL for the kernel itself. The error says where it was looked for. */
FALLIBLE images_require(struct images *images, const char *module, struct binary **image);
/* NULL if there is none. */
struct binary *images_find(struct images *images, const char *module);
/* The file that modprobe would load, or NULL. */
struct binary *images_open_installed(struct images *images, const char *module);
/* The vmlinux that the user named, if the running kernel is another; else NULL. */
FALLIBLE images_offline_kernel(struct images *images, struct binary **image);
/* Takes a module's file that the user named as that module's image. */
void images_adopt_module(struct images *images, struct binary *image);
/* Probing by the addresses of another build would corrupt the kernel. */
FALLIBLE images_require_running(const struct images *images);
