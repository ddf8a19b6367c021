#include "resolve/place/callers.h"

#include <sys/param.h>

#include "base/text.h"
#include "elf/disassembly.h"
#include "elf/got.h"
#include "elf/references.h"
#include "elf/symtab.h"
#include "process/mapped_files.h"

/* The most calls through pointers to probe. Each is slowed down, whatever it calls. */
#define POINTER_CALLERS_MAX 32
#define SEARCHED_CODE_MAX (256 << 10)
#define TAIL_CALLERS_MAX 1024

const char *const return_twice[] = {"setjmp", "sigsetjmp", "getcontext", NULL};

/* Code whose callers are the function's too. */
struct lead {
	struct binary *binary;
	struct extent extent;
	bool is_plt;
};

struct search {
	struct resolver *resolver;
	struct arena *scratch;
	const binary_vec *files;
	size_t most;
	VEC(struct lead) leads;
	struct table seen;
	struct callers *found;
};

static bool is_new(struct search *search, const struct binary *binary, uint64_t address,
		   bool is_call)
{
	const uint64_t key[] = {(uintptr_t)binary, address, is_call};
	void **seen = table_slot(search->scratch, &search->seen, key, sizeof(key));

	return !*seen && (*seen = search);
}

static void add_lead(struct search *search, struct lead lead)
{
	search->found->are_too_many |= search->leads.count == TAIL_CALLERS_MAX;
	if (is_new(search, lead.binary, lead.extent.start, false))
		vec_push(search->scratch, &search->leads, lead);
}

/* The kernel refuses a second probe on a USDT site, unless it names the same semaphore. */
static bool can_take_probe(struct binary *binary, uint64_t address)
{
	struct code code = binary_code(binary, address);
	struct instruction instruction;

	if (!decode_instruction(code, address, &instruction) || instruction.steps_badly)
		return false;
	if (instruction.is_padding)
		vec_each(note, &binary_usdt(binary)->all)
			if (note->semaphore && note->address == address)
				return false;
	return !uprobe_obstacle(code);
}

static bool add_waypoint(struct search *search, enum waypoint_kind kind, struct binary *binary,
			 uint64_t address, uint64_t resume)
{
	vec_push(search->resolver->arena, &search->found->waypoints,
		 {.kind = kind, .binary = binary, .address = address, .resume = resume});
	return can_take_probe(binary, address);
}

/* The transfer that a reference is part of, if it is not just bytes that look like one. */
static const struct transfer *confirm(struct binary *binary, const struct reference *reference,
				      const struct disassembly **code)
{
	const struct transfer *transfer;

	*code = reference->is_transfer ? binary_disassemble(binary, reference->source) : NULL;
	transfer = *code ? transfer_at(*code, reference->source) : NULL;
	if (!transfer)
		return NULL;
	return (transfer->is_indirect ? instruction_of(*code, transfer).mentions
				      : transfer->target) == reference->target
		       ? transfer
		       : NULL;
}

static bool calls_setjmp(const struct disassembly *code, const struct transfer *transfer)
{
	struct instruction call = instruction_of(code, transfer);
	const struct got_entry *slot = binary_got_entry_of(code->binary, &call);
	const struct symbol *symbol = symbol_at(binary_symbols(code->binary), transfer->target);

	if (slot)
		return slot->name && is_symbol_among(slot->name, return_twice);
	return symbol && symbol->address == transfer->target &&
	       is_symbol_among(symbol->name, return_twice);
}

/*
 * A handler that catches what the call threw often jumps to where the call would have returned.
 * After a longjmp, a table of jumps can lead there too, so its arrival is probed as well.
 */
static bool add_bypasses(struct search *search, const struct disassembly *code, uint64_t resume)
{
	reference_vec far = binary_references_to(
		code->binary, (struct extent){.start = resume, .end = resume + 1});
	bool are_probed = true;

	vec_each(each, &code->transfers) {
		if (!each->is_call && each->target == resume)
			are_probed &= add_waypoint(search, WAYPOINT_BYPASS, code->binary,
						   each->address, resume);
		else if (each->is_call && code->has_hidden_flow && calls_setjmp(code, each))
			are_probed &= add_waypoint(search, WAYPOINT_BYPASS, code->binary,
						   each->address + each->length, resume);
	}
	vec_each(reference, &far) {
		const struct disassembly *other;
		const struct transfer *jump = confirm(code->binary, reference, &other);

		if (jump && other != code && !jump->is_call)
			are_probed &= add_waypoint(search, WAYPOINT_BYPASS, code->binary,
						   jump->address, resume);
	}
	return are_probed;
}

static void add_call(struct search *search, const struct disassembly *code,
		     const struct transfer *call)
{
	struct callers *found = search->found;
	uint64_t resume = call->address + call->length;
	size_t earlier = found->waypoints.count;

	/* A call that is its function's last instruction never returns. */
	if (resume == code->extent.end || !is_new(search, code->binary, call->address, true))
		return;
	if (add_waypoint(search, WAYPOINT_CALL, code->binary, call->address, resume) &&
	    add_waypoint(search, WAYPOINT_RESUME, code->binary, resume, resume) &&
	    add_bypasses(search, code, resume)) {
		found->are_too_many |= ++found->count > search->most;
		return;
	}
	found->waypoints.count = earlier;
	found->has_unprobeable = true;
}

