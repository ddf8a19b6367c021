/*
 * The only instruction near a return that the kernel emulates is a branch. A probe there would fire
 * for nothing whenever the branch goes elsewhere. So only the stack protector's branch will do,
 * whose other way ends the program.
 */
#include "resolve/place/epilogues.h"

#include <sys/param.h>

#include "base/text.h"
#include "elf/got.h"
#include "elf/jumps.h"
#include "elf/symtab.h"
#include "resolve/place/jump_tests.h"
#include "resolve/place/placement.h"
#include "resolve/place/usage.h"

#define LENGTH_MAX 64

/* What all probes at one address have in common. */
struct company {
	bool must_stay;
	register_set used; /* the registers that they read */
	const struct epilogue *epilogue;
	const struct expr *is_taken;
	bool is_judged;
};

struct moving {
	struct arena *arena, scratch;
	struct table companies;
};

static bool fails_stack_check(struct binary *binary, uint64_t address)
{
	const struct got_entry *slot;
	const struct symbol *symbol;
	struct instruction call;
	const char *name;

	if (!decode_instruction(binary_code(binary, address), address, &call) ||
	    call.flow != FLOW_CALL)
		return false;
	slot = binary_got_entry_of(binary, &call);
	symbol = slot ? NULL : function_symbol_at(binary_symbols(binary), call.target);
	name = slot ? slot->name : symbol ? symbol->name : NULL;
	return name && (same(name, "__stack_chk_fail") || same(name, "__stack_chk_fail_local"));
}

/* Takes in the instruction before the epilogue, unless that could keep the call from returning. */
static bool extend(struct epilogue *epilogue, const struct instruction *each)
{
	if (each->flow != FLOW_NEXT || each->stack_growth ||
	    !(each->is_harmless || each->stack_release))
		return false;
	epilogue->length.bytes += each->length;
	epilogue->length.stack += each->stack_release;
	epilogue->changed |= each->writes & ~REGISTER_BIT(REGISTER_SP);
	epilogue->changed |= each->changes_flags ? REGISTER_BIT(REGISTER_FLAGS) : 0;
	if (epilogue->result != REGISTER_NONE && each->writes & REGISTER_BIT(epilogue->result)) {
		epilogue->result = each->copied_size && !(each->reads & REGISTER_BIT(REGISTER_SP))
					   ? (enum reg)__builtin_ctzll(each->reads)
					   : REGISTER_NONE;
		epilogue->result_bits = MIN(epilogue->result_bits, 8 * each->copied_size);
	}
	return epilogue->length.bytes <= LENGTH_MAX;
}

/* Whether control gets past the branch, up to the return, only from the branch. */
static bool has_one_way_in(const struct disassembly *code, const struct instruction *branch,
			   uint64_t exit)
{
	struct extent after = {.start = branch->address + 1, .end = exit + 1};

	vec_each(transfer, &code->transfers)
		if (transfer->address != branch->address && extent_holds(after, transfer->target))
			return false;
	return !code->has_hidden_flow && !code->has_holes &&
	       !binary_may_jump_into(code->binary, code->extent, after);
}

/* The check branches either to its failure, or over it. */
static bool find_check(const struct disassembly *code, uint64_t exit, struct epilogue *epilogue,
		       struct instruction *branch)
{
	uint64_t start, failure;

	*branch = (struct instruction){.address = exit};
	do
		if (!step_back(code, branch))
			return false;
	while (extend(epilogue, branch));
	start = branch->address + branch->length;
	failure = branch->target;
	if (branch->flow == FLOW_CALL) {
		failure = branch->address;
		if (!step_back(code, branch) || branch->target != start)
			return false;
	}
	return branch->flow == FLOW_BRANCH && branch->is_emulated &&
	       branch->condition != NO_CONDITION && epilogue->length.bytes <= LENGTH_MAX &&
	       fails_stack_check(code->binary, failure) && has_one_way_in(code, branch, exit);
}

