/*
 * Appends a user stack, unwound by the loader's rows. Where those do not suffice, it appends a copy
 * for the reader instead. A pinned set has no reader then, so it follows frame pointers.
 */
#pragma once

#include "bpf/stack/copy.h"
#include "bpf/stack/mapping_cache.h"
#include "bpf/stack/python.h"
#include "bpf/stack/rules.h"

/* Makes the address's mapping the current one, and notes an interpreter in it. */
GLOBAL_FUNCTION int enter_mapping(struct unwinder *unwinder, __u64 address)
{
	const struct known_file *file = NULL;
	struct code_mapping *mapping;
	struct file_key key;

	if (!HAS_OP(OP_UNWIND) || !unwinder)
		return false;
	mapping = &unwinder->mapping;
#pragma nounroll
	for (__u32 index = 0; index < MAPPINGS_KEPT && index < unwinder->mapping_count; index++) {
		*mapping = unwinder->mappings[index];
		if (address >= mapping->start && address < mapping->end)
			return true;
	}
	mapping->start = mapping->end = 0;
	if (!find_mapping(&unwinder->cache, address))
		return false;
	*mapping = unwinder->cache.search.found.mapping;
	/* Linux 6.1 takes no key from a global function's argument. */
	key = unwinder->cache.search.found.key;
	if (mapping->has_file)
		file = bpf_map_lookup_elem(&bprobe_files, &key);
	mapping->file = file ? file->id : 0;
	unwinder->mappings[unwinder->mapping_count++ % MAPPINGS_KEPT] = *mapping;
	unwinder->hash = ((unwinder->hash ^ key.inode ^ mapping->file) * HASH_MULTIPLIER ^
			  mapping->base ^ key.nanoseconds) *
			 HASH_MULTIPLIER;
	if (file && file->is_python && !unwinder->python.base &&
	    mapping->base + file->python.loop - mapping->start < mapping->end - mapping->start) {
		unwinder->python.base = mapping->base + file->python.loop;
		unwinder->python.layout = file->python;
	}
	return true;
}

static __always_inline void add_frame(const struct run *run, __u64 frame)
{
	struct unwinder *unwinder = unwinder_of(run);

	*(__u64 *)record_at(run, unwinder->start + 8ull * ++unwinder->depth) = frame;
}

/* Adds the next word of the runs, unless it is the anchor of a run outside this part of the stack.
 */
static __always_inline bool merge_python(const struct run *run, __u64 low, __u64 high)
{
	struct python_walk *walk = &unwinder_of(run)->python;
	__u64 word = walk->runs[walk->merged % PYTHON_RUNS_LENGTH];

	if (walk->merged >= walk->length || (!(word & FRAME_IS_PYTHON) && word - low >= high - low))
		return false;
	walk->merged++;
	if (word & FRAME_IS_PYTHON)
		add_frame(run, word);
	return true;
}

static __always_inline bool load_word(struct unwinder *unwinder, __u64 address, __u64 *word)
{
	const __u64 *place = address % 8 ? NULL : in_window(unwinder, address);

	if (place)
		*word = *place;
	return place;
}

/* A union packed_rule for the next frame. */
static __always_inline __u64 find_rule(struct unwinder *unwinder)
{
	/* A call can be the last instruction of its function. */
	__u64 address = unwinder->address - !unwinder->is_interrupted;
	const struct code_mapping *mapping = &unwinder->mapping;
	union packed_rule found = {.word = NO_RULE};

	if (address - mapping->start >= mapping->end - mapping->start &&
	    !enter_mapping(unwinder, address) && unwinder->is_off_rules)
		return (union packed_rule){.rule.kind = STEP_TOO_INVOLVED}.word;
	if (mapping->end && !mapping->has_file)
		found.word = 0;
	if (mapping->end && (!mapping->has_file || mapping->is_memfd))
		unwinder->flags |= STACK_HAS_JIT;
	if (mapping->file)
		found.word = cached_rule(mapping->file, address - mapping->base);
	if (unwinder->top != TOP_UNKNOWN ||
	    (found.rule.kind == STEP_FRAMELESS && unwinder->is_interrupted))
		return (union packed_rule){.rule = RULE_AT_ENTRY}.word;
	if (found.rule.kind == STEP_FRAMELESS)
		found.word = 0;
	if (found.word == NO_RULE && OUTLIVES_LOADER) {
		unwinder->flags |= STACK_IS_GUESSED;
		found.word = 0;
	}
	if (found.word)
		return found.word;
	found.rule = rule_of_code(unwinder->address);
	if (found.word)
		return found.word;
	/* The dynamic loader's entry has no CFI, and nothing above it but the arguments. */
	if (!unwinder->frame_pointer &&
	    bpf_get_current_task_btf()->mm->start_stack - unwinder->stack_pointer <= 8)
		return (union packed_rule){.rule.kind = STEP_OUTERMOST}.word;
	unwinder->is_off_rules = true;
	return (union packed_rule){.rule = RULE_OF_FRAME_POINTER}.word;
}

