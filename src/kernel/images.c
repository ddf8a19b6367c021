#include "kernel/images.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "elf/symtab.h"
#include "process/file_search.h"

static struct build_id build_id_in_notes(struct arena *arena, const char *path)
{
	size_t size = 0;
	const char *notes = read_file_at(arena, AT_FDCWD, path, &size);
	Elf64_Nhdr note;

	for (size_t at = 0; notes && at + sizeof(note) <= size;) {
		size_t name = at + sizeof(note), content;

		memcpy(&note, notes + at, sizeof(note));
		content = name + ((note.n_namesz + 3ull) & ~3ull);
		at = content + ((note.n_descsz + 3ull) & ~3ull);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    !memcmp(notes + name, "GNU", 4))
			return (struct build_id){.bytes = (const uint8_t *)notes + content,
						 .size = note.n_descsz};
	}
	return (struct build_id){0};
}

static struct build_id running_build_id(struct arena *arena, const char *module)
{
	return build_id_in_notes(
		arena,
		module ? arena_printf(arena, "/sys/module/%s/notes/.note.gnu.build-id", module)
		       : "/sys/kernel/notes");
}

static uint64_t address_of(const symbol_vec *symbols, const char *name)
{
	vec_each(symbol, symbols)
		if (same(symbol->name, name))
			return symbol->address;
	return 0;
}

/* All of the kernel slides by one distance at boot. */
static void place_kernel(struct images *images, struct binary *image)
{
	const uint64_t half = 1ull << 63;
	uint64_t linked = address_of(binary_symbols(image), "_stext"), running = 0;

	if (succeeded(kernel_load_symbols(images->kernel)))
		running = address_of(&images->kernel->symbols, "_stext");
	if (linked && running)
		vec_push(image->arena, &image->kernel.running_parts,
			 {.linked = half, .size = half, .running = half + running - linked});
}

static void place_module(struct binary *image)
{
	struct arena *arena = image->arena;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
		const char *text;
		uint64_t running;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
			continue;
		text = read_file(arena, arena_printf(arena, "/sys/module/%s/sections/%s",
						     image->kernel.module,
						     binary_section_name(image, &header)));
		running = text ? strtoull(text, NULL, 16) : 0;
		if (running)
			vec_push(arena, &image->kernel.running_parts,
				 {.linked = header.sh_addr,
				  .size = header.sh_size,
				  .running = running});
	}
}

static void note_foreign(struct images *images, struct binary *image)
{
	image->kernel.is_foreign = true;
	images->foreign = images->foreign ?: image;
}

static FALLIBLE open_named_kernel(struct images *images)
{
	struct arena *arena = images->files->arena;
	struct files own = {.arena = arena, .paths = images->files->paths};
	struct binary *image;

	TRY(files_open_path(&own, images->vmlinux_path, &image));
	if (!image->elf)
		return error_hint(
			error_input("%s is not an ELF file", image->path),
			"--vmlinux takes the uncompressed vmlinux, not the vmlinuz that boots");
	TRY(binary_require_elf(image));
	image->is_kernel = true;
	image->paths = &images->files->paths;
	if (!address_of(binary_symbols(image), "_stext"))
		return error_input("%s is not a kernel with symbols", image->path);
	if (build_id_equal(binary_build_id(image), running_build_id(arena, NULL)))
		place_kernel(images, image);
	else
		note_foreign(images, image);
	images->vmlinux = image;
	return NULL;
}

struct bprobe_error *images_offline_kernel(struct images *images, struct binary **image)
{
	if (images->vmlinux_path && !images->vmlinux)
		TRY(open_named_kernel(images));
	*image = images->vmlinux && images->vmlinux->kernel.is_foreign ? images->vmlinux : NULL;
	return NULL;
}

static struct debug_search *new_search(struct images *images, struct build_id id)
{
	struct arena *arena = images->files->arena;

	return NEW(arena, struct debug_search, .arena = arena, .paths = &images->files->paths,
		   .root = "", .build_id = id);
}

static void search_kernel(struct images *images)
{
	struct arena *arena = images->files->arena;
	struct debug_search *search = new_search(images, running_build_id(arena, NULL));
	const char *release = running_release(arena);

	debug_search_below(search, arena_printf(arena, "boot/vmlinux-%s", release));
	debug_search_below(search, arena_printf(arena, "lib/modules/%s/vmlinux", release));
	debug_search_below(search, arena_printf(arena, "vmlinux-%s", release));
	vec_each(directory, &search->paths->debug_directories)
		debug_search_try(search, "%s/vmlinux", *directory);
	debug_search_try(search, "/boot/vmlinux-%s", release);
	debug_search_try(search, "/lib/modules/%s/build/vmlinux", release);
	debug_search_try(search, "/lib/modules/%s/vmlinux", release);
	debug_search_by_build_id(search);
	debug_search_servers(search);
	images->vmlinux_search = search;
	if ((images->vmlinux = search->found)) {
		images->vmlinux->is_kernel = true;
		place_kernel(images, images->vmlinux);
	}
}

