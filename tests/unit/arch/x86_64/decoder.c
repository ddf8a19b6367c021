/* Zydis judges the decoder: on real programs, and on every opcode under every prefix. */
#include <Zydis/Zydis.h>
#include <elf.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "arch/flow.h"
#include "base/file.h"
#include "base/guard.h"
#include "tests/unit/unit.h"

#define ADDRESS 0x10000000
#define FAULTS_SHOWN 40

struct judged {
	ZydisDecodedInstruction raw;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static size_t agreed, faults;

static bool ask_judge(struct code code, struct judged *judged)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 code.is_32_bit ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32
					: ZYDIS_MACHINE_MODE_LONG_64,
			 code.is_32_bit ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
	/* No processor that runs Linux today has MPX, or is a Knights Corner. */
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, false);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.bytes, code.size, &judged->raw,
						   judged->operands)) &&
	       !strstr(ZydisISAExtGetString(judged->raw.meta.isa_ext), "KNC");
}

static enum reg whole(ZydisRegister part)
{
	const char *name = ZydisRegisterGetString(
		ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part));
	struct register_part found;

	return name && *name == 'r' && register_by_name(name, strlen(name), &found) &&
			       found.reg != REGISTER_IP
		       ? found.reg
		       : REGISTER_NONE;
}

static register_set bit_of(ZydisRegister part)
{
	return whole(part) == REGISTER_NONE ? 0 : REGISTER_BIT(whole(part));
}

