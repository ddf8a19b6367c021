#include "resolve/expr/usdt_operands.h"

#include "base/text.h"
#include "dwarf/statics.h"
#include "elf/symtab.h"
#include "elf/usdt.h"

/*
 * Whether the note may mean a stripped static of this name. A library would have reached the
 * exported symbol through the GOT.
 */
static bool hides_stripped_static(struct binary *binary, const struct symbol *symbol)
{
	vec_each(each, binary_symbols(binary))
		if (!each->is_exported && same(each->name, symbol->name))
			return false;
	return binary_is_library(binary) && !binary_binds_to_itself(binary, symbol->name);
}

/* File statics can share a name, and the note does not say which it means. */
static const struct expr *symbol_expr(struct binary *binary, const struct usdt_note *note,
				      const struct operand *operand)
{
	struct arena *arena = binary->arena;
	const char *name = arena_strndup(arena, operand->symbol, operand->symbol_length);
	symbol_refs variables = variables_named(arena, binary, name);
	const struct symbol *found = NULL;

	if (variables.count > 1 && !(found = variable_seen_from(binary, note->address, &variables)))
		return expr_unavailable(
			arena,
			arena_printf(arena,
				     "%zu variables are named '%s', and only debug information "
				     "could tell which is meant",
				     variables.count, name));
	vec_each(symbol, binary_symbols(binary))
		if (!found && same(symbol->name, name))
			found = symbol;
	if (!found || hides_stripped_static(binary, found))
		return expr_unavailable(
			arena, arena_printf(arena, "the file has no symbol '%s' any more", name));
	return expr_address(arena, found->address, name);
}

static const struct expr *operand_expr(struct binary *binary, const struct usdt_note *note,
				       const struct operand *operand)
{
	struct arena *arena = binary->arena;
	const struct expr *sum =
		operand->symbol ? symbol_expr(binary, note, operand) : expr_constant(arena, 0);

	if (operand->base.reg != REGISTER_NONE)
		sum = expr_alu(arena, ALU_ADD, sum, expr_register_part(arena, operand->base));
	if (operand->index.reg != REGISTER_NONE)
		sum = expr_alu(arena, ALU_ADD, sum,
			       expr_alu_constant(arena, ALU_MULTIPLY,
						 expr_register_part(arena, operand->index),
						 operand->scale));
	return expr_offset(arena, sum, operand->constant);
}

/* "-4@" is a signed int, and "8f@" a double. Old notes have no such prefix. */
static const struct type *parse_size(const char **text)
{
	char *end;
	long size = strtol(*text, &end, 10);
	bool is_float = *end == 'f';

	if (end[is_float] != '@')
		return type_integer(WORD_SIZE, false);
	*text = end + is_float + 1;
	if (size < -8 || size > 8 || __builtin_popcount(labs(size)) != 1 ||
	    (is_float && labs(size) < 4))
		return NULL;
	if (is_float)
		return type_builtin(labs(size) == 4 ? "float" : "double");
	return type_integer(labs(size), size < 0);
}

struct value usdt_argument(struct binary *binary, const struct usdt_note *note, size_t index)
{
	const char *text = note->arguments.items[index];
	const struct type *type = parse_size(&text);
	struct operand operand;

	if (!type || !parse_operand(text, &operand))
		return value_in_expr(
			type, expr_unavailable(binary->arena,
					       arena_printf(binary->arena, "a probe cannot read %s",
							    note->arguments.items[index])));
	/* An operand names the register at whatever width the compiler liked. */
	if (!operand.is_memory && operand.base.reg != REGISTER_NONE && !operand.base.first_bit)
		operand.base.bits = 64;
	return (operand.is_memory ? value_in_memory
				  : value_in_expr)(type, operand_expr(binary, note, &operand));
}
