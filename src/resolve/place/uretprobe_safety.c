#include "resolve/place/uretprobe_safety.h"

#include "base/text.h"
#include "elf/disassembly.h"
#include "elf/got.h"
#include "elf/symtab.h"
#include "process/mapped_files.h"

/* Well below the 64 returns that the kernel keeps pending. */
#define CALL_DEPTH_MAX 16
/* The C library's own handler for this signal only makes a system call. */
#define SIGNAL_SETXID 33

/*
 * What a program can import from the C library, and still have no way to install a signal handler,
 * cancel a thread, load or write code, or run another program. Anything else is unknown.
 */
static const char *const harmless_imports[] = {"libc_start_main",
					       "cxa_finalize",
					       "cxa_atexit",
					       "gmon_start__",
					       "ITM_*registerTMCloneTable",
					       "stack_chk_fail",
					       "assert_fail",
					       "errno_location",
					       "ctype_*_loc",
					       "tls_get_addr",
					       "exit",
					       "abort",
					       "atexit",
					       "getenv",
					       "getopt*",
					       "opt???",
					       "qsort",
					       "bsearch",
					       "rand",
					       "srand",
					       "malloc",
					       "calloc",
					       "realloc",
					       "free",
					       "mem[cms][a-z]*",
					       "str[a-z]*",
					       "ato[fil]",
					       "isoc??_*",
					       "stdin",
					       "stdout",
					       "stderr",
					       "*printf",
					       "*printf_chk",
					       "puts",
					       "fputs",
					       "putchar",
					       "putc",
					       "fputc",
					       "getchar",
					       "getc",
					       "fgetc",
					       "fgets",
					       "getline",
					       "fopen",
					       "fclose",
					       "fread",
					       "fwrite",
					       "fflush",
					       "perror",
					       "setvbuf",
					       "setlinebuf",
					       "open",
					       "close",
					       "read",
					       "write",
					       "pipe",
					       "lseek",
					       "poll",
					       "getpid",
					       "getppid",
					       "gettid",
					       "fork",
					       "wait",
					       "waitpid",
					       "sched_yield",
					       "pause",
					       "sleep",
					       "usleep",
					       "nanosleep",
					       "time",
					       "clock_gettime",
					       "gettimeofday",
					       "pthread_create",
					       "pthread_join",
					       "pthread_self",
					       "pthread_mutex_*",
					       "pthread_cond_*",
					       "pthread_barrier_*",
					       NULL};

/* Stands for a function whose callees are still being looked at. */
static const char under_way[] = "it is recursive, and the kernel would lose its deeper returns";

static const char *hazard_of(struct resolver *resolver, struct binary *binary, uint64_t address,
			     unsigned depth);

static const char *transfer_hazard(struct resolver *resolver, const struct disassembly *code,
				   const struct transfer *transfer, unsigned depth)
{
	struct instruction instruction = instruction_of(code, transfer);
	const struct got_entry *slot;

	if (transfer->is_return || (!transfer->is_call && transfer->target != code->extent.start &&
				    extent_holds(code->extent, transfer->target)))
		return NULL;
	if (!transfer->is_call && transfer->target == code->extent.start)
		return "it loops at its first instruction, and each turn would count as a call";
	slot = binary_got_entry_of(code->binary, &instruction);
	if (slot && slot->name)
		return arena_printf(resolver->arena,
				    "it leads to %s, which could unwind or switch stacks",
				    slot->name);
	if (transfer->is_indirect)
		return "it leads through a pointer, to code that could unwind or switch stacks";
	return hazard_of(resolver, code->binary, transfer->target, depth + 1);
}

static const char *examine(struct resolver *resolver, struct binary *binary, uint64_t address,
			   unsigned depth)
{
	const struct disassembly *code = binary_disassemble(binary, address);
	const char *hazard = NULL;

	if (!code || code->extent.start != address || code->has_holes || code->runs_off_end ||
	    binary_unwind_rule(binary, address)->kind != UNWIND_BY_RULE ||
	    binary_has_frame(binary, address))
		return "not all of the code that it runs can be examined";
	vec_each(transfer, &code->transfers)
		hazard = hazard ?: transfer_hazard(resolver, code, transfer, depth);
	if (hazard)
		return hazard;
	if (code->enters_kernel)
		return "it makes a system call, which could start or end a context";
	if (code->switches_stacks)
		return "it can switch stacks";
	return reads_return_address(code) ? "it can see a return address" : NULL;
}

static const char *hazard_of(struct resolver *resolver, struct binary *binary, uint64_t address,
			     unsigned depth)
{
	const uint64_t key[] = {(uintptr_t)binary, address};
	const char **known =
		(const char **)table_slot(resolver->arena, &resolver->facts, key, sizeof(key));

	if (!*known && depth > CALL_DEPTH_MAX)
		return "its calls go too deep to be examined";
	if (!*known) {
		*known = under_way;
		*known = examine(resolver, binary, address, depth) ?: "";
	}
	return **known ? *known : NULL;
}

const char *function_hazard(struct resolver *resolver, const struct site *site)
{
	return hazard_of(resolver, site->target.binary, site->target.address, 0);
}

static const char *soname_of(const struct binary *binary)
{
	string_vec names = binary_dynamic_strings(binary, DT_SONAME);

	return names.count ? names.items[0] : NULL;
}

