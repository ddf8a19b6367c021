#include "process/dynamic_linker.h"

#include <libgen.h>

#include "base/file.h"
#include "base/text.h"
#include "process/programs.h"

#define MUSL_LINKER "ld-musl-"
#define MUSL_DEFAULT_PATH "/lib:/usr/local/lib:/usr/lib"

static bool is_musl_name(const char *name)
{
	static const char *const parts[] = {"libc",  "libpthread", "librt",  "libm",
					    "libdl", "libutil",	   "libxnet"};

	for (size_t index = 0; index < COUNT_OF(parts); index++)
		if (same(name, parts[index]) || same(name, parts[index] + strlen("lib")) ||
		    (starts_with(name, parts[index]) && name[strlen(parts[index])] == '.'))
			return true;
	return false;
}

/* On Alpine, musl's file has the linker's name. Elsewhere it is libc.so, which glibc's never is. */
bool is_part_of_musl(const char *name, const struct binary *binary)
{
	const char *file_name = file_name_of(binary->path);

	return (starts_with(file_name, MUSL_LINKER) || same(file_name, "libc.so")) &&
	       is_musl_name(name);
}

static struct binary *find_in_directories(struct files *files, const char *list,
					  const struct binary *user, const char *name)
{
	char *directories = list ? arena_strdup(files->arena, list) : NULL, *directory;
	AUTO_FREE char *real = realpath(user->path, NULL);
	const char *origin = real ? dirname(real) : ".";
	struct binary *found = NULL;

	while (!found && (directory = strsep(&directories, ":\n"))) {
		size_t variable = starts_with(directory, "$ORIGIN")	? 7
				  : starts_with(directory, "${ORIGIN}") ? 9
									: 0;

		found = files_try_open(files, "",
				       arena_printf(files->arena, "%s%s/%s", variable ? origin : "",
						    *directory ? directory + variable : ".", name));
	}
	return found;
}

static struct binary *find_by_tag(struct files *files, const struct binary *user, int64_t tag,
				  const char *name)
{
	string_vec paths = binary_dynamic_strings(user, tag);

	return find_in_directories(files, paths.count ? paths.items[0] : NULL, user, name);
}

static struct binary *find_as_glibc(struct files *files, const struct binary *program,
				    const struct binary *user, const char *name)
{
	struct binary *found = NULL;

	if (!binary_dynamic_strings(user, DT_RUNPATH).count)
		found = find_by_tag(files, user, DT_RPATH, name)
				?: find_by_tag(files, program, DT_RPATH, name);
	found = found ?: find_in_directories(files, getenv("LD_LIBRARY_PATH"), user, name)
		      ?: find_by_tag(files, user, DT_RUNPATH, name);
	vec_each(library, files_linker_cache(files, ""))
		if (!found && same(library->name, name))
			found = files_try_open(files, "", library->path);
	return found;
}

/* /lib/ld-musl-ARCH.so.1 reads its directories from /etc/ld-musl-ARCH.path. */
static const char *musl_directories(struct arena *arena, const char *linker)
{
	const char *name = file_name_of(linker);
	char *list = read_file(
		arena, arena_printf(arena, "/etc/%.*s.path", (int)strcspn(name, "."), name));

	if (list && ends_with(list, "\n"))
		list[strlen(list) - 1] = '\0';
	return list ?: MUSL_DEFAULT_PATH;
}

static struct binary *find_as_musl(struct files *files, const struct binary *program,
				   const struct binary *user, const char *name)
{
	if (is_musl_name(name))
		return files_try_open(files, "", program->interpreter);
	return find_in_directories(files, getenv("LD_LIBRARY_PATH"), user, name)
		       ?: find_by_tag(files, user, DT_RUNPATH, name)
		       ?: find_by_tag(files, user, DT_RPATH, name)
		       ?: find_by_tag(files, program, DT_RUNPATH, name)
		       ?: find_by_tag(files, program, DT_RPATH, name)
		       ?: find_in_directories(files,
					      musl_directories(files->arena, program->interpreter),
					      user, name);
}

static struct binary *find_needed(struct files *files, const struct binary *program,
				  const struct binary *user, const char *name)
{
	const char *linker = file_name_of(program->interpreter ?: "");

	if (strchr(name, '/'))
		return files_try_open(files, "", name);
	if (same(name, linker))
		return files_try_open(files, "", program->interpreter);
	return (starts_with(linker, MUSL_LINKER) ? find_as_musl : find_as_glibc)(files, program,
										 user, name);
}

void add_needed_files(struct files *files, binary_vec *list)
{
	for (size_t index = 0; index < list->count; index++) {
		const struct binary *user = list->items[index];
		string_vec needed = binary_dynamic_strings(user, DT_NEEDED);

		vec_each(name, &needed)
			add_file_once(files, list, find_needed(files, list->items[0], user, *name));
	}
}

static string_vec preloaded_names(struct arena *arena, const char *root, const char *variable)
{
	char *text = arena_printf(arena, "%s %s", variable ?: "",
				  read_regular(arena, root, "/etc/ld.so.preload", NULL) ?: "");
	string_vec names = {0};

	for (const char *word; (word = strsep(&text, ": \t\n"));)
		if (*word)
			vec_push(arena, &names, word);
	return names;
}

binary_vec files_loaded_by(struct files *files, struct binary *program)
{
	string_vec preloaded = preloaded_names(files->arena, "", getenv("LD_PRELOAD"));
	binary_vec list = {0};

	add_file_once(files, &list, program);
	if (program)
		vec_each(name, &preloaded)
			add_file_once(files, &list, find_needed(files, program, program, *name));
	add_needed_files(files, &list);
	return list;
}

/* A mapping shows where the links led, so the name that was asked for may be only the soname. */
static struct binary *mapped_as(const binary_vec *mapped, const char *path)
{
	const char *name = file_name_of(path);

	vec_each(each, mapped) {
		string_vec sonames = binary_dynamic_strings(*each, DT_SONAME);

		if (is_short_for(name, file_name_of((*each)->path)) ||
		    (sonames.count && same(sonames.items[0], name)) || is_part_of_musl(name, *each))
			return *each;
	}
	return NULL;
}

binary_vec lookup_order_of(struct files *files, pid_t pid)
{
	AUTO_ARENA struct arena arena = {0};
	binary_vec mapped = files_of_process(files, pid), order = {0};
	string_vec names = preloaded_names(&arena, arena_printf(&arena, "/proc/%d/root", pid),
					   process_variable(&arena, pid, "LD_PRELOAD"));

	add_file_once(files, &order, files_program_of(files, pid));
	vec_each(name, &names)
		add_file_once(files, &order, mapped_as(&mapped, *name));
	for (size_t index = 0; index < order.count; index++) {
		names = binary_dynamic_strings(order.items[index], DT_NEEDED);
		vec_each(name, &names)
			add_file_once(files, &order, mapped_as(&mapped, *name));
	}
	return order;
}
