/* Where a probe can go. */
#include "arch/arm64/words.h"

#include <sys/auxv.h>

/* The architecture promises progress only to a loop of exclusives that fits in so many. */
#define EXCLUSIVE_LENGTH_MAX 32
#define EXCLUSIVE_BRANCH_MAX 3
#define HAS_ATOMIC_INSTRUCTIONS (1 << 8) /* HWCAP_ATOMICS */

bool is_instruction_start(struct code code, size_t offset, size_t *start, size_t *end)
{
	(void)code;
	*start = offset - offset % INSTRUCTION_SIZE;
	*end = *start + INSTRUCTION_SIZE;
	return *start == offset;
}

bool is_fast_nop(struct code code, uint64_t address)
{
	(void)code, (void)address;
	return false;
}

bool is_harmful_nop(struct code code)
{
	(void)code;
	return false;
}

/*
 * A trap between an exclusive load and its store makes the store fail, each time that it is tried.
 * The store can lie behind a branch, also one that leads back.
 */
static bool leads_to_exclusive_store(struct code code, int64_t offset, unsigned length,
				     unsigned branches)
{
	struct instruction each;
	uint32_t word;

	for (; length && offset >= -(int64_t)code.before &&
	       offset + INSTRUCTION_SIZE <= (int64_t)code.size;
	     length--, offset += INSTRUCTION_SIZE) {
		memcpy(&word, code.bytes + offset, sizeof(word));
		if (IS_EXCLUSIVE(word))
			return !field(word, 22, 1);
		if (!decode_word(word, ANY_ADDRESS, &each) || each.flow == FLOW_CALL)
			break;
		if (each.target && branches &&
		    leads_to_exclusive_store(code, offset + (int64_t)each.target - ANY_ADDRESS,
					     length - 1, branches - 1))
			return true;
		if (!each.falls_through)
			break;
	}
	return false;
}

/* As the kernel's aarch64_insn_is_steppable, and what it emulates instead. */
static bool is_refused(uint32_t word, const struct instruction *instruction)
{
	if (instruction->is_emulated)
		return matches(word, 0xff000010, 0x54000010); /* bc.cond */
	if (matches(word, 0xfffff01f, 0xd503201f))
		return !instruction->is_padding && !instruction->writes;
	return instruction->flow != FLOW_NEXT || !instruction->falls_through ||
	       instruction->steps_badly ||
	       matches(word, 0x3f800000, 0x08000000) || /* exclusives, and casp */
	       matches(word, 0x3b000000, 0x18000000) || /* a load from a literal */
	       matches(word, 0xfff8f01f, 0xd500401f) || /* msr */
	       matches(word, 0xfff00000, 0xd5100000) ||
	       matches(word, 0xffffffe0, 0xd53b4220); /* mrs daif */
}

/* The kernel checks the instruction only when a process maps the file, and then fails silently. */
const char *uprobe_obstacle(struct code code)
{
	struct instruction instruction;
	uint32_t word;

	if (!word_at(code, 0, &word) || !decode_word(word, ANY_ADDRESS, &instruction))
		return "there is no valid instruction there";
	if (is_refused(word, &instruction))
		return "the kernel cannot probe this kind of instruction";
	return leads_to_exclusive_store(code, 0, EXCLUSIVE_LENGTH_MAX, EXCLUSIVE_BRANCH_MAX)
		       ? "a probe between an exclusive load and its store "
			 "would make their loop endless"
		       : NULL;
}

bool access_form(uint64_t size, size_t index, struct access_form *form)
{
	const uint32_t low_offset = (size - 1) << 12, scaled = (size > 1) << 12;
	const struct access_form forms[] = {
		/* str with an offset; stur, or with a change of base; with an index; stlr */
		{.mask = 0xffc00000, .bits = 0x39000000, .stores = true},
		{.mask = 0xffe00000 | low_offset, .bits = 0x38000000, .stores = true},
		{.mask = 0xffe00c00 | scaled, .bits = 0x38200800 | scaled, .stores = true},
		{.mask = 0xfffffc00, .bits = 0x089ffc00, .stores = true},
		{.mask = 0xffc00000, .bits = 0x39400000},
		{.mask = 0xff800000, .bits = 0x39800000}, /* ldrsw */
		{.mask = 0xffe00000, .bits = 0x38400000},
		{.mask = 0xffe00c00, .bits = 0x38600800},
		{.mask = 0xfffffc00, .bits = 0x08dffc00},
	};

	if (index >= sizeof(forms) / sizeof(*forms))
		return false;
	*form = forms[index];
	form->bits |= (uint32_t)__builtin_ctzll(size) << 30;
	return true;
}

bool kernel_uses_exclusives(void)
{
	return !(getauxval(AT_HWCAP) & HAS_ATOMIC_INSTRUCTIONS);
}
