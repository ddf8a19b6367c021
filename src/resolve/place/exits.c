/*
 * A call can end in other code than the function's own: in a part that the compiler moved out, or
 * in a function that it jumps to. Where the file says what that code is, its returns are probed
 * too. A jump through a pointer or the GOT is open: only the hit knows where it goes. Such a call
 * is awaited where its caller resumes. If not all callers can be found, the functions behind the
 * GOT are followed as well. What is left counts at its jump, without a result.
 */
#include "resolve/place/exits.h"

#include <inttypes.h>

#include "base/text.h"
#include "elf/symtab.h"
#include "lang/languages.h"
#include "process/mapped_files.h"
#include "resolve/place/bindings.h"
#include "resolve/place/callers.h"
#include "resolve/place/jump_tests.h"

#define PART_COUNT_MAX 48
#define BINDING_COUNT_MAX 8
/* Every call of a function behind the GOT runs a program for each site that follows it. */
#define FOLLOWER_COUNT_MAX 8
/* Each caller takes two probes, and a glob has this many for each of its functions. */
#define CALLER_COUNT_MAX 4096
#define CALLER_COUNT_UNDER_GLOB 32

struct part {
	const struct disassembly *code;
	bool is_own;		/* the function itself, or a cold part of it */
	bool is_entered_inside; /* so what its start does not lead to can be code too */
	uint64_t arrival;	/* the probe that tells a fresh call of it from a jump; or 0 */
};

struct open_jump {
	const struct disassembly *code;
	struct instruction instruction;
	const struct got_entry *slot;
	const struct expr *stays;
	bool is_settled; /* it is expected to stay in probed code */
};

struct code_walk {
	struct resolver *resolver;
	struct arena *arena;
	struct site *site;
	struct part parts[PART_COUNT_MAX];
	size_t part_count, walked_count;
	VEC(struct open_jump) open_jumps;
	const char *doubt; /* why a call could end where no probe is */
};

static struct part *part_at(struct code_walk *walk, const struct binary *binary, uint64_t address)
{
	for (struct part *part = walk->parts; part < walk->parts + walk->part_count; part++)
		if (part->code->binary == binary && extent_holds(part->code->extent, address))
			return part;
	return NULL;
}

/* Where control goes is code, even if nothing in the file gives its bounds. */
static const struct disassembly *code_at(struct binary *binary, uint64_t address)
{
	const struct disassembly *code =
		binary_disassemble(binary, address) ?: binary_disassemble_entry(binary, address);

	return extent_holds(code->extent, address) ? code : NULL;
}

static struct part *add_part(struct code_walk *walk, struct binary *binary, uint64_t address,
			     bool is_own)
{
	struct part *part = part_at(walk, binary, address);
	const struct disassembly *code = part ? NULL : code_at(binary, address);

	if (!part && (!code || walk->part_count == PART_COUNT_MAX))
		return NULL;
	if (!part) {
		part = &walk->parts[walk->part_count++];
		*part = (struct part){.code = code, .is_own = is_own};
	}
	part->is_entered_inside |= address != part->code->extent.start;
	return part;
}

static void add_waypoint(struct code_walk *walk, struct waypoint waypoint)
{
	const char *obstacle = uprobe_obstacle(binary_code(waypoint.binary, waypoint.address));

	if (obstacle)
		walk->doubt = arena_printf(walk->arena, "passes 0x%" PRIx64 " in %s, and %s",
					   waypoint.address, file_name_of(waypoint.binary->path),
					   obstacle);
	else
		vec_push(walk->arena, &walk->site->placement.waypoints, waypoint);
}

static uint64_t first_probe_of(struct binary *binary, uint64_t function)
{
	const struct language_runtime *runtime = runtime_at(binary, function);

	return function +
	       (runtime ? runtime->repeated_prologue_size(binary_code(binary, function)) : 0);
}

/* Adds a function that is jumped to, and that others can call too. */
static struct part *add_callee(struct code_walk *walk, struct binary *binary, uint64_t address)
{
	struct part *part = part_at(walk, binary, address);
	uint64_t arrival;

	if (part || !(part = add_part(walk, binary, address, false)))
		return part;
	arrival = first_probe_of(binary, part->code->extent.start);
	if (uprobe_obstacle(binary_code(binary, arrival)))
		return part;
	part->arrival = arrival;
	add_waypoint(walk, (struct waypoint){
				   .kind = WAYPOINT_ARRIVAL, .binary = binary, .address = arrival});
	return part;
}

