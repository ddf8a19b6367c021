#include "elf/debug_files.h"

#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <zlib.h>

#include "base/file.h"
#include "base/text.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

static bool binary_has_dwarf(const struct binary *binary)
{
	GElf_Shdr header;

	/* dwz can leave a shared file nothing but strings. Such a file has no code. */
	return (binary_section(binary, ".debug_info", &header) ||
		binary_section(binary, ".zdebug_info", &header) ||
		(!binary_section(binary, ".text", &header) &&
		 binary_section(binary, ".debug_str", &header))) &&
	       header.sh_type != SHT_NOBITS;
}

static bool is_same_build(const struct debug_search *search, const struct binary *candidate)
{
	size_t size = 0;
	const char *bytes;

	if (search->build_id.size)
		return build_id_equal(search->build_id, binary_build_id(candidate));
	bytes = elf_rawfile(candidate->elf, &size);
	return search->has_checksum && crc32_z(0, (const Bytef *)bytes, size) == search->checksum;
}

/* What is wrong with the file; NULL if it is the one. */
static const char *judge(struct debug_search *search, int fd, const char *path)
{
	struct binary *candidate;

	if (fd < 0 && errno == EMEDIUMTYPE)
		return "not a regular file";
	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR ? "" : strerror(errno);
	if (!succeeded(binary_open(search->arena, fd, path, &candidate)) || !candidate->elf)
		return "not an ELF file";
	if (!is_same_build(search, candidate)) {
		search->met_other_build = true;
		return search->build_id.size ? "refused: its build id does not match"
					     : "refused: its checksum does not match";
	}
	candidate->paths = search->paths;
	candidate->root = search->root;
	*(binary_has_dwarf(candidate) ? &search->found : &search->symbols_only) = candidate;
	return search->found ? NULL : "no DWARF in it";
}

static void consider(struct debug_search *search, int fd, const char *path)
{
	const char *fault = judge(search, fd, path);

	if (fault)
		search->tried = arena_printf(search->arena, "%s\n    %s%s%s%s", search->tried ?: "",
					     path, *fault ? " (" : "", fault, *fault ? ")" : "");
}

void debug_search_try(struct debug_search *search, const char *format, ...)
{
	AUTO_FREE char *path = FORMATTED(format);
	const char *root = starts_with(path, search->root) ? search->root : "";

	if (search->found)
		return;
	consider(search, open_regular(root, path + strlen(root)), path);
	search->is_in_root = search->found && *root;
}

void debug_search_below(struct debug_search *search, const char *relative_path)
{
	/* The path can come from the traced program, so it must not climb out with "..". */
	if (strstr(relative_path, "/../"))
		return;
	relative_path += strspn(relative_path, "/");
	if (search->paths)
		vec_each(directory, &search->paths->debug_directories)
			debug_search_try(search, "%s/%s", *directory, relative_path);
	if (*search->root)
		debug_search_try(search, "%s" SYSTEM_DIRECTORY "/%s", search->root, relative_path);
	debug_search_try(search, SYSTEM_DIRECTORY "/%s", relative_path);
}

void debug_search_by_build_id(struct debug_search *search)
{
	const char *id = build_id_text(search->arena, search->build_id);

	if (search->build_id.size > 1)
		debug_search_below(
			search, arena_printf(search->arena, ".build-id/%.2s/%s.debug", id, id + 2));
}

/* libdwfl loads the debuginfod client only now, which spares every other run its start-up. */
void debug_search_servers(struct debug_search *search)
{
	static char *no_directories = "";
	static const Dwfl_Callbacks callbacks = {.debuginfo_path = &no_directories};
	const char *servers = getenv("DEBUGINFOD_URLS");
	AUTO_FREE char *path = NULL;
	Dwfl_Module *module;
	int fd = -1;
	Dwfl *session;

	if (search->found || !servers || !*servers || !search->build_id.size ||
	    !(session = dwfl_begin(&callbacks)))
		return;
	module = dwfl_report_module(session, "", 0, 1);
	errno = 0;
	if (module &&
	    !dwfl_module_report_build_id(module, search->build_id.bytes, search->build_id.size, 0))
		fd = dwfl_standard_find_debuginfo(module, NULL, "", 0, NULL, NULL, 0, &path);
	dwfl_end(session);
	errno = ENOENT;
	consider(search, fd, path ?: "the servers of DEBUGINFOD_URLS");
}

struct bprobe_error *debug_search_failure(const struct debug_search *search, const char *what)
{
	return error_input("%s %s%s%s",
			   search->met_other_build
				   ? "the debug information that was found does not match"
				   : "there is no debug information for",
			   what, search->tried ? "; tried:" : "", search->tried ?: "");
}