/* Opens a file in bprobe's own root, whatever root the traced process has. */
static struct binary *open_own_file(struct images *images, const char *path)
{
	struct files own = {.arena = images->files->arena};
	struct binary *file;

	if (!succeeded(files_open_path(&own, path, &file)))
		return NULL;
	file->paths = &images->files->paths;
	return file;
}

struct binary *images_open_installed(struct images *images, const char *module)
{
	struct arena *arena = images->files->arena;
	const char *path = module_installed_path(arena, module);

	if (!path)
		return NULL;
	return open_own_file(
		images, arena_printf(arena, "/lib/modules/%s/%s", running_release(arena), path));
}

/* The vmlinux that the user named may be at the top of a build tree, or in a package's boot/. */
static void search_beside_kernel(struct images *images, struct debug_search *search,
				 const char *directory, const char *plain)
{
	const char *vmlinux = images->vmlinux_path;
	int length = vmlinux ? (int)(file_name_of(vmlinux) - vmlinux) : 0;

	if (!vmlinux)
		return;
	debug_search_try(search, "%.*s..%s/%s", length, vmlinux, directory, plain);
	debug_search_try(search, "%.*s%s", length, vmlinux,
			 strchrnul(plain, '/') + !!strchr(plain, '/'));
}

static struct debug_search *search_module(struct images *images, const char *module)
{
	struct arena *arena = images->files->arena;
	const char *release = running_release(arena), *path = module_installed_path(arena, module);
	const char *directory = arena_printf(arena, "/lib/modules/%s", release);
	struct debug_search *search = new_search(images, running_build_id(arena, module));

	if (path) {
		const char *installed = arena_printf(arena, "%s/%s", directory, path);
		const char *plain =
			arena_strndup(arena, path, strstr(file_name_of(path), ".ko") + 3 - path);
		struct binary *file =
			search->build_id.size ? NULL : open_own_file(images, installed);

		if (file)
			search->build_id = binary_build_id(file);
		search_beside_kernel(images, search, directory, plain);
		debug_search_below(search, arena_printf(arena, "%s/%s", directory, plain));
		debug_search_below(search, arena_printf(arena, "%s/%s.debug", directory, plain));
		debug_search_try(search, "%s", installed);
	}
	vec_each(each, &search->paths->debug_directories)
		debug_search_try(search, "%s/%s.ko", *each, module);
	debug_search_by_build_id(search);
	debug_search_servers(search);
	if (search->found && search->found->kernel.module)
		place_module(search->found);
	return search;
}

/* A module that is not loaded can be waited for, if this kernel would take it. */
static bool fits_running_kernel(const struct binary *image)
{
	const char *magic = binary_module_info(image, "vermagic");

	if (module_is_loaded(image->kernel.module))
		return build_id_equal(binary_build_id(image),
				      running_build_id(image->arena, image->kernel.module));
	return magic &&
	       starts_with(magic, arena_printf(image->arena, "%s ", running_release(image->arena)));
}

void images_adopt_module(struct images *images, struct binary *image)
{
	if (!fits_running_kernel(image))
		note_foreign(images, image);
	else if (!image->kernel.running_parts.count)
		place_module(image);
}

static FALLIBLE require_module(struct images *images, const char *module, struct binary **image)
{
	struct arena *arena = images->files->arena;
	void **slot = table_name_slot(arena, &images->modules, module);
	struct debug_search *search = *slot = *slot ?: search_module(images, module);

	*image = search->found;
	if (*image && (*image)->kernel.module)
		return NULL;
	return error_hint(
		debug_search_failure(search, arena_printf(arena, "module %s", module)),
		"install linux-image-%s-dbg, give --debug-dir, or name its file: ./%s.ko:FUNCTION",
		running_release(arena), module);
}

struct bprobe_error *images_require(struct images *images, const char *module,
				    struct binary **image)
{
	if (module)
		return require_module(images, module, image);
	TRY(images_offline_kernel(images, image));
	if (!images->vmlinux && !images->vmlinux_search)
		search_kernel(images);
	*image = images->vmlinux;
	if (*image)
		return NULL;
	return error_hint(debug_search_failure(images->vmlinux_search, "this kernel"),
			  "install linux-image-%s-dbg, give --vmlinux, or set DEBUGINFOD_URLS",
			  running_release(images->files->arena));
}

/* Remembers failures: this runs for each frame, and each error would stay in the arena. */
struct binary *images_find(struct images *images, const char *module)
{
	struct binary *image = NULL;

	if (table_get_name(&images->lacking, module ?: ""))
		return NULL;
	if (succeeded(images_require(images, module, &image)))
		return image;
	*table_name_slot(images->files->arena, &images->lacking, module ?: "") = images;
	return NULL;
}

struct bprobe_error *images_require_running(const struct images *images)
{
	const struct binary *image = images->foreign;

	if (!image)
		return NULL;
	return error_hint(error_input("%s does not match the running %s: it is from another build",
				      image->path,
				      image->kernel.module && module_is_loaded(image->kernel.module)
					      ? "module"
					      : "kernel"),
			  "explain, list, lines and vars work on it all the same");
}