/* 0 if it is not known. */
static __always_inline __u64 frame_address(struct unwinder *unwinder, struct step_rule rule)
{
	__u64 cfa = rule.base == REGISTER_SP		  ? unwinder->stack_pointer
		    : rule.base == REGISTER_FRAME_POINTER ? unwinder->frame_pointer
		    : unwinder->is_interrupted
			    ? unwinder->registers[at_most(rule.base, CONTEXT_WORD_COUNT - 1)]
			    : 0;

	if (!cfa)
		return 0;
	cfa += rule.offset;
	if (rule.kind == STEP_LOADED)
		return load_word(unwinder, cfa, &cfa) ? cfa + rule.addend : 0;
	if (rule.kind == STEP_PLT)
		return cfa + (unwinder->address % PLT_ENTRY_SIZE >= rule.addend ? 8 : 0);
	return rule.kind == STEP_PLAIN ? cfa : 0;
}

static __always_inline void begin_interrupted(struct unwinder *unwinder)
{
	unwinder->address = unwinder->registers[REGISTER_IP];
	unwinder->stack_pointer = unwinder->registers[REGISTER_SP];
	unwinder->frame_pointer = unwinder->registers[REGISTER_FRAME_POINTER];
	unwinder->is_interrupted = true;
	if (HAS_LINK_REGISTER)
		unwinder->has_rough_stack_pointer = false;
}

static __always_inline __u64 slot_address(struct step_rule rule, __u64 cfa, __s64 slot)
{
	/* A slot above 0 counts from the rule's base. There is no branch, for the verifier's sake.
	 */
	__s64 from_base = HAS_LINK_REGISTER ? -slot >> 63 : 0;

	if (HAS_LINK_REGISTER)
		barrier_var(from_base);
	return cfa + slot * 8 - (from_base & (rule.offset + SLOT_OF_BASE * 8ll));
}

static __always_inline bool find_return_address(struct unwinder *unwinder, struct step_rule rule,
						__u64 cfa)
{
	if (HAS_LINK_REGISTER && !rule.return_address) {
		unwinder->address = unwinder->registers[REGISTER_LINK];
		return unwinder->is_interrupted && cfa >= unwinder->stack_pointer;
	}
	return cfa > unwinder->stack_pointer &&
	       load_word(unwinder,
			 slot_address(rule, cfa, HAS_LINK_REGISTER ? rule.return_address : -1),
			 &unwinder->address);
}

static __always_inline bool step_to_caller(struct unwinder *unwinder, struct step_rule rule,
					   __u64 cfa)
{
	__u64 place = rule.frame_pointer == SAVED_AT_FRAME_POINTER
			      ? unwinder->frame_pointer
			      : slot_address(rule, cfa, rule.frame_pointer);

	if (rule.kind == STEP_SIGNAL) {
		if (!restore_from_signal(unwinder->registers, unwinder->cache.search.node,
					 unwinder->stack_pointer))
			return false;
		begin_interrupted(unwinder);
		return true;
	}
	if (!find_return_address(unwinder, rule, cfa) ||
	    (rule.frame_pointer && !load_word(unwinder, place, &unwinder->frame_pointer)))
		return false;
	unwinder->address = without_signature(unwinder->address);
	if (unwinder->address == unwinder->trampoline)
		unwinder->address =
			original_return_address(cfa - RETURN_ADDRESS_SIZE, unwinder->address);
	unwinder->stack_pointer = cfa;
	if (HAS_LINK_REGISTER)
		unwinder->has_rough_stack_pointer =
			unwinder->is_off_rules && rule.base == REGISTER_FRAME_POINTER;
	unwinder->is_interrupted = false;
	return unwinder->address && !(unwinder->address >> USER_ADDRESS_BITS);
}

