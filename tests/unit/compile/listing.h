/* A routine's instructions as text, one a line. `vN` is a vreg, and `[N]` an offset in a record. */
#pragma once

#include "tests/unit/sessions.h"

#include <inttypes.h>

#define NAMED(prefix, name) [prefix##name] = #name

static const char *const opcode_names[] = {NAMED(OP_, CONSTANT),   NAMED(OP_, CONTEXT),
					   NAMED(OP_, BUILTIN),	   NAMED(OP_, UNAVAILABLE),
					   NAMED(OP_, LOAD),	   NAMED(OP_, BITS),
					   NAMED(OP_, COMPUTE),	   NAMED(OP_, COMPUTE_CONSTANT),
					   NAMED(OP_, TEXT),	   NAMED(OP_, BOUNDED_TEXT),
					   NAMED(OP_, BYTES),	   NAMED(OP_, MATCH),
					   NAMED(OP_, RECALL),	   NAMED(OP_, SAVED_VALUE),
					   NAMED(OP_, SCOPE),	   NAMED(OP_, FILTER),
					   NAMED(OP_, STORE),	   NAMED(OP_, STORE_MEMORY),
					   NAMED(OP_, STORE_COMM), NAMED(OP_, STORE_INTERNED)};
static const char *const builtin_names[] = {NAMED(BUILTIN_, PID), NAMED(BUILTIN_, TID),
					    NAMED(BUILTIN_, TASK), NAMED(BUILTIN_, TIME),
					    NAMED(BUILTIN_, SITE)};
static const char *const alu_names[] = {NAMED(ALU_, ADD), NAMED(ALU_, SUBTRACT), NAMED(ALU_, EQUAL),
					NAMED(ALU_, GREATER_SIGNED)};
static const char *const action_names[] = {NAMED(ACTION_, EMIT), NAMED(ACTION_, AGGREGATE),
					   NAMED(ACTION_, MARK), NAMED(ACTION_, SAVE_ENTRY),
					   NAMED(ACTION_, WATCH_ENTRY)};

#define NAME_IN(names, value) (((value) < COUNT_OF(names) ? (names)[value] : NULL) ?: "unnamed")

static inline void put_operands(struct buffer *out, const struct insn *insn)
{
	if (insn->code == OP_CONTEXT)
		put_format(out, " %%%s", register_name(insn->operand));
	if (insn->code == OP_BUILTIN)
		put_format(out, " %s", NAME_IN(builtin_names, insn->builtin));
	if (IS_ONE_OF(insn->code, OP_COMPUTE, OP_COMPUTE_CONSTANT))
		put_format(out, " %s", NAME_IN(alu_names, insn->alu));
	if (IS_ONE_OF(insn->code, OP_CONSTANT, OP_COMPUTE_CONSTANT, OP_MATCH))
		put_format(out, " %" PRId64, (int64_t)insn->operand);
	if (IS_ONE_OF(insn->code, OP_LOAD, OP_STORE_MEMORY, OP_TEXT))
		put_format(out, " %u bytes at %s%+" PRId64, insn->size,
			   insn->space == SPACE_USER ? "user" : "any", (int64_t)insn->operand);
	if (insn->code == OP_BITS)
		put_format(out, " %c%u@%u", insn->is_signed ? 's' : 'u', insn->bits,
			   insn->first_bit);
	if (IS_ONE_OF(insn->code, OP_RECALL, OP_SAVED_VALUE))
		put_text(out, insn->saved == SAVED_AT_ENTRY ? " entry" : " mark");
	if (IS_ONE_OF(insn->code, OP_STORE, OP_STORE_MEMORY, OP_STORE_COMM, OP_STORE_INTERNED,
		      OP_SAVED_VALUE))
		put_format(out, " [%u]", insn->offset);
}

static inline const char *listing(const struct bprobe_session *session, size_t probe)
{
	AUTO_BUFFER struct buffer out = {0};
	const struct routine *routine;

	assert_true(probe < session->compiled.probes.count);
	routine = session->compiled.probes.items[probe].routine;
	vec_each(insn, &routine->insns) {
		put_format(&out, "%s v%u", NAME_IN(opcode_names, insn->code), insn->vreg);
		put_operands(&out, insn);
		put_char(&out, '\n');
	}
	put_text(&out, NAME_IN(action_names, routine->plan.action));
	return kept_text(&out);
}