static bool keeps_all_used(const struct epilogue *epilogue, register_set used)
{
	if (epilogue->result != REGISTER_NONE)
		used &= ~REGISTER_BIT(REGISTER_RESULT);
	return !(used & epilogue->changed);
}

/* A probe on the way would otherwise fire after the return's. */
static bool passes_another(const struct moving *moving, const struct binary *binary, uint64_t from,
			   uint64_t exit)
{
	for (struct spot spot = {.binary = binary, .address = from}; spot.address < exit;
	     spot.address++)
		if (table_get(&moving->companies, &spot, sizeof(spot)))
			return true;
	return false;
}

static void judge(struct moving *moving, struct company *company, const struct waypoint *exit)
{
	const struct disassembly *code = binary_disassemble(exit->binary, exit->address);
	const struct transfer *transfer = code ? transfer_at(code, exit->address) : NULL;
	struct epilogue epilogue = {.result = REGISTER_RESULT, .result_bits = 64};
	struct instruction branch;

	company->is_judged = true;
	if (!transfer || instruction_of(code, transfer).is_emulated ||
	    !find_check(code, exit->address, &epilogue, &branch) ||
	    !keeps_all_used(&epilogue, company->used) ||
	    passes_another(moving, exit->binary, branch.address, exit->address))
		return;
	company->is_taken = jump_is_taken(moving->arena, &branch);
	if (branch.target != exit->address - epilogue.length.bytes)
		company->is_taken =
			expr_alu_constant(moving->arena, ALU_EQUAL, company->is_taken, 0);
	epilogue.length.bytes = exit->address - branch.address;
	company->epilogue = arena_copy(moving->arena, &epilogue, sizeof(epilogue));
}

static struct company *company_at(struct moving *moving, const struct binary *binary,
				  uint64_t address)
{
	struct company **company = (struct company **)table_slot(
		&moving->scratch, &moving->companies,
		&(struct spot){.binary = binary, .address = address}, sizeof(struct spot));

	return *company = *company ?: NEW_ARRAY(&moving->scratch, struct company, 1);
}

static void note_probes(struct moving *moving, const struct site *site)
{
	struct usage usage = has_waypoints(site) ? usage_of(site) : (struct usage){0};

	company_at(moving, site->target.binary, site->target.address + site->placement.moved.bytes)
		->must_stay = true;
	vec_each(waypoint, &site->placement.waypoints) {
		struct company *company = company_at(moving, waypoint->binary, waypoint->address);

		company->must_stay |= waypoint->kind != WAYPOINT_RETURN || usage.has_user_stack ||
				      site->placement.in_goroutine;
		for (unsigned reg = 0; reg < CONTEXT_WORD_COUNT; reg++)
			company->used |= usage.bits[reg] ? REGISTER_BIT(reg) : 0;
	}
}

static void move_exit(struct moving *moving, struct waypoint *exit)
{
	struct company *company = company_at(moving, exit->binary, exit->address);

	if (!company->must_stay && !company->is_judged)
		judge(moving, company, exit);
	if (!company->epilogue)
		return;
	exit->epilogue = company->epilogue;
	exit->is_taken = company->is_taken;
	exit->address -= exit->epilogue->length.bytes;
	exit->file_offset -= exit->epilogue->length.bytes;
}

static bool has_exits(const struct model *model)
{
	vec_each(site, &model->sites)
		if (has_waypoints(*site))
			return true;
	return false;
}

void move_exits(struct resolver *resolver, struct model *model)
{
	struct moving moving = {.arena = resolver->arena};

	/* In a pinned set, a later filter or spec can need what a move gives up. */
	if (resolver->is_exact || resolver->mode.replaces_plans || !has_exits(model))
		return;
	vec_each(site, &model->sites)
		if (is_user_site(*site))
			note_probes(&moving, *site);
	vec_each(site, &model->sites)
		vec_each(waypoint, &(*site)->placement.waypoints)
			move_exit(&moving, waypoint);
	arena_release(&moving.scratch);
}
