/*
 * The unit that a .dwo file holds. libdw opens that file itself, at a path that the traced program
 * names, so the path is checked first, and the call runs on a thread inside the program's root.
 */
#include "symbols/dwarf/reader.h"

#include <elfutils/libdwelf.h>
#include <pthread.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"

/* For a file that becomes a FIFO after it was checked. */
#define PATIENCE_SECONDS 10

struct request {
	const char *root;
	Dwarf_Die *skeleton, split;
};

static const char *name_of(Dwarf_Die *skeleton)
{
	return die_text(skeleton, DW_AT_dwo_name) ?: die_text(skeleton, DW_AT_GNU_dwo_name);
}

static void note_missing(struct debug *debug, Dwarf_Die *skeleton)
{
	const struct binary *binary = debug->binary;
	AUTO_CLOSE int package =
		locate_file(binary->root, arena_printf(debug->arena, "%s.dwp", binary->path));

	if (debug->trouble)
		return;
	if (package >= 0) {
		debug->trouble = arena_printf(debug->arena,
					      "the debug information of %s is in %s.dwp, and the "
					      "installed elfutils cannot read that",
					      binary->path, binary->path);
		debug->trouble_hint = "keep the .dwo files, or use elfutils 0.191 or later";
		return;
	}
	debug->trouble = arena_printf(debug->arena,
				      "part of the debug information of %s is in %s, which is "
				      "missing, no regular file, or from another build",
				      binary->path, name_of(skeleton) ?: "a .dwo file");
	debug->trouble_hint = arena_printf(debug->arena, "it was looked for beside %s and in %s",
					   debug->path, die_text(skeleton, DW_AT_comp_dir) ?: ".");
}

static const char *joined(struct arena *arena, const char *directory, const char *name)
{
	return *name == '/' ? name : arena_printf(arena, "%s/%s", directory, name);
}

static bool is_special_file(const char *root, const char *path)
{
	AUTO_CLOSE int located = locate_file(root, path);
	struct stat status;

	return located >= 0 && !fstat(located, &status) && !S_ISREG(status.st_mode);
}

/* These are the two paths that libdw tries. */
static bool leads_to_special_file(const struct debug *debug, Dwarf_Die *skeleton)
{
	AUTO_ARENA struct arena arena = {0};
	const char *name = name_of(skeleton) ?: "";
	const char *built_in =
		joined(&arena, debug->directory, die_text(skeleton, DW_AT_comp_dir) ?: "");

	return is_special_file(debug->root, joined(&arena, debug->directory, name)) ||
	       is_special_file(debug->root, joined(&arena, built_in, name));
}

static void *open_split_unit(void *argument)
{
	struct request *request = argument;

	if (!*request->root || (!unshare(CLONE_FS) && !chroot(request->root) && !chdir("/")))
		dwarf_cu_info(request->skeleton->cu, NULL, NULL, NULL, &request->split, NULL, NULL,
			      NULL);
	return NULL;
}

static Dwarf_Die look_for(const struct debug *debug, Dwarf_Die *skeleton)
{
	struct request request = {debug->root, skeleton};
	struct timespec deadline = {time(NULL) + PATIENCE_SECONDS};
	const char *name;
	const void *id;
	pthread_t thread;

	if (leads_to_special_file(debug, skeleton) ||
	    pthread_create(&thread, NULL, open_split_unit, &request))
		return request.split;
	if (pthread_timedjoin_np(thread, NULL, &deadline)) {
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
	/* libdw would follow a link to a further file unchecked. */
	if (request.split.addr &&
	    dwelf_dwarf_gnu_debugaltlink(dwarf_cu_getdwarf(request.split.cu), &name, &id))
		return (Dwarf_Die){0};
	return request.split;
}

bool split_unit(struct debug *debug, Dwarf_Die *skeleton, Dwarf_Die *split)
{
	Dwarf_Die **known = (Dwarf_Die **)table_slot(debug->arena, &debug->split_units,
						     &skeleton->addr, sizeof(skeleton->addr));

	if (!*known) {
		Dwarf_Die found = look_for(debug, skeleton);

		*known = arena_copy(debug->arena, &found, sizeof(found));
	}
	if ((*known)->addr)
		*split = **known;
	else
		note_missing(debug, skeleton);
	return (*known)->addr;
}
