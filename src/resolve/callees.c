#include "resolve/graph.h"

#include <errno.h>
#include <fcntl.h>

#include "arch/flow.h"

/* The kernel shows its memory as a core file. */
static FALLIBLE read_kernel_code(struct arena *arena, const struct site *site, struct code *code)
{
	AUTO_CLOSE int core = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	uint8_t *bytes = arena_alloc(arena, site->symbol_size + 1);
	Elf64_Ehdr header = {0};
	Elf64_Phdr part;

	if (core >= 0 && pread(core, &header, sizeof(header), 0) != sizeof(header))
		header.e_phnum = 0;
	for (size_t index = 0; site->address && index < header.e_phnum; index++) {
		if (pread(core, &part, sizeof(part),
			  (off_t)(header.e_phoff + index * sizeof(part))) != sizeof(part) ||
		    part.p_type != PT_LOAD || site->address - part.p_vaddr >= part.p_memsz)
			continue;
		if (pread(core, bytes, site->symbol_size,
			  (off_t)(part.p_offset + site->address - part.p_vaddr)) !=
		    (ssize_t)site->symbol_size)
			break;
		*code = (struct code){bytes, site->symbol_size};
		return NULL;
	}
	return error_hint(
		error_system(core < 0 ? errno : 0,
			     "cannot read the code of %s in /proc/kcore, to find what it calls",
			     site->symbol),
		"name the functions with --calls");
}

static const char *function_starting_at(struct resolver *resolver, const struct site *site,
					uint64_t address)
{
	const struct symbol *symbol = site->binary
					      ? symbol_at(binary_symbols(site->binary), address)
					      : kernel_symbol_at(&resolver->kernel, address);

	if (!symbol || symbol->address != address || symbol->kind != SYMBOL_FUNCTION ||
	    symbol_is_cold(symbol->name))
		return NULL;
	return site->binary || kernel_can_trace(&resolver->kernel, symbol->name) ? symbol->name
										 : NULL;
}

struct bprobe_error *find_callees(struct resolver *resolver, const struct site *site,
				  string_vec *names)
{
	uint64_t start = site->address - site->symbol_offset;
	struct instruction instruction;
	struct code code = {0};

	if (site->binary)
		code = binary_code(site->binary, start);
	else
		TRY(read_kernel_code(resolver->arena, site, &code));
	for (uint64_t at = start;
	     at < start + site->symbol_size && decode_instruction(code, at, &instruction);
	     at += instruction.length) {
		const char *name =
			instruction.target && instruction.flow != FLOW_NEXT
				? function_starting_at(resolver, site, instruction.target)
				: NULL;

		if (name)
			vec_push(resolver->arena, names, name);
		code.bytes += instruction.length;
		code.size -= instruction.length;
	}
	return NULL;
}
