#include "resolve/expr/usdt_operands.h"

#include "base/limits.h"
#include "base/text.h"
#include "dwarf/statics.h"
#include "elf/symtab.h"
#include "elf/tls.h"
#include "resolve/expr/variables.h"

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

/* A linker rewrites a program's code, so that even an offset in the block counts from the thread
 * pointer. */
static const struct expr *thread_symbol_expr(struct binary *binary, const struct operand *operand)
{
	struct arena *arena = binary->arena;
	const char *name = arena_strndup(arena, operand->symbol, operand->symbol_length);
	const struct symbol *symbol = binary_thread_symbol(binary, name);
	int64_t block = 0;

	if (!symbol ||
	    (!binary_block_offset(binary, &block) && operand->meaning == SYMBOL_AS_THREAD_OFFSET))
		return expr_unavailable(
			arena,
			arena_printf(arena, "the file has no single thread-local symbol '%s'",
				     name));
	return expr_constant(arena, block + symbol->address);
}

static const struct expr *operand_expr(struct binary *binary, const struct usdt_note *note,
				       const struct operand *operand)
{
	struct arena *arena = binary->arena;
	const struct expr *sum = !operand->symbol ? expr_constant(arena, 0)
				 : operand->meaning == SYMBOL_AS_ADDRESS
					 ? symbol_expr(binary, note, operand)
					 : thread_symbol_expr(binary, operand);

	if (operand->is_from_thread_pointer)
		sum = expr_alu(arena, ALU_ADD, expr_builtin(arena, BUILTIN_THREAD_POINTER), sum);
	if (operand->base.reg != REGISTER_NONE)
		sum = expr_alu(arena, ALU_ADD, sum, expr_register_part(arena, operand->base));
	if (operand->index.reg != REGISTER_NONE)
		sum = expr_alu(arena, ALU_ADD, sum,
			       expr_alu_constant(arena, ALU_MULTIPLY,
						 expr_register_part(arena, operand->index),
						 operand->scale));
	return expr_offset(arena, sum, operand->constant);
}

/* "-4@" is a signed int, and "8f@" a double. Old notes have no such prefix. A struct has any size.
 */
static const struct type *parse_size(struct arena *arena, const char **text)
{
	char *end;
	long size = strtol(*text, &end, 10);
	bool is_float = *end == 'f';

	if (end[is_float] != '@')
		return type_integer(WORD_SIZE, false);
	*text = end + is_float + 1;
	if (size < -FIXED_RECORD_MAX || size > FIXED_RECORD_MAX || !size)
		return NULL;
	if (is_float)
		return labs(size) == 4		 ? type_builtin("float")
		       : labs(size) == WORD_SIZE ? type_builtin("double")
						 : NULL;
	if (labs(size) > WORD_SIZE || __builtin_popcount(labs(size)) != 1)
		return type_array_of(arena, type_integer(1, false), labs(size));
	return type_integer(labs(size), size < 0);
}

/* The note gives only a size. A struct of that size which is at the very place is the one. */
static void find_struct(const variable_vec *variables, struct value *value)
{
	vec_each(variable, variables)
		if (variable->value.place == VALUE_IN_MEMORY &&
		    type_is_composite(variable->value.type) &&
		    type_size(variable->value.type) == type_size(value->type) &&
		    expr_equal(variable->value.expr, value->expr))
			value->type = variable->value.type;
}

struct value usdt_argument(struct resolver *resolver, const struct site *site, size_t index)
{
	const struct usdt_note *note = site->target.usdt;
	struct binary *binary = site->target.binary;
	const char *text = note->arguments.items[index];
	const struct type *type = parse_size(binary->arena, &text);
	variable_vec variables = {0};
	struct operand operand;
	struct value value;

	if (!type || !parse_operand(text, &operand) ||
	    (type_size(type) > WORD_SIZE && !operand.is_memory))
		return value_unavailable(binary->arena,
					 type_is_number(type) || type_is(type, TYPE_FLOAT) ? type
											   : NULL,
					 arena_printf(binary->arena, "a probe cannot read %s",
						      note->arguments.items[index]));
	/* An operand names the register at whatever width the compiler liked. */
	if (!operand.is_memory && operand.base.reg != REGISTER_NONE && !operand.base.first_bit)
		operand.base.bits = 64;
	value = (operand.is_memory ? value_in_memory
				   : value_in_expr)(type, operand_expr(binary, note, &operand));
	if (operand.is_memory && type_is(type, TYPE_ARRAY) &&
	    site_variables(resolver, site, &variables))
		find_struct(&variables, &value);
	return value;
}
