/* The loads and stores of arm64. */
#include "arch/arm64/words.h"

static bool is_vector(uint32_t word)
{
	return field(word, 26, 1);
}

static void access_at(struct instruction *instruction, uint32_t word, int64_t offset, unsigned size)
{
	instruction->base = RN(word);
	instruction->offset = offset;
	instruction->access_size = size;
	instruction->reads |= or_stack(RN(word));
}

static void transfer(struct instruction *instruction, register_set registers, bool loads)
{
	instruction->loads |= loads;
	instruction->stores |= !loads;
	*(loads ? &instruction->writes : &instruction->reads) |= registers;
}

/* The base changes before the access, or after. A store that pushes is how a frame begins. */
static void write_back(struct instruction *instruction, bool is_before)
{
	instruction->writes |= or_stack(instruction->base);
	if (is_before && instruction->stores && instruction->base == REGISTER_SP &&
	    instruction->offset + (int64_t)instruction->access_size <= 0)
		instruction->stack_growth = -instruction->offset;
	instruction->offset = is_before ? instruction->offset : 0;
}

static bool decode_exclusive(uint32_t word, struct instruction *instruction)
{
	bool is_ordered = field(word, 23, 1), loads = field(word, 22, 1),
	     has_second = field(word, 21, 1);
	unsigned size = 1 << field(word, 30, 2);

	if (has_second && (is_ordered || size < 4)) {
		/* cas and casp: the old value comes back in the registers of the expected one. */
		register_set expected =
			or_zero(RM(word)) | (is_ordered ? 0 : or_zero(RM(word) | 1));

		access_at(instruction, word, 0, is_ordered ? size : 8 * size);
		transfer(instruction,
			 expected | or_zero(RD(word)) | (is_ordered ? 0 : or_zero(RD(word) | 1)),
			 false);
		transfer(instruction, expected, true);
		return true;
	}
	access_at(instruction, word, 0, size << has_second);
	transfer(instruction, or_zero(RD(word)) | (has_second ? or_zero(RA(word)) : 0), loads);
	instruction->writes |= is_ordered || loads ? 0 : or_zero(RM(word));
	return true;
}

static bool decode_pair(uint32_t word, struct instruction *instruction)
{
	unsigned opc = field(word, 30, 2), mode = field(word, 23, 2);
	bool loads = field(word, 22, 1), is_tagging = !is_vector(word) && opc == 1 && !loads;
	unsigned size = is_vector(word) ? 4 << opc : opc == 2 || is_tagging ? 8 : 4;

	access_at(instruction, word, signed_field(word, 15, 7) * (size << is_tagging), 2 * size);
	transfer(instruction, is_vector(word) ? 0 : or_zero(RD(word)) | or_zero(RA(word)), loads);
	instruction->stores_pair = !loads && !is_vector(word) && !is_tagging;
	instruction->pair[0] = RD(word) == LAST_NUMBER ? REGISTER_NONE : RD(word);
	instruction->pair[1] = RA(word) == LAST_NUMBER ? REGISTER_NONE : RA(word);
	if (mode & 1)
		write_back(instruction, mode == 3);
	return opc != 3;
}

/* One register, at an address that the caller has noted. */
static void transfer_one(uint32_t word, struct instruction *instruction)
{
	unsigned opc = field(word, 22, 2);
	bool is_prefetch = !is_vector(word) && field(word, 30, 2) == 3 && opc == 2;

	transfer(instruction, is_vector(word) || is_prefetch ? 0 : or_zero(RD(word)),
		 is_vector(word) ? opc & 1 : opc);
	instruction->is_copy = !is_vector(word) && opc < 2;
	if (instruction->is_copy && instruction->stores && RD(word) != LAST_NUMBER) {
		instruction->spilled = RD(word);
		instruction->spilled_size = instruction->access_size;
	}
}

static unsigned size_of_one(uint32_t word)
{
	return is_vector(word) && field(word, 23, 1) ? 16 : 1 << field(word, 30, 2);
}