static bool is_cold(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol = function_symbol_at(binary_symbols(binary), address);

	return symbol && symbol_is_cold(symbol->name);
}

/* A jump needs a probe if it makes a call pass the entry or an arrival. */
static bool passes_probe(const struct code_walk *walk, const struct part *from,
			 const struct part *to, uint64_t target)
{
	uint64_t probe = to == walk->parts
				 ? walk->site->target.address + walk->site->placement.moved.bytes
				 : to->arrival;

	return walk->site->placement.in_goroutine && from == to ? target == probe : target <= probe;
}

static void add_open_jump(struct code_walk *walk, const struct part *from,
			  const struct instruction *jump, const struct got_entry *slot)
{
	struct open_jump open = {.code = from->code, .instruction = *jump, .slot = slot};

	for (const struct part *part = walk->parts;
	     jump->is_indirect && !slot && part < walk->parts + walk->part_count; part++) {
		const struct expr *inside;

		if (part != from && (!part->is_own || !from->is_own))
			continue;
		inside = leads_into(walk->arena, jump_destination(walk->arena, jump),
				    part->code->extent);
		open.stays =
			open.stays ? expr_alu(walk->arena, ALU_EITHER, open.stays, inside) : inside;
	}
	open.is_settled = open.stays && is_table_jump(from->code, jump);
	vec_push(walk->arena, &walk->open_jumps, open);
}

/* A retpoline calls into itself, and then returns to an address of its own choosing. */
static bool is_call_of_itself(const struct disassembly *code, const struct transfer *transfer)
{
	return transfer->is_call && transfer->target != code->extent.start &&
	       extent_holds(code->extent, transfer->target);
}

static bool is_thunk(const struct disassembly *code)
{
	return code && code->transfers.count && is_call_of_itself(code, code->transfers.items);
}

static void note_direct_jump(struct code_walk *walk, const struct part *from,
			     const struct instruction *jump, uint64_t target)
{
	struct binary *binary = from->code->binary;
	struct part *to = part_at(walk, binary, target);

	if (!to && !is_thunk(code_at(binary, target)))
		to = is_cold(binary, target) || binary_has_frame(binary, target)
			     ? add_part(walk, binary, target, from->is_own)
			     : add_callee(walk, binary, target);
	if (!to && binary_has_frame(binary, jump->address))
		walk->doubt = "jumps to code that cannot be followed";
	else if (!to)
		add_open_jump(walk, from, jump, NULL);
	else if (passes_probe(walk, from, to, target))
		add_waypoint(walk, (struct waypoint){.kind = from->is_own && to == walk->parts
								     ? WAYPOINT_LOOP
								     : WAYPOINT_JUMP,
						     .binary = binary,
						     .address = jump->address,
						     .is_taken = jump_is_taken(walk->arena, jump)});
}

static void note_jump(struct code_walk *walk, const struct part *from,
		      const struct transfer *transfer)
{
	struct binary *binary = from->code->binary;
	bool is_inside = extent_holds(from->code->extent, transfer->target);
	struct instruction jump;
	const struct got_entry *slot;

	if (is_inside && !passes_probe(walk, from, from, transfer->target))
		return;
	jump = instruction_of(from->code, transfer);
	slot = is_inside ? NULL : binary_got_entry_of(binary, &jump);
	/* A function that only jumps on through the GOT looks like an entry of the PLT. */
	if (slot && !jump.is_indirect && part_at(walk, binary, jump.target))
		slot = NULL;
	if (slot && slot->kind == GOT_OWN)
		note_direct_jump(walk, from, &jump, slot->target);
	else if (!slot && !jump.is_indirect)
		note_direct_jump(walk, from, &jump, jump.target);
	/* Go jumps by a computed address only within a function, as does any that has a frame. */
	else if (slot || !(walk->site->placement.in_goroutine || jump.is_untracked ||
			   binary_has_frame(binary, jump.address)))
		add_open_jump(walk, from, &jump, slot);
}

static bool can_fork(const struct disassembly *code)
{
	bool calls = false;

	vec_each(transfer, &code->transfers)
		calls |= transfer->is_call;
	return (calls || code->enters_kernel) && !code->switches_stacks;
}

/*
 * Assembly can fall through into the next function. No jump leaves a token, so that has no arrival.
 */
static void follow_end(struct code_walk *walk, const struct part *part)
{
	struct binary *binary = part->code->binary;
	uint64_t at = part->code->extent.end;
	struct instruction each;

	while (!binary_disassemble(binary, at) &&
	       decode_instruction(binary_code(binary, at), at, &each) && each.is_padding)
		at += each.length;
	if (!add_part(walk, binary, at, false))
		walk->doubt = "runs on into code that cannot be followed";
}