static bool is_c_library(const struct binary *binary)
{
	const char *name = soname_of(binary) ?: "";

	return same(name, "libc.so.6") || same(name, "libm.so.6") || starts_with(name, "ld-linux");
}

/* An import that the C library defines too could be bound to that definition. */
static bool is_harmless_import(const binary_vec *files, const char *name)
{
	bool is_examined = false;

	if (is_symbol_among(name, harmless_imports))
		return true;
	vec_each(file, files) {
		vec_each(symbol, binary_exports(*file)) {
			if (!same(symbol->name, name))
				continue;
			if (is_c_library(*file) &&
			    !is_short_for("libm", file_name_of((*file)->path)))
				return false;
			is_examined = true;
		}
	}
	return is_examined;
}

static bool makes_system_calls(struct binary *binary)
{
	vec_each(segment, &binary->segments) {
		struct code code = binary_code(binary, segment->p_vaddr);

		for (size_t at = 0; (at = find_system_call(code, at)) < code.size; at++) {
			GElf_Shdr section;

			if (binary_section_at(binary, segment->p_vaddr + at, &section) &&
			    !(section.sh_flags & SHF_EXECINSTR))
				continue;
			if (binary_boundary_at(binary, segment->p_vaddr + at,
					       &(struct extent){0}) != BOUNDARY_INSIDE)
				return true;
		}
	}
	return false;
}

static bool has_its_libraries(const binary_vec *files, const struct binary *binary)
{
	string_vec needed = binary_dynamic_strings(binary, DT_NEEDED);
	size_t found = 0;

	vec_each(name, &needed) {
		vec_each(file, files) {
			if (same(*name, soname_of(*file) ?: file_name_of((*file)->path))) {
				found++;
				break;
			}
		}
	}
	return found == needed.count;
}

static const char *file_hazard(struct arena *arena, const binary_vec *files, struct binary *binary)
{
	const char *name = file_name_of(binary->path);
	string_vec imports;

	if (!binary->elf || !binary_section(binary, ".dynsym", &(GElf_Shdr){0}))
		return arena_printf(
			arena, "%s could have a signal handler that unwinds or switches stacks",
			name);
	if (is_c_library(binary))
		return NULL;
	if (!has_its_libraries(files, binary))
		return arena_printf(arena, "%s needs a library that is not loaded yet", name);
	imports = binary_imports(binary);
	vec_each(import, &imports)
		if (!is_harmless_import(files, *import))
			return arena_printf(arena,
					    "%s uses %s, so a signal handler that unwinds or "
					    "switches stacks cannot be ruled out",
					    name, *import);
	return makes_system_calls(binary) ? arena_printf(arena,
							 "%s makes system calls of its own, and "
							 "could install a signal handler",
							 name)
					  : NULL;
}

/* From Linux 6.11 a uretprobe makes a system call, which filters saw until commit cf6cb56ef244. */
static const char *task_hazard(pid_t pid, bool keeps_handlers)
{
	if (task_status_number(pid, "Seccomp", 10, 0))
		return "the process has a seccomp filter, which could kill it for the uretprobe";
	if (keeps_handlers &&
	    task_status_number(pid, "SigCgt", 16, UINT64_MAX) & ~(1ull << (SIGNAL_SETXID - 1)))
		return "the process has a signal handler, which could unwind or switch stacks";
	return NULL;
}

/* Only the dynamic linker knows which file a search ends at, so none may be needed. */
static bool loads_only_c_library(const binary_vec *files)
{
	static const int64_t search_tags[] = {DT_RPATH, DT_RUNPATH, DT_AUDIT, DT_DEPAUDIT};
	const struct binary *program = files->items[0];

	if (getenv("LD_AUDIT") || getenv("LD_PRELOAD") || getenv("LD_LIBRARY_PATH") ||
	    !access("/etc/ld.so.preload", F_OK) ||
	    !starts_with(file_name_of(program->interpreter ?: ""), "ld-linux"))
		return false;
	for (size_t index = 0; index < COUNT_OF(search_tags); index++)
		if (binary_dynamic_strings(program, search_tags[index]).count)
			return false;
	vec_each(file, files)
		if (*file != program && !is_c_library(*file))
			return false;
	return true;
}

static const char *examine_processes(struct resolver *resolver)
{
	struct files *files = &resolver->files;
	const char *hazard = files->command ? task_hazard(getpid(), false) : NULL;

	vec_each(pid, &files->pids)
		hazard = hazard ?: task_hazard(*pid, true);
	vec_each(file, files_mapped(files))
		hazard = hazard ?: file_hazard(resolver->arena, files_mapped(files), *file);
	if (!hazard && files->command && !loads_only_c_library(files_mapped(files)))
		return "the libraries that the command will load are not known for certain, and "
		       "could install a signal handler";
	return hazard;
}

const char *process_hazard(struct resolver *resolver, const struct site *site)
{
	if (!holds_file(files_mapped(&resolver->files), site->target.binary))
		return "the process that runs it is not known, and could have a signal handler "
		       "that "
		       "unwinds or switches stacks";
	resolver->process_hazard = resolver->process_hazard ?: examine_processes(resolver) ?: "";
	return *resolver->process_hazard ? resolver->process_hazard : NULL;
}