static bool decode_atomic(uint32_t word, struct instruction *instruction)
{
	unsigned operation = field(word, 12, 4);
	bool only_loads = operation == 12; /* ldapr */

	access_at(instruction, word, 0, size_of_one(word));
	transfer(instruction, or_zero(RD(word)), true);
	if (!only_loads)
		transfer(instruction, or_zero(RM(word)), false);
	return !is_vector(word) && (operation <= 8 || only_loads);
}

static bool decode_single(uint32_t word, struct instruction *instruction)
{
	unsigned size = size_of_one(word), mode = field(word, 10, 2);

	if (field(word, 24, 1)) {
		access_at(instruction, word, (int64_t)field(word, 10, 12) * size, size);
		transfer_one(word, instruction);
	} else if (!field(word, 21, 1)) {
		access_at(instruction, word, signed_field(word, 12, 9), size);
		transfer_one(word, instruction);
		if (mode & 1)
			write_back(instruction, mode == 3);
	} else if (mode == 2) {
		/* With an index, nothing says where it is. */
		access_at(instruction, word, 0, 0);
		transfer_one(word, instruction);
		instruction->reads |= or_zero(RM(word));
		instruction->stores = false;
	} else if (mode) {
		/* ldraa */
		access_at(instruction, word, 0, 0);
		transfer(instruction, or_zero(RD(word)) | (mode == 3 ? or_stack(RN(word)) : 0),
			 true);
	} else {
		return decode_atomic(word, instruction);
	}
	return true;
}

static unsigned size_of_structures(uint32_t word)
{
	static const uint8_t registers[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
	unsigned scale = field(word, 14, 2),
		 elements = (field(word, 13, 1) << 1 | field(word, 21, 1)) + 1;

	if (!field(word, 24, 1))
		return registers[field(word, 12, 4)] * (8 << field(word, 30, 1));
	return elements << (scale == 3 ? field(word, 10, 2)
				       : scale + (scale == 2 && field(word, 10, 1)));
}

static bool decode_structures(uint32_t word, struct instruction *instruction)
{
	access_at(instruction, word, 0, size_of_structures(word));
	transfer(instruction, 0, field(word, 22, 1));
	if (field(word, 23, 1)) {
		instruction->reads |= or_zero(RM(word));
		write_back(instruction, false);
	}
	return instruction->access_size;
}

bool decode_access(uint32_t word, struct instruction *instruction)
{
	if (matches(word, 0x3a000000, 0x38000000))
		return decode_single(word, instruction);
	if (matches(word, 0x3a000000, 0x28000000))
		return decode_pair(word, instruction);
	if (matches(word, 0x3f000000, 0x08000000))
		return decode_exclusive(word, instruction);
	if (matches(word, 0xbe000000, 0x0c000000))
		return decode_structures(word, instruction);
	if (matches(word, 0x3b000000, 0x18000000)) {
		/* From a literal. */
		instruction->mentions =
			instruction->address + signed_field(word, 5, 19) * INSTRUCTION_SIZE;
		transfer(instruction,
			 is_vector(word) || field(word, 30, 2) == 3 ? 0 : or_zero(RD(word)), true);
		return true;
	}
	if (matches(word, 0x3f200c00, 0x19000000)) {
		/* stlur and ldapur */
		access_at(instruction, word, signed_field(word, 12, 9), size_of_one(word));
		transfer_one(word, instruction);
		return true;
	}
	if (!matches(word, 0xfb200c00, 0x19000400) && !matches(word, 0xff200000, 0xd9200000))
		return false;
	/* The copies and fills of FEAT_MOPS, and the accesses to tags, are taken to change all
	 * three. */
	instruction->reads = instruction->writes = or_zero(RD(word)) | or_stack(RN(word)) |
						   (field(word, 21, 1) ? 0 : or_zero(RM(word)));
	instruction->changes_flags = instruction->steps_badly = !field(word, 21, 1);
	return true;
}