/*
 * With a link register, a step by the frame pointer gives no exact stack pointer. The next rule has
 * it again, if it says where that function's frame record is. Returns whether the rule can be used.
 * It is global, so that its branches do not multiply those of its caller.
 */
GLOBAL_FUNCTION int regain_stack_pointer(struct unwinder *unwinder, __u64 packed)
{
	struct step_rule rule = (union packed_rule){.word = packed}.rule;

	if (!HAS_OP(OP_UNWIND) || !unwinder)
		return false;
	if (!unwinder->has_rough_stack_pointer || rule.kind == STEP_OUTERMOST ||
	    (rule.kind == STEP_PLAIN && rule.base == REGISTER_FRAME_POINTER))
		return true;
	if (rule.kind != STEP_PLAIN || rule.base != REGISTER_SP || !rule.frame_pointer ||
	    rule.return_address != rule.frame_pointer + 1)
		return false;
	unwinder->stack_pointer =
		unwinder->frame_pointer - slot_address(rule, rule.offset, rule.frame_pointer);
	return true;
}

/* Adds one frame. It pauses at the first frame of an interpreter, for its frames to be read. */
static long unwind_frame(__u32 done, const struct run *run)
{
	struct unwinder *unwinder = unwinder_of(run);
	union packed_rule found;
	__u64 cfa;

	(void)done;
	if (unwinder->depth >= unwinder->depth_max)
		return unwinder->has_ended = true;
	found.word = find_rule(unwinder);
	if (unwinder->python.base && !unwinder->python.is_read)
		return 1;
	if (HAS_LINK_REGISTER && !regain_stack_pointer(unwinder, found.word))
		found.rule = (struct step_rule){.kind = STEP_TOO_INVOLVED};
	cfa = frame_address(unwinder, found.rule);
	if (unwinder->python.length && cfa > unwinder->stack_pointer &&
	    merge_python(run, unwinder->stack_pointer, cfa))
		return 0;
	if (unwinder->top != TOP_AT_EXIT)
		add_frame(run,
			  unwinder->address | (__u64)unwinder->is_interrupted * FRAME_IS_EXACT);
	unwinder->top = TOP_UNKNOWN;
	/* Of a 32-bit program's stack, only the first frame is known. */
	if (!is_native_mode(unwinder->registers[REGISTER_OF_MODE]))
		return unwinder->has_ended = true;
	if (found.rule.kind == STEP_OUTERMOST)
		unwinder->flags |= STACK_IS_WHOLE;
	else if (step_to_caller(unwinder, found.rule, cfa))
		return 0;
	else
		unwinder->needs_reader = found.word == NO_RULE || !unwinder->is_off_rules;
	return unwinder->has_ended = true;
}

/* Python frames whose native frame was not reached come last. */
static long add_unmerged(__u32 done, const struct run *run)
{
	struct unwinder *unwinder = unwinder_of(run);

	(void)done;
	return unwinder->depth >= unwinder->depth_max || !merge_python(run, 0, ~0ull);
}

/* While the kernel single-steps an instruction under a uprobe, that runs in a slot elsewhere. */
static __always_inline void read_user_registers(struct unwinder *unwinder)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 *address = &unwinder->registers[REGISTER_IP];

	bpf_probe_read_kernel(unwinder->registers, sizeof(unwinder->registers),
			      (void *)bpf_task_pt_regs(task));
	if (!in_user_space() && task->utask->active_uprobe &&
	    *address - task->utask->xol_vaddr <= INSTRUCTION_SIZE_MAX)
		*address += task->utask->vaddr - task->utask->xol_vaddr;
}

