/* $errno and $goid: what a program's runtime keeps for the thread. */
#include "base/text.h"
#include "elf/symtab.h"
#include "elf/tls.h"
#include "ir/shorthand.h"
#include "lang/languages.h"
#include "process/mapped_files.h"
#include "resolve/expr/evaluate.h"

#define ERRNO_FUNCTION "__errno_location"
#define ANCHOR_COUNT 2

/* NULL unless the name has one address. */
static const struct symbol *function_among(const symbol_vec *symbols, const char *name)
{
	const struct symbol *found = NULL;

	vec_each(symbol, symbols) {
		if (!same(symbol->name, name))
			continue;
		if (symbol->kind != SYMBOL_FUNCTION || (found && found->address != symbol->address))
			return NULL;
		found = symbol;
	}
	return found;
}

/*
 * From the thread pointer to errno; or NULL. `base` is where the C library's address 0 is. glibc
 * has a thread-local variable, and musl a member of its struct for the thread.
 */
static const struct expr *offset_of_errno(struct binary *libc, const struct expr *base)
{
	struct arena *arena = libc->arena;
	const struct symbol *variable =
		binary_thread_symbol(libc, "errno") ?: binary_thread_symbol(libc, "__libc_errno");
	const struct symbol *function = function_among(binary_symbols(libc), ERRNO_FUNCTION);
	int64_t offset;

	if (!function)
		return NULL;
	if (returns_thread_offset(binary_code(libc, function->address), &offset))
		return OPERAND((uint64_t)offset);
	vec_each(entry, binary_tls_entries(libc))
		if (variable && entry->model == TLS_BY_OFFSET &&
		    (!entry->name || same(entry->name, "errno")))
			return PLUS(WORD_AT(PLUS(base, entry->address)),
				    (entry->name ? 0 : variable->address) - entry->addend);
	return variable && binary_block_offset(libc, &offset) ? OPERAND(offset + variable->address)
							      : NULL;
}

/*
 * A word of the file's GOT leads into the C library. Each process can have another, so the hit
 * checks that the code which gives errno's address is there, byte for byte.
 */
static const struct expr *through_got(struct binary *libc, const struct got_entry *anchor,
				      const struct expr *otherwise)
{
	struct arena *arena = libc->arena;
	const struct symbol *target = function_among(binary_exports(libc), anchor->name),
			    *function = function_among(binary_exports(libc), ERRNO_FUNCTION);
	const struct expr *base, *offset;
	uint64_t code[2];

	if (!target || !binary_read(libc, function->address, code, sizeof(code)))
		return NULL;
	base = MINUS(WORD_AT(expr_address(arena, anchor->address, NULL)), target->address);
	offset = offset_of_errno(libc, base);
	return offset ? CHOSEN(BOTH(EQUAL(WORD_AT(PLUS(base, function->address)), code[0]),
				    EQUAL(WORD_AT(PLUS(base, function->address + WORD_SIZE)),
					  code[1])),
			       offset, otherwise)
		      : NULL;
}

/* A call's entry can be bound as late as the first call, so the others are tried first. */
static const struct expr *offset_in_library(struct binary *binary, struct binary *libc)
{
	const struct expr *offset =
		expr_unavailable(binary->arena, "the process has another C library");
	VEC(const struct got_entry *) anchors = {0};

	for (int is_lazy = 0; is_lazy < 2; is_lazy++)
		vec_each(entry, binary_got(binary))
			if (entry->kind == (is_lazy ? GOT_CALL : GOT_GLOBAL) &&
			    anchors.count < ANCHOR_COUNT && through_got(libc, entry, offset))
				vec_push(binary->arena, &anchors, entry);
	for (size_t index = anchors.count; index--;)
		offset = through_got(libc, anchors.items[index], offset);
	return anchors.count ? offset : NULL;
}

struct bprobe_error *evaluate_errno(struct evaluation *evaluation, struct span span,
				    struct result *result)
{
	struct arena *arena = evaluation->arena;
	struct binary *binary = evaluation->site->target.binary;
	const struct expr *offset;

	if (!binary || !reads_program(evaluation->site))
		return error_hint(
			error_at(span, "errno is a program's, and this probe is not in one"),
			"the kernel returns its errors: $retval:errno");
	offset = offset_of_errno(binary, expr_address(arena, 0, NULL));
	if (!offset)
		vec_each(file, files_beside(&evaluation->resolver->files, binary))
			if (!offset && function_among(binary_exports(*file), ERRNO_FUNCTION))
				offset = offset_in_library(binary, *file);
	if (!offset)
		return error_hint(
			error_at(span, "nothing in %s leads to a C library's errno", binary->path),
			"a static program needs its symbols; a probe in the C library itself has "
			"$errno too");
	*result = result_of(value_in_memory(
		type_builtin("int"), PLUS(expr_builtin(arena, BUILTIN_THREAD_POINTER), offset)));
	result->is_errno = true;
	return NULL;
}

struct bprobe_error *evaluate_goid(struct evaluation *evaluation, struct span span,
				   struct result *result)
{
	struct arena *arena = evaluation->arena;
	const struct site *site = evaluation->site;
	const struct language_runtime *runtime =
		is_user_site(site) ? runtime_at(site->target.binary, site->target.address) : NULL;
	const struct type *type;
	struct member member;
	struct value task;

	if (!runtime)
		return error_hint(error_at(span, "only a probe in Go code has a goroutine"),
				  "the thread is $tid");
	if (!runtime->uses_registers(site->target.binary,
				     site->target.address - site->target.symbol_offset))
		return error_at(span, "%s does not keep its goroutine in a register",
				site->function);
	type = site_find_type(evaluation->resolver, site, TYPE_STRUCT, "runtime.g");
	if (!type || !type_find_member(type, "goid", &member))
		return error_hint(error_at(span, "without debug information, the place of a "
						 "goroutine's number is not known"),
				  "%%%s is its address, which tells live goroutines apart too",
				  register_name(REGISTER_GOROUTINE));
	task = value_in_memory(type, expr_register(arena, REGISTER_GOROUTINE));
	*result = result_of(value_part(arena, &task, member.type, member.bit_offset, 0));
	return NULL;
}
