#include "kernel/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>

#include "arch/arch.h"
#include "base/file.h"
#include "base/text.h"
#include "kernel/kallsyms.h"
#include "kernel/tracefs.h"
#include "process/mounts.h"

#define BTF_DIRECTORY "/sys/kernel/btf/"

struct bprobe_error *kernel_load_symbols(struct kernel *kernel)
{
	struct kallsyms kallsyms = {0};

	if (kernel->symbols.count)
		return NULL;
	if (!read_kallsyms(&kallsyms, kernel->arena))
		return error_system(errno, "cannot read the kernel's symbols in /proc/kallsyms");
	kernel->symbols = parse_kallsyms(kernel->arena, kallsyms.text);
	sort_and_measure(&kernel->symbols);
	kernel->hides_addresses = true;
	vec_each(symbol, &kernel->symbols) {
		kernel->hides_addresses &= !symbol->address;
		kernel->has_landing_pads |= same(symbol->name, LANDING_PAD_SYMBOL);
	}
	return NULL;
}

const struct symbol *kernel_symbol_at(struct kernel *kernel, uint64_t address)
{
	const struct symbol *symbol;

	/* Per-CPU variables are listed with small offsets, which are no addresses. */
	if ((int64_t)address >= 0 || !succeeded(kernel_load_symbols(kernel)))
		return NULL;
	symbol = symbol_at(&kernel->symbols, address);
	/* These mark ends. What follows _etext is data, which some kernels do not list. */
	return symbol && !same(symbol->name, "_end") && !same(symbol->name, "_etext") ? symbol
										      : NULL;
}

const struct symbol *kernel_symbol_named(struct kernel *kernel, const char *name)
{
	if (succeeded(kernel_load_symbols(kernel)))
		vec_each(symbol, &kernel->symbols)
			if (same(symbol->name, name))
				return symbol;
	return NULL;
}

struct bprobe_error *kernel_require_btf(void)
{
	if (!access(BTF_DIRECTORY "vmlinux", F_OK))
		return NULL;
	TRY(require_mount("/sys"));
	return error_hint(
		error_system(0, "this kernel has no BTF: " BTF_DIRECTORY "vmlinux is missing"),
		"this takes CONFIG_DEBUG_INFO_BTF; `bprobe help platforms` says what works "
		"without");
}

struct bprobe_error *kernel_types(struct kernel *kernel, const char *module,
				  struct btf_types **types)
{
	const char *path;
	void **slot;

	if (!kernel->types && kernel->offline_types_path)
		TRY(btf_types_open(kernel->arena, kernel->offline_types_path, NULL,
				   &kernel->types));
	if (!kernel->types) {
		TRY(kernel_require_btf());
		TRY(btf_types_open(kernel->arena, BTF_DIRECTORY "vmlinux", NULL, &kernel->types));
	}
	*types = kernel->types;
	if (!module)
		return NULL;
	slot = table_name_slot(kernel->arena, &kernel->module_types, module);
	path = arena_printf(kernel->arena, BTF_DIRECTORY "%s", module);
	if (!*slot && !access(path, F_OK))
		TRY(btf_types_open(kernel->arena, path, kernel->types, (struct btf_types **)slot));
	*types = *slot ?: kernel->types;
	return NULL;
}

static void read_traceable(struct kernel *kernel)
{
	AUTO_CLOSE int tracefs = -1;
	char *text, *line;

	kernel->has_read_traceable = true;
	if (!succeeded(tracefs_open(&tracefs)))
		return;
	text = read_file_at(kernel->arena, tracefs, "available_filter_functions", NULL);
	while ((line = strsep(&text, "\n")))
		if (*line)
			*table_slot(kernel->arena, &kernel->traceable, line, strcspn(line, " ")) =
				line;
}

bool kernel_can_trace(struct kernel *kernel, const char *function)
{
	if (!kernel->has_read_traceable)
		read_traceable(kernel);
	return !kernel->traceable.entries || table_get_name(&kernel->traceable, function);
}

bool module_is_loaded(const char *name)
{
	AUTO_ARENA struct arena arena = {0};

	return !access(arena_printf(&arena, "/sys/module/%s/initstate", name), F_OK);
}

bool module_is_live(const char *name)
{
	AUTO_ARENA struct arena arena = {0};

	return same(read_file(&arena, arena_printf(&arena, "/sys/module/%s/initstate", name)),
		    "live\n");
}

bool module_has_function(const char *module, const char *function)
{
	AUTO_ARENA struct arena arena = {0};

	return strstr(read_file(&arena, "/proc/kallsyms") ?: "",
		      arena_printf(&arena, " %s\t[%s]\n", function, module));
}

const char *running_release(struct arena *arena)
{
	struct utsname system;

	uname(&system);
	return arena_strdup(arena, system.release);
}

const char *module_installed_path(struct arena *arena, const char *name)
{
	/* modules.dep takes most of a megabyte, so it goes into a scratch arena. */
	AUTO_ARENA struct arena scratch = {0};
	char *text = read_file(&scratch, arena_printf(&scratch, "/lib/modules/%s/modules.dep",
						      running_release(&scratch)));
	size_t length = strlen(name);

	for (char *line; (line = strsep(&text, "\n"));) {
		const char *path = strsep(&line, ":"), *file = file_name_of(path);
		size_t at = 0;

		while (at < length && (file[at] == '-' ? '_' : file[at]) == name[at])
			at++;
		if (at == length && starts_with(file + at, ".ko"))
			return arena_strdup(arena, path);
	}
	return NULL;
}

bool module_is_installed(const char *name)
{
	AUTO_ARENA struct arena arena = {0};

	return module_installed_path(&arena, name);
}