static void add_transfer(struct search *search, const struct disassembly *code,
			 const struct transfer *transfer)
{
	if (transfer->is_call)
		add_call(search, code, transfer);
	else
		add_lead(search, (struct lead){.binary = code->binary, .extent = code->extent});
}

static bool is_in_plt(const struct binary *binary, uint64_t address)
{
	GElf_Shdr header;

	return binary_section_at(binary, address, &header) &&
	       strstr(binary_section_name(binary, &header), "plt");
}

static void follow_references(struct search *search, struct binary *binary, struct extent targets)
{
	reference_vec references = binary_references_to(binary, targets);

	vec_each(reference, &references) {
		const struct disassembly *code;
		const struct transfer *transfer;
		uint64_t source = reference->source;

		if (search->found->are_too_many)
			return;
		if (extent_holds(targets, source) && reference->target != targets.start)
			continue;
		if (!reference->is_transfer)
			search->found->is_pointed_at |= reference->target == targets.start;
		else if (!binary_code(binary, reference->target).size && is_in_plt(binary, source))
			add_lead(search,
				 (struct lead){.binary = binary,
					       .extent = {.start = source - PLT_JUMP_OFFSET_MAX,
							  .end = source + 1},
					       .is_plt = true});
		else if ((transfer = confirm(binary, reference, &code)))
			add_transfer(search, code, transfer);
		else
			search->found->has_unprobeable |=
				!code && reference->target == targets.start;
	}
}

/* Follows the neighbours that reach the lead by a short jump, or by falling through. */
static void follow_neighbours(struct search *search, struct lead lead)
{
	uint64_t at = lead.extent.start - MIN(lead.extent.start, SHORT_JUMP_REACH);

	while (at < lead.extent.end + SHORT_JUMP_REACH) {
		const struct disassembly *code = binary_disassemble(lead.binary, at++);

		if (!code)
			continue;
		at = MAX(at, code->extent.end);
		if (code->runs_off_end && lead.extent.start - code->extent.end < FUNCTION_ALIGNMENT)
			add_lead(search,
				 (struct lead){.binary = lead.binary, .extent = code->extent});
		vec_each(jump, &code->transfers)
			if (!jump->is_call && extent_holds(lead.extent, jump->target))
				add_transfer(search, code, jump);
	}
}

static void follow_got(struct search *search, struct binary *binary, const struct got_entry *slot)
{
	follow_references(search, binary,
			  (struct extent){.start = slot->address, .end = slot->address + 1});
}

static void follow_name(struct search *search, const char *name)
{
	search->found->is_exported = true;
	vec_each(file, search->files) {
		if (!(*file)->elf)
			continue;
		search->found->is_pointed_at |= binary_points_at(*file, name);
		vec_each(slot, binary_got(*file))
			if (slot->name && *slot->name == *name && same(slot->name, name))
				follow_got(search, *file, slot);
	}
}

static void follow_lead(struct search *search, struct lead lead)
{
	const symbol_vec *symbols = binary_symbols(lead.binary);
	uint64_t start = lead.extent.start;

	follow_references(search, lead.binary, lead.extent);
	if (lead.is_plt)
		return;
	follow_neighbours(search, lead);
	vec_each(slot, binary_got(lead.binary))
		if (slot->kind == GOT_OWN && slot->target == start)
			follow_got(search, lead.binary, slot);
	for (const struct symbol *alias = symbol_at(symbols, start);
	     alias && alias < vec_end(symbols) && alias->address == start; alias++)
		if (alias->is_exported)
			follow_name(search, alias->name);
}

struct callers find_callers(struct resolver *resolver, const struct site *site, size_t most)
{
	AUTO_ARENA struct arena scratch = {0};
	struct callers found = {0};
	struct search search = {.resolver = resolver,
				.scratch = &scratch,
				.files = files_beside(&resolver->files, site->target.binary),
				.most = most,
				.found = &found};

	add_lead(&search, (struct lead){.binary = site->target.binary,
					.extent = {.start = site->target.address,
						   .end = site->target.address + 1}});
	for (size_t index = 0; index < search.leads.count && !found.are_too_many; index++)
		follow_lead(&search, search.leads.items[index]);
	if (found.are_too_many)
		found.waypoints.count = 0;
	return found;
}

static void add_calls_through_pointers(struct search *search, struct binary *binary, uint64_t start)
{
	uint64_t size = binary_code(binary, start).size;

	search->found->are_too_many |= size > SEARCHED_CODE_MAX;
	for (uint64_t at = start; at < start + size && !search->found->are_too_many;) {
		const struct disassembly *code = binary_disassemble(binary, at++);

		if (!code)
			continue;
		at = MAX(at, code->extent.end);
		vec_each(call, &code->transfers)
			if (call->is_call && call->is_indirect &&
			    !binary_got_entry_at(binary, instruction_of(code, call).mentions))
				add_call(search, code, call);
	}
}

void add_pointer_callers(struct resolver *resolver, const struct site *site,
			 struct callers *callers)
{
	AUTO_ARENA struct arena scratch = {0};
	struct callers found = {0};
	struct search search = {.resolver = resolver,
				.scratch = &scratch,
				.most = POINTER_CALLERS_MAX,
				.found = &found};

	vec_each(segment, &site->target.binary->segments)
		add_calls_through_pointers(&search, site->target.binary, segment->p_vaddr);
	vec_each(waypoint, &found.waypoints)
		if (!found.are_too_many)
			vec_push(resolver->arena, &callers->waypoints, *waypoint);
}