static void add_operand(struct instruction *want, const ZydisDecodedOperand *operand)
{
	bool is_read = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
	bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		want->reads |= is_read ? bit_of(operand->reg.value) : 0;
		want->writes |= is_written ? bit_of(operand->reg.value) : 0;
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return;
	want->reads |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
	if (operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
		return;
	want->base = whole(operand->mem.base);
	want->offset = operand->mem.disp.value;
	want->loads = is_read;
	want->stores = is_written && !operand->mem.index;
	if (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM && !operand->mem.index)
		want->access_size = operand->size / 8;
}

#define IS_CATEGORY(judged, ...) IS_ONE_OF((judged)->raw.meta.category, __VA_ARGS__)

static struct instruction wanted(const struct judged *judged)
{
	const ZydisDecodedInstruction *raw = &judged->raw;
	const ZydisDecodedOperand *operands = judged->operands;
	struct instruction want = {
		.length = raw->length,
		.base = REGISTER_NONE,
		.is_padding = IS_CATEGORY(judged, ZYDIS_CATEGORY_NOP, ZYDIS_CATEGORY_WIDENOP) ||
			      raw->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
			      raw->mnemonic == ZYDIS_MNEMONIC_ENDBR32,
		.is_return = raw->mnemonic == ZYDIS_MNEMONIC_RET,
		.falls_through = !IS_ONE_OF(raw->mnemonic, ZYDIS_MNEMONIC_RET, ZYDIS_MNEMONIC_JMP,
					    ZYDIS_MNEMONIC_HLT, ZYDIS_MNEMONIC_UD0,
					    ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2),
		.enters_kernel = IS_ONE_OF(raw->mnemonic, ZYDIS_MNEMONIC_SYSCALL,
					   ZYDIS_MNEMONIC_SYSENTER, ZYDIS_MNEMONIC_INT),
		.is_untracked = raw->attributes & ZYDIS_ATTRIB_HAS_NOTRACK,
		.changes_flags = raw->cpu_flags->modified | raw->cpu_flags->set_0 |
				 raw->cpu_flags->set_1 | raw->cpu_flags->undefined};
	bool clears = (raw->mnemonic == ZYDIS_MNEMONIC_XOR || raw->mnemonic == ZYDIS_MNEMONIC_SUB ||
		       raw->mnemonic == ZYDIS_MNEMONIC_SBB) &&
		      operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		      operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		      operands[0].reg.value == operands[1].reg.value;

	if (raw->raw.imm[0].is_relative)
		want.target = ADDRESS + raw->length + raw->raw.imm[0].value.s;
	want.is_indirect = !want.target && (raw->mnemonic == ZYDIS_MNEMONIC_CALL ||
					    raw->mnemonic == ZYDIS_MNEMONIC_JMP);
	for (size_t index = 0; !want.is_padding && index < raw->operand_count; index++)
		add_operand(&want, &operands[index]);
	if (clears || raw->mnemonic == ZYDIS_MNEMONIC_PUSH)
		want.reads = 0;
	if (raw->mnemonic == ZYDIS_MNEMONIC_MOV && want.stores &&
	    operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    operands[1].encoding == ZYDIS_OPERAND_ENCODING_MODRM_REG &&
	    bit_of(operands[1].reg.value) &&
	    (operands[1].reg.value < ZYDIS_REGISTER_AH ||
	     operands[1].reg.value > ZYDIS_REGISTER_BH)) {
		want.spilled = whole(operands[1].reg.value);
		want.spilled_size = operands[1].size / 8;
	}
	return want;
}

/* For these, bprobe may count on more effects than the judge. 4.0 forgets that scas moves %rdi. */
static bool is_rough(const struct judged *judged)
{
	return judged->raw.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED ||
	       IS_CATEGORY(judged, ZYDIS_CATEGORY_SYSTEM, ZYDIS_CATEGORY_VTX, ZYDIS_CATEGORY_SGX,
			   ZYDIS_CATEGORY_PADLOCK, ZYDIS_CATEGORY_CLZERO, ZYDIS_CATEGORY_RDPRU) ||
	       IS_CATEGORY(judged, ZYDIS_CATEGORY_IO, ZYDIS_CATEGORY_IOSTRINGOP,
			   ZYDIS_CATEGORY_CET) ||
	       IS_ONE_OF(judged->raw.mnemonic, ZYDIS_MNEMONIC_XLAT, ZYDIS_MNEMONIC_MWAITX) ||
	       (IS_CATEGORY(judged, ZYDIS_CATEGORY_STRINGOP) && judged->raw.cpu_flags->modified) ||
	       (IS_CATEGORY(judged, ZYDIS_CATEGORY_X87_ALU) &&
		judged->raw.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE);
}

static bool only_computes(const struct judged *judged)
{
	return judged->raw.mnemonic == ZYDIS_MNEMONIC_LEA ||
	       (IS_CATEGORY(judged, ZYDIS_CATEGORY_BINARY, ZYDIS_CATEGORY_DATAXFER,
			    ZYDIS_CATEGORY_LOGICAL, ZYDIS_CATEGORY_LOGICAL_FP, ZYDIS_CATEGORY_SHIFT,
			    ZYDIS_CATEGORY_BROADCAST) &&
		!IS_ONE_OF(judged->raw.mnemonic, ZYDIS_MNEMONIC_DIV, ZYDIS_MNEMONIC_IDIV));
}

static uint64_t released_by(const struct judged *judged)
{
	const ZydisDecodedOperand *operands = judged->operands;
	bool is_on_stack_pointer = operands[0].reg.value == ZYDIS_REGISTER_RSP;

	if (operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;
	if (judged->raw.mnemonic == ZYDIS_MNEMONIC_POP && !is_on_stack_pointer)
		return judged->raw.operand_width / 8;
	return judged->raw.mnemonic == ZYDIS_MNEMONIC_ADD && is_on_stack_pointer &&
			       operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE
		       ? operands[1].imm.value.u
		       : 0;
}

static const char *difference(const struct judged *judged, const struct instruction *got)
{
	struct instruction want = wanted(judged);

#define DIFFERS(member)                                                                            \
	if (got->member != want.member)                                                            \
	return #member
	DIFFERS(length);
	DIFFERS(target);
	DIFFERS(is_return);
	DIFFERS(is_indirect);
	DIFFERS(is_untracked);
	DIFFERS(falls_through);
	DIFFERS(enters_kernel);
	if ((got->flow == FLOW_BRANCH) !=
	    (IS_CATEGORY(judged, ZYDIS_CATEGORY_COND_BR) && want.target))
		return "flow";
	if ((got->flow == FLOW_CALL) != (judged->raw.mnemonic == ZYDIS_MNEMONIC_CALL))
		return "flow";
	/* Zydis 4.1 knows two of the nops as hints. */
	if (got->is_padding && strstr(ZydisMnemonicGetString(judged->raw.mnemonic), "prefetchit"))
		return NULL;
	if (got->is_harmless && !got->is_padding && !got->stack_growth && !only_computes(judged))
		return "is_harmless";
	if (got->stack_release && got->stack_release != released_by(judged))
		return "stack_release";
	if (got->copied_size && (judged->raw.mnemonic != ZYDIS_MNEMONIC_MOV || want.loads ||
				 want.stores || got->copied_size * 8 != judged->raw.operand_width))
		return "copied_size";
	if (want.reads & ~got->reads || want.writes & ~got->writes ||
	    want.changes_flags > got->changes_flags || want.stores > got->stores)
		return "effects";
	if (is_rough(judged))
		return NULL;
	DIFFERS(is_padding);
	DIFFERS(reads);
	DIFFERS(writes);
	DIFFERS(changes_flags);
	DIFFERS(base);
	DIFFERS(offset);
	DIFFERS(loads);
	DIFFERS(stores);
	DIFFERS(access_size);
	DIFFERS(spilled_size);
	DIFFERS(spilled);
	return NULL;
}

/* The integer instructions that compilers use have one kind for each of the judge's names. */
static bool has_right_kind(const struct judged *judged, unsigned kind)
{
	static unsigned kinds[ZYDIS_MNEMONIC_MAX_VALUE + 1];
	ZydisMnemonic name = judged->raw.mnemonic;

	if (judged->raw.meta.isa_ext != ZYDIS_ISA_EXT_BASE ||
	    judged->raw.attributes & ZYDIS_ATTRIB_ACCEPTS_REP ||
	    !(only_computes(judged) ||
	      IS_CATEGORY(judged, ZYDIS_CATEGORY_COND_BR, ZYDIS_CATEGORY_CMOV,
			  ZYDIS_CATEGORY_ROTATE, ZYDIS_CATEGORY_POP, ZYDIS_CATEGORY_PUSH,
			  ZYDIS_CATEGORY_BITBYTE, ZYDIS_CATEGORY_SETCC)))
		return true;
	for (size_t other = 0; !kinds[name] && other < COUNT_OF(kinds); other++)
		if (kinds[other] == kind)
			return false;
	kinds[name] = kinds[name] ?: kind;
	return kinds[name] == kind;
}

/* Returns the length by the judge, or 0 if it knows no such instruction. */
static size_t compare(struct code code, bool must_decode)
{
	static bool is_shown[ZYDIS_MNEMONIC_MAX_VALUE + 1];
	struct instruction got;
	struct judged judged;
	const char *fault;

	if (!ask_judge(code, &judged))
		return 0;
	if (!decode_instruction(code, ADDRESS, &got))
		fault = must_decode ? "decoding" : "";
	else
		fault = code.is_32_bit ? (got.length == judged.raw.length ? NULL : "length")
				       : difference(&judged, &got);
	if (!fault && must_decode && !has_right_kind(&judged, got.kind))
		fault = "kind";
	agreed += !fault;
	if (fault && *fault && !is_shown[judged.raw.mnemonic] && faults++ < FAULTS_SHOWN) {
		is_shown[judged.raw.mnemonic] = true;
		print_error("%s differs in %s:", ZydisMnemonicGetString(judged.raw.mnemonic),
			    fault);
		for (size_t index = 0; index < judged.raw.length; index++)
			print_error(" %02x", code.bytes[index]);
		print_error("\n");
	}
	return judged.raw.length;
}

static void compare_file(const char *path, bool must_decode)
{
	AUTO_ARENA struct arena arena = {0};
	size_t size;
	const uint8_t *file = (uint8_t *)read_file_at(&arena, AT_FDCWD, path, &size);
	const Elf64_Ehdr *header = (const void *)file;

	assert_non_null(file);
	for (size_t index = 0; index < header->e_shnum; index++) {
		const Elf64_Shdr *section = (const Elf64_Shdr *)(file + header->e_shoff) + index;

		for (size_t at = 0; section->sh_flags & SHF_EXECINSTR && at < section->sh_size;)
			at += compare((struct code){.bytes = file + section->sh_offset + at,
						    .size = section->sh_size - at},
				      must_decode)
				      ?: 1;
	}
}

TEST(every_instruction_of_real_programs_decodes_as_the_judge_says)
{
	glob_t found;

	agreed = faults = 0;
	assert_int_equal(
		glob("/usr/{bin/python3,lib/x86_64-linux-gnu/"
		     "{ld-linux-x86-64.so.2,lib{c,m,stdc++}.so.6,libmvec.so.1,libzstd.so.1}}",
		     GLOB_BRACE, NULL, &found),
		0);
	assert_int_equal(found.gl_pathc, 7);
	for (size_t index = 0; index < found.gl_pathc; index++)
		compare_file(found.gl_pathv[index], true);
	globfree(&found);
	/* It has tables among its code, which decode as anything. */
	compare_file("/usr/lib/x86_64-linux-gnu/libcrypto.so.3", false);
	assert_int_equal(faults, 0);
	assert_true(agreed > 2000000);
}

static void compare_opcodes(const uint8_t *start, size_t size, bool is_32_bit)
{
	/* With reg added: %rbx, %rsp or %ah, 1(%rbx), (%rbx,%rsi), 1(%rsp) and a distance. */
	static const uint8_t operands[][3] = {
		{0xc3}, {0xc4}, {0x43, 1}, {0x04, 0x33}, {0x44, 0x24, 1}, {0x05, 0x80}, {0xc0}};
	uint8_t bytes[24] = {0};

	memcpy(bytes, start, size);
	for (unsigned each = 0; each < COUNT_OF(operands) * 8 * 256; each++) {
		bytes[size] = each;
		memcpy(bytes + size + 1, operands[each >> 11], sizeof(*operands));
		bytes[size + 1] |= each >> 5 & 0x38;
		compare((struct code){.bytes = bytes,
				      .size = sizeof(bytes),
				      .is_32_bit = is_32_bit},
			false);
	}
}

TEST(no_legacy_opcode_decodes_otherwise_than_the_judge_says)
{
	static const char *const prefixes[] = {"",	   "\x66", "\xf3", "\xf2",
					       "\x66\xf3", "\x67", "\x3e", "\xf0"};
	static const char *const rexes[] = {"", "\x40", "\x48", "\x47"};
	static const char *const maps[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
	char start[8];

	agreed = faults = 0;
	for (size_t each = 0; each < COUNT_OF(prefixes) * 16; each++) {
		int size = sprintf(start, "%s%s%s", prefixes[each / 16], rexes[each / 4 % 4],
				   maps[each % 4]);

		compare_opcodes((uint8_t *)start, size, false);
		if (!*rexes[each / 4 % 4])
			compare_opcodes((uint8_t *)start, size, true);
	}
	assert_int_equal(faults, 0);
	assert_true(agreed > 500000);
}

TEST(no_vector_opcode_decodes_otherwise_than_the_judge_says)
{
	agreed = faults = 0;
	for (unsigned map = 1; map <= 10; map++) {
		/* W, the length and the prefix. vvvv is unused, which also names the first
		 * register. */
		for (unsigned each = 0; each < 16; each++) {
			uint8_t last = (each & 8) << 4 | 0x78 | (each & 7);

			compare_opcodes((uint8_t[]){map < 8 ? 0xc4 : 0x8f, 0xe0 | map, last}, 3,
					false);
			/* The longest and the shortest vector, each with a broadcast too. */
			for (unsigned broadcast = 0; map <= 6 && broadcast <= 0x10;
			     broadcast += 0x10)
				compare_opcodes((uint8_t[]){0x62, 0xf0 | map, last | 4,
							    (each & 4) << 4 | broadcast | 9},
						4, false);
		}
	}
	assert_int_equal(faults, 0);
	assert_true(agreed > 100000);
}

TEST(an_instruction_that_is_cut_short_does_not_decode)
{
	/* movq $1, 0x100(%rax,%rbx,8) */
	static const uint8_t bytes[] = {0x48, 0xc7, 0x84, 0xd8, 0, 1, 0, 0, 1, 0, 0, 0};
	struct instruction got;

	for (size_t size = 0; size <= sizeof(bytes); size++)
		assert_int_equal(
			decode_instruction((struct code){.bytes = bytes, .size = size}, 0, &got),
			size == sizeof(bytes));
}

RUN_TESTS(cmocka_unit_test(every_instruction_of_real_programs_decodes_as_the_judge_says),
	  cmocka_unit_test(no_legacy_opcode_decodes_otherwise_than_the_judge_says),
	  cmocka_unit_test(no_vector_opcode_decodes_otherwise_than_the_judge_says),
	  cmocka_unit_test(an_instruction_that_is_cut_short_does_not_decode))