static const char *directory_of(const struct binary *binary)
{
	AUTO_FREE char *real =
		*binary->root && *binary->path == '/' ? NULL : realpath(binary->path, NULL);
	const char *path = real ?: binary->path;

	return arena_strndup(binary->arena, path, file_name_of(path) - path);
}

static void search_by_name(struct debug_search *search, const struct binary *binary,
			   const char *name)
{
	const char *directory = directory_of(binary);
	const char *root = binary->in_container ? binary->root : "";

	if (!same(name, file_name_of(binary->path)))
		debug_search_try(search, "%s%s%s", root, directory, name);
	debug_search_try(search, "%s%s.debug/%s", root, directory, name);
	debug_search_below(search, arena_printf(search->arena, "%s%s", directory, name));
	if (search->paths)
		vec_each(each, &search->paths->debug_directories)
			debug_search_try(search, "%s/%s", *each, name);
}

const struct debug_search *binary_debug_search(struct binary *binary)
{
	struct debug_search *search = binary->cache.debug_search;
	const char *name = file_name_of(binary->path), *link;

	if (search)
		return search;
	binary->cache.debug_search = search = NEW(
		binary->arena, struct debug_search, .arena = binary->arena, .paths = binary->paths,
		.root = binary->root, .build_id = binary_build_id(binary));
	if (binary_has_dwarf(binary))
		search->found = binary;
	search->is_in_root = search->found;
	if (search->found || !binary->elf)
		return search;
	link = dwelf_elf_gnu_debuglink(binary->elf, &search->checksum);
	search->has_checksum = link;
	debug_search_by_build_id(search);
	if (binary->kernel.module)
		name = arena_strndup(binary->arena, name, strcspn(name, ".") + strlen(".ko"));
	if (link || search->build_id.size)
		search_by_name(search, binary,
			       link ? file_name_of(link)
				    : arena_printf(binary->arena, "%s.debug", name));
	if (binary->kernel.module)
		search_by_name(search, binary, name);
	debug_search_servers(search);
	if (search->found || search->symbols_only)
		vec_push(binary->arena, &binary->debug_files,
			 search->found ?: search->symbols_only);
	return search;
}

struct debug_search search_shared_file(struct binary *file, const char *name, struct build_id id)
{
	struct debug_search search = {
		.arena = file->arena, .paths = file->paths, .root = file->root, .build_id = id};
	AUTO_FREE char *real = realpath(file->path, NULL);
	const char *path = starts_with(file->path, "/proc/") || !real ? file->path : real;
	/* A debug file's path starts with the root if it lies there; a program's own never does. */
	const char *root = file->in_container ? file->root : "";

	if (starts_with(name, SYSTEM_DIRECTORY "/"))
		debug_search_below(&search, name + strlen(SYSTEM_DIRECTORY));
	else if (*name == '/')
		debug_search_try(&search, "%s%s", file->root, name);
	else
		debug_search_try(&search, "%s%.*s%s", root, (int)(file_name_of(path) - path), path,
				 name);
	debug_search_by_build_id(&search);
	if (file->paths)
		vec_each(directory, &file->paths->debug_directories)
			debug_search_try(&search, "%s/%s", *directory, file_name_of(name));
	debug_search_servers(&search);
	return search;
}

static struct binary *open_package(const struct binary *binary, const char *root, const char *stem)
{
	const char *path = arena_printf(binary->arena, "%s.dwp", stem);
	int fd = open_regular(root, path);
	struct binary *file;

	return fd >= 0 && succeeded(binary_open(binary->arena, fd, path, &file)) && file->elf
		       ? file
		       : NULL;
}

struct binary *search_package(struct binary *binary)
{
	const char *name = file_name_of(binary->path);
	AUTO_FREE char *real = binary->in_container ? NULL : realpath(binary->path, NULL);
	const struct binary *debug_file = binary_debug_search(binary)->found;
	struct binary *file = open_package(binary, binary->root, binary->path);

	if (!file && real)
		file = open_package(binary, "", real);
	if (!file && debug_file && debug_file != binary) {
		const char *root = starts_with(debug_file->path, binary->root) ? binary->root : "";
		const char *path = debug_file->path + strlen(root);

		file = open_package(binary, root, path)
			       ?: open_package(binary, root,
					       arena_printf(binary->arena, "%.*s%s",
							    (int)(file_name_of(path) - path), path,
							    name));
	}
	if (binary->paths)
		vec_each(directory, &binary->paths->debug_directories)
			file = file
				       ?: open_package(binary, "",
						       arena_printf(binary->arena, "%s/%s",
								    *directory, name));
	return file;
}