static void walk_part(struct code_walk *walk, const struct part *part)
{
	const struct disassembly *code = part->code;
	bool can_end_fork = part->is_own && !walk->site->placement.in_goroutine && can_fork(code);
	struct extent cold;

	if (code->has_holes)
		walk->doubt = "has code that cannot be decoded";
	if (code->has_hidden_flow && binary_cold_part(code->binary, code->extent.start, &cold))
		add_part(walk, code->binary, cold.start, part->is_own);
	vec_each(transfer, &code->transfers) {
		if (is_call_of_itself(code, transfer))
			walk->doubt = "jumps through a retpoline";
		if (transfer->is_call ||
		    !(transfer->is_reached || code->has_hidden_flow || part->is_entered_inside ||
		      binary_has_frame(code->binary, code->extent.start)))
			continue;
		if (transfer->is_return)
			add_waypoint(walk, (struct waypoint){.kind = WAYPOINT_RETURN,
							     .binary = code->binary,
							     .address = transfer->address,
							     .can_end_fork = can_end_fork});
		else
			note_jump(walk, part, transfer);
	}
	if (code->runs_off_end && !binary_has_frame(code->binary, code->extent.end - 1))
		follow_end(walk, part);
}

static void walk_new_parts(struct code_walk *walk)
{
	while (walk->walked_count < walk->part_count)
		walk_part(walk, &walk->parts[walk->walked_count++]);
}

static const struct expr *is_bound_to(struct code_walk *walk, const struct open_jump *jump,
				      const struct expr *entry, const struct binding *binding)
{
	return binding->binary == jump->code->binary
		       ? leads_into(walk->arena, entry,
				    (struct extent){.start = binding->address,
						    .end = binding->address + 1})
		       : leads_to_file(walk->arena, entry, binding->binary, binding->address);
}

static bool may_follow(struct code_walk *walk, const struct binding *binding)
{
	const uint64_t key[] = {(uintptr_t)binding->binary, binding->address};
	size_t **count =
		(size_t **)table_slot(walk->arena, &walk->resolver->followers, key, sizeof(key));

	*count = *count ?: NEW(walk->arena, size_t, 0);
	return part_at(walk, binding->binary, binding->address) || ++**count <= FOLLOWER_COUNT_MAX;
}

/* Until its first call, an entry that is bound lazily leads back into the PLT. */
static void follow_bindings(struct code_walk *walk, struct open_jump *jump)
{
	struct binary *binary = jump->code->binary;
	const binding_vec *bindings = find_bindings(walk->resolver, binary, jump->slot);
	const struct expr *entry =
		expr_load(walk->arena, expr_address(walk->arena, jump->slot->address, NULL),
			  WORD_SIZE, SPACE_USER);
	uint64_t unbound = binary_pointer_at(binary, jump->slot->address);
	const struct expr *stays = leads_into(
		walk->arena, entry, (struct extent){.start = unbound, .end = unbound + 1});

	if (!bindings->count || bindings->count > BINDING_COUNT_MAX ||
	    !may_follow(walk, bindings->items))
		return;
	walk->site->placement.slowed = walk->site->placement.slowed ?: jump->slot->name;
	vec_each(binding, bindings) {
		const struct expr *test = is_bound_to(walk, jump, entry, binding);

		if (!test || !add_callee(walk, binding->binary, binding->address))
			return;
		stays = expr_alu(walk->arena, ALU_EITHER, stays, test);
	}
	jump->stays = stays;
	jump->is_settled = true;
}

static const struct open_jump *first_unsettled(const struct code_walk *walk)
{
	vec_each(jump, &walk->open_jumps)
		if (!jump->is_settled)
			return jump;
	return NULL;
}

static bool are_all_known(struct code_walk *walk, const struct callers *callers)
{
	struct files *files = &walk->resolver->files;

	return !callers->is_pointed_at && !callers->are_too_many && !callers->has_unprobeable &&
	       (!callers->is_exported ||
		(!files->has_children &&
		 holds_file(files_mapped(files), walk->site->target.binary)));
}

static const char *unseen_calls(const struct callers *callers)
{
	if (callers->are_too_many)
		return "has too many callers to probe, so such a call";
	if (callers->is_pointed_at)
		return "is itself called through a pointer, and such a call";
	if (callers->has_unprobeable)
		return "has a caller that cannot be probed, and such a call";
	return callers->is_exported
		       ? "can be called by code that is not loaded yet, and such a call"
		       : NULL;
}