/* False if that was all. */
static __noinline bool begin_unwinding(const struct run *run, insn_ref insn)
{
	struct unwinder *unwinder = unwinder_of(run);
	__u64 room = room_for(run, insn->size);
	bool has_stack;

	run->vm->state[vreg_of(insn, 0)] = STATE_OK;
	unwinder->trampoline = uretprobe_trampoline();
	read_user_registers(unwinder);
	begin_interrupted(unwinder);
	unwinder->top = insn->copy_head.top;
	unwinder->start = run->vm->used;
	unwinder->depth_max = at_most(room / 8 - 1, insn->frame_count);
	unwinder->flags = unwinder->hash = unwinder->window_size = unwinder->mapping.end = 0;
	unwinder->mapping.start = unwinder->depth = unwinder->mapping_count = 0;
	unwinder->is_off_rules = false;
	unwinder->has_ended = unwinder->needs_reader = false;
	unwinder->python.base = unwinder->python.length = unwinder->python.merged = 0;
	unwinder->python.is_read = unwinder->python.is_cut = false;
	/* A kernel thread has no user stack. */
	has_stack = bpf_get_current_task_btf()->mm && unwinder->address;
	if (!has_stack || room < 8) {
		close_span(run->vm, vreg_of(insn, 0), 0, has_stack);
		return false;
	}
	validate_mapping_cache(&unwinder->cache);
	return true;
}

/* The frames that are left to the reader can be those of an interpreter. */
static __noinline bool finds_python(const struct run *run)
{
	volatile struct unwinder *unwinder = unwinder_of(run);

	if (unwinder->needs_reader && !unwinder->python.base)
		enter_mapping(unwinder_of(run), bpf_get_current_task_btf()->mm->start_code);
	if (!unwinder->python.base)
		return false;
	begin_python_frames(run);
	return true;
}

static __noinline bool end_unwinding(const struct run *run, insn_ref insn)
{
	volatile struct unwinder *unwinder = unwinder_of(run);
	struct vm_state *vm = run->vm;
	__u64 size, room = room_for(run, insn->size);

	if (unwinder->needs_reader && !OUTLIVES_LOADER && room >= STACK_COPY_SIZE_MIN) {
		read_user_registers(unwinder_of(run));
		size = copy_stack(run, insn, room);
	} else {
		if (unwinder->python.merged < unwinder->python.length || unwinder->python.is_cut) {
			unwinder->flags &= ~STACK_IS_WHOLE;
			bpf_loop(PYTHON_RUNS_LENGTH, add_unmerged, (void *)run, 0);
		}
		if (insn->copy_head.top != TOP_AT_EXIT && unwinder->depth &&
		    !(*(__u64 *)record_at(run, vm->used + 8) & FRAME_IS_PYTHON))
			*(__u64 *)record_at(run, vm->used + 8) -= insn->copy_head.moved;
		*(__u64 *)record_at(run, vm->used) =
			unwinder->flags | unwinder->hash >> STACK_FLAG_BITS << STACK_FLAG_BITS;
		size = 8 + 8ull * unwinder->depth;
	}
	close_span(vm, vreg_of(insn, 0), room, size);
	return goes_on();
}

/*
 * Eight nested calls share 512 bytes of stack, and how much a function takes is up to the compiler.
 * So this one has no variables, and the functions that do are not beneath the loops.
 */
static __always_inline bool append_unwound_stack(const struct run *run, insn_ref insn)
{
	if (!begin_unwinding(run, insn))
		return false;
	bpf_loop(STACK_DEPTH_MAX + 2, unwind_frame, (void *)run, 0);
	if (finds_python(run)) {
		bpf_loop(2 * unwinder_of(run)->depth_max + 1, read_python_frame, (void *)run, 0);
		end_python_frames(run);
	}
	if (!((volatile struct unwinder *)unwinder_of(run))->has_ended)
		bpf_loop(2 * STACK_DEPTH_MAX + 2, unwind_frame, (void *)run, 0);
	return end_unwinding(run, insn);
}
