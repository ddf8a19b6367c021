#include <errno.h>
#include <fcntl.h>

#include "arch/flow.h"
#include "elf/symtab.h"
#include "resolve/graph.h"

/* The kernel shows its memory as a core file. */
static FALLIBLE read_kernel_code(struct arena *arena, const struct symbol *part, struct code *code)
{
	AUTO_CLOSE int core = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	uint8_t *bytes = arena_alloc(arena, part->size + 1);
	Elf64_Ehdr header = {0};
	Elf64_Phdr segment;

	if (core >= 0 && pread(core, &header, sizeof(header), 0) != sizeof(header))
		header.e_phnum = 0;
	for (size_t index = 0; part->address && index < header.e_phnum; index++) {
		if (pread(core, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + index * sizeof(segment))) != sizeof(segment) ||
		    segment.p_type != PT_LOAD || part->address - segment.p_vaddr >= segment.p_memsz)
			continue;
		if (pread(core, bytes, part->size,
			  (off_t)(segment.p_offset + part->address - segment.p_vaddr)) !=
		    (ssize_t)part->size)
			break;
		*code = (struct code){.bytes = bytes, .size = part->size};
		return NULL;
	}
	return error_hint(
		error_system(core < 0 ? errno : 0,
			     "cannot read the code of %s in /proc/kcore, to find what it calls",
			     part->name),
		"name the functions with --calls");
}

/* A function, and the cold parts that the compiler moved out of it, with its error paths. */
struct body {
	struct resolver *resolver;
	struct binary *binary; /* NULL in the kernel */
	symbol_vec parts;
	string_vec *callees;
};

static void add_part(struct body *body, const struct symbol *part)
{
	vec_each(known, &body->parts)
		if (known->address == part->address)
			return;
	vec_push(body->resolver->arena, &body->parts, *part);
}

static void note_target(struct body *body, uint64_t address)
{
	struct kernel *kernel = &body->resolver->kernel;
	const struct symbol *symbol = body->binary
					      ? symbol_at(binary_symbols(body->binary), address)
					      : kernel_symbol_at(kernel, address);

	if (!symbol || symbol->kind != SYMBOL_FUNCTION)
		return;
	if (symbol_is_cold(symbol->name))
		add_part(body, symbol);
	else if (symbol->address == address &&
		 (body->binary || kernel_can_trace(kernel, symbol->name)))
		vec_push(body->resolver->arena, body->callees, symbol->name);
}

static FALLIBLE scan_part(struct body *body, struct symbol part)
{
	struct instruction instruction;
	struct code code = {0};

	if (body->binary)
		code = binary_code(body->binary, part.address);
	else
		TRY(read_kernel_code(body->resolver->arena, &part, &code));
	for (uint64_t at = part.address;
	     at < part.address + part.size && decode_instruction(code, at, &instruction);
	     at += instruction.length) {
		if (instruction.target && instruction.flow != FLOW_NEXT)
			note_target(body, instruction.target);
		code.bytes += instruction.length;
		code.size -= instruction.length;
	}
	return NULL;
}

struct bprobe_error *find_callees(struct resolver *resolver, const struct site *site,
				  string_vec *names)
{
	struct body body = {.resolver = resolver, .binary = site->target.binary, .callees = names};

	add_part(&body, &(struct symbol){.name = site->target.symbol,
					 .address = site->target.address
							    ? site->target.address -
								      site->target.symbol_offset
							    : 0,
					 .size = site->target.symbol_size});
	for (size_t index = 0; index < body.parts.count; index++)
		TRY(scan_part(&body, body.parts.items[index]));
	return NULL;
}