/* glibc's calloc ends so. No other file can replace what a file's own IFUNC picks. */
static bool returns_argument(const struct open_jump *jump)
{
	static const char *const functions[] = {"memset", "memcpy", "memmove", NULL};

	if (jump->slot && jump->slot->kind == GOT_IFUNC)
		vec_each(symbol, binary_exports(jump->code->binary))
			if (symbol->kind == SYMBOL_IFUNC && symbol->address == jump->slot->target &&
			    is_symbol_among(symbol->name, functions))
				return true;
	return false;
}

static void say_what_is_uncovered(struct code_walk *walk, const struct callers *callers)
{
	const struct open_jump *jump = first_unsettled(walk);
	const char *unseen = unseen_calls(callers);
	bool *covers_results = &walk->site->placement.covers_results;

	*covers_results = !walk->doubt;
	vec_each(each, &walk->open_jumps)
		*covers_results &= each->is_settled || returns_argument(each);
	if (unseen && walk->doubt)
		walk->site->placement.uncovered = arena_printf(
			walk->arena, "%s; it %s may give no event", walk->doubt, unseen);
	else if (unseen && jump)
		walk->site->placement.uncovered = arena_printf(
			walk->arena, "can end by jumping %s; it %s may count without its %slatency",
			jump->slot			? "into another file"
			: jump->instruction.is_indirect ? "through a pointer"
							: "to code that cannot be followed",
			unseen, *covers_results ? "" : "result or ");
}

static void await_in_callers(struct code_walk *walk, bool is_glob)
{
	struct callers callers = find_callers(walk->resolver, walk->site,
					      is_glob ? CALLER_COUNT_UNDER_GLOB : CALLER_COUNT_MAX);

	for (size_t index = 0; !are_all_known(walk, &callers) && index < walk->open_jumps.count;
	     index++) {
		if (walk->open_jumps.items[index].slot)
			follow_bindings(walk, &walk->open_jumps.items[index]);
		walk_new_parts(walk);
	}
	if (callers.is_pointed_at && first_unsettled(walk))
		add_pointer_callers(walk->resolver, walk->site, &callers);
	vec_each(waypoint, &callers.waypoints)
		vec_push(walk->arena, &walk->site->placement.waypoints, *waypoint);
	say_what_is_uncovered(walk, &callers);
}

/* Beyond its cold part, as with -fbasic-block-sections, a table can lead to parts not yet met. */
static bool may_have_unknown_parts(const struct code_walk *walk)
{
	bool has_hidden_flow = false;
	size_t own = 0;

	for (const struct part *part = walk->parts; part < walk->parts + walk->part_count; part++) {
		own += part->is_own;
		has_hidden_flow |= part->is_own && part->code->has_hidden_flow;
	}
	return has_hidden_flow && own > 2;
}

/* swapcontext is resumed by other code than its own. */
static bool hands_over_its_return(const struct disassembly *code)
{
	return code->switches_stacks && reads_return_address(code);
}

void find_waypoints(struct site_search *search, struct site *site)
{
	struct code_walk walk = {.resolver = search->resolver,
				 .arena = search->resolver->arena,
				 .site = site,
				 .parts = {{.code = binary_disassemble_entry(site->target.binary,
									     site->target.address),
					    .is_own = true}},
				 .part_count = 1};

	site->placement.return_method = RETURN_BY_WAYPOINTS;
	walk_new_parts(&walk);
	if (may_have_unknown_parts(&walk))
		walk.doubt = "is scattered over many sections";
	if (hands_over_its_return(walk.parts->code))
		walk.doubt = "switches stacks";
	if (site->placement.in_goroutine)
		say_what_is_uncovered(&walk, &(struct callers){.has_unprobeable = true});
	else if (walk.doubt || first_unsettled(&walk))
		await_in_callers(&walk, search->place->is_glob);
	vec_each(jump, &walk.open_jumps)
		add_waypoint(&walk, (struct waypoint){.kind = WAYPOINT_OPEN_JUMP,
						      .binary = jump->code->binary,
						      .address = jump->instruction.address,
						      .is_taken = jump_is_taken(walk.arena,
										&jump->instruction),
						      .stays = jump->stays,
						      .is_through_got = jump->slot,
						      .returns_argument = returns_argument(jump)});
	vec_each(waypoint, &site->placement.waypoints)
		binary_offset_of(waypoint->binary, waypoint->address, &waypoint->file_offset);
}
