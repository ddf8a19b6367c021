#include "resolve/place/jump_tests.h"

#include "elf/got.h"

/* The instructions that a compiler may put between the sum and the jump of a switch. */
#define LOOK_BACK 12

const struct term *jump_is_taken(struct arena *arena, const struct instruction *jump)
{
	const struct term *flags = term_register(arena, REGISTER_FLAGS), *set;
	struct flag_test test;

	if (jump->condition == NO_CONDITION)
		return NULL;
	test = flag_test_of(jump->condition);
	set = term_alu_constant(arena, ALU_AND, flags, test.any);
	if (test.has_unequal)
		set = term_alu(arena, ALU_OR, set,
			       term_alu(arena, ALU_XOR,
					term_bits(arena, flags, test.unequal[0], 1, false),
					term_bits(arena, flags, test.unequal[1], 1, false)));
	return term_alu_constant(arena, test.is_negated ? ALU_EQUAL : ALU_NOT_EQUAL, set, 0);
}

const struct term *jump_destination(struct arena *arena, const struct instruction *jump)
{
	const struct operand *operand = &jump->destination;
	const struct term *sum = term_constant(arena, operand->constant);

	if (operand->base.reg == REGISTER_IP)
		sum = term_address(arena, operand->constant, NULL);
	else if (operand->base.reg != REGISTER_NONE)
		sum = term_offset(arena, term_register(arena, operand->base.reg),
				  operand->constant);
	if (operand->index.reg != REGISTER_NONE)
		sum = term_alu(arena, ALU_ADD, sum,
			       term_alu_constant(arena, ALU_MULTIPLY,
						 term_register(arena, operand->index.reg),
						 operand->scale));
	return operand->is_memory ? term_load(arena, sum, WORD_SIZE, SPACE_USER) : sum;
}

const struct term *leads_into(struct arena *arena, const struct term *destination,
			      struct extent part)
{
	return term_alu_constant(
		arena, ALU_LESS,
		term_alu(arena, ALU_SUBTRACT, destination, term_address(arena, part.start, NULL)),
		part.end - part.start);
}

/* If it is, the file's build ID is at the same distance from there as it is in the file. */
const struct term *leads_to_file(struct arena *arena, const struct term *destination,
				 struct binary *binary, uint64_t address)
{
	GElf_Shdr note;
	uint64_t end, word;

	if (!binary_section(binary, ".note.gnu.build-id", &note))
		return NULL;
	end = note.sh_addr + note.sh_size - sizeof(word);
	if (!binary_read(binary, end, &word, sizeof(word)))
		return NULL;
	return term_alu_constant(arena, ALU_EQUAL,
				 term_load(arena, term_offset(arena, destination, end - address),
					   WORD_SIZE, SPACE_USER),
				 word);
}

bool is_table_jump(const struct disassembly *code, const struct instruction *jump)
{
	const struct operand *operand = &jump->destination;
	struct instruction earlier = *jump;

	if (operand->is_memory)
		return operand->base.reg == REGISTER_NONE &&
		       extent_holds(code->extent,
				    binary_pointer_at(code->binary, operand->constant));
	for (int count = 0; count < LOOK_BACK && step_back(code, &earlier); count++)
		if (earlier.writes & REGISTER_BIT(operand->base.reg))
			return earlier.adds_registers;
	return false;
}
