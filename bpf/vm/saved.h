/* Records that wait for a later hit: a function's entry for its return, a mark for its `since`. */
#pragma once

#include "bpf/vm/context.h"
#include "bpf/vm/misses.h"

/* Give up on a mark that is replaced this often during one hit. */
#define TAKE_ATTEMPTS 8

static __always_inline bool return_will_be_missed(const struct run *run)
{
	return settings.hook == HOOK_UPROBE &&
	       (run->plan->action == ACTION_SAVE_ENTRY ||
		run->plan->action == ACTION_WATCH_ENTRY) &&
	       bpf_get_current_task_btf()->utask->depth >= URETPROBE_DEPTH;
}

static __always_inline __u8 *saved_record(const struct run *run, enum saved_map saved)
{
	return (__u8 *)run->vm + settings.saved_offset[saved];
}

static __always_inline void copy_saved(const struct run *run, enum saved_map saved,
				       const struct record_header *record)
{
	bpf_probe_read_kernel(saved_record(run, saved), settings.saved_size[saved], record);
}

/* Only the call that saved an entry has its key, so nothing else can touch it meanwhile. */
static __always_inline bool take_entry(const struct run *run)
{
	struct record_header *record = bpf_map_lookup_elem(&entries, run->vm->vreg);

	if (!record || record->time == TIME_TAKEN)
		return false;
	copy_saved(run, SAVED_AT_ENTRY, record);
	/* Mark it taken first: a deletion fails if it interrupts another in the same bucket. */
	record->time = TIME_TAKEN;
	bpf_map_delete_elem(&entries, run->vm->vreg);
	return !settings.checks_misses ||
	       is_own_entry(run, (void *)saved_record(run, SAVED_AT_ENTRY));
}

static __always_inline bool is_new_child(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return task->flags & PF_FORKNOEXEC && task->pid == task->tgid &&
	       task->start_time > settings.load_time;
}

static __always_inline enum outcome go_without_entry(const struct run *run, insn_ref insn)
{
	struct record_header *header = (void *)saved_record(run, SAVED_AT_ENTRY);

	if (insn->without_entry == WITHOUT_ENTRY_LOST)
		return in_user_space() ? OUTCOME_LOST_TABLE : OUTCOME_MISSED;
	if (settings.hook != HOOK_EXIT || insn->without_entry == WITHOUT_ENTRY_IGNORED ||
	    !is_new_child())
		return OUTCOME_OUT_OF_SCOPE;
	header->address = site_address(run) - insn->entry_distance;
	return insn->without_entry == WITHOUT_ENTRY_PASSED_IN_CHILD ? OUTCOME_PASSED
								    : OUTCOME_LOST_TABLE;
}

/*
 * Any CPU can replace or take the mark meanwhile, and the map gives a freed element to the next
 * key at once. The time tells one use of an element from the next. So the copy is this key's, and
 * whole, if the key leads to the element before and after it, and the time is the same throughout.
 * Swapping the time decides between two hits that go for the same mark.
 */
static __always_inline enum outcome take_mark(const struct run *run)
{
	const void *key = run->vm->vreg;

#pragma nounroll
	for (int attempt = 0; attempt < TAKE_ATTEMPTS; attempt++) {
		struct record_header *record = bpf_map_lookup_elem(&taken_marks, key);
		__u64 time;

		if (!record)
			return OUTCOME_FILTERED;
		time = *(volatile __u64 *)&record->time;
		if (bpf_map_lookup_elem(&taken_marks, key) != record)
			continue;
		if (time == TIME_TAKEN)
			return OUTCOME_FILTERED;
		copy_saved(run, SAVED_BY_MARK, record);
		if (__sync_val_compare_and_swap(&record->time, time, TIME_TAKEN) == time &&
		    bpf_map_lookup_elem(&taken_marks, key) == record &&
		    *(volatile __u64 *)&record->time == TIME_TAKEN) {
			bpf_map_delete_elem(&taken_marks, key);
			return OUTCOME_PASSED;
		}
	}
	return OUTCOME_MISSED;
}

/* The key is in the first vregs. Returns whether the hit ends for want of a record. */
static __noinline bool recall(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;

	if (settings.saved_maps & BIT(SAVED_AT_ENTRY) && insn->saved == SAVED_AT_ENTRY) {
		if (!take_entry(run))
			vm->outcome = go_without_entry(run, insn);
	} else if (settings.saved_maps & BIT(SAVED_BY_MARK)) {
		vm->outcome = take_mark(run);
		/*
		 * A mark can be taken in any task, even bprobe. Other hits in bprobe are its own
		 * activity, and out of scope.
		 */
		if (vm->outcome != OUTCOME_PASSED && current_pid() == settings.self_pid)
			vm->outcome = OUTCOME_OUT_OF_SCOPE;
	}
	return vm->outcome != OUTCOME_PASSED;
}

static __always_inline void read_from_map(const struct run *run, insn_ref insn,
					  enum saved_map saved)
{
	struct vm_state *vm = run->vm;
	__u8 *record = saved_record(run, saved);
	__u8 state = record[at_most(insn->state_offset, settings.saved_size[saved] - 1)];
	__u64 *word = (__u64 *)(record + at_most(insn->offset, settings.saved_size[saved] - 8));

	/* The header's time has no state of its own. */
	set_vreg(vm, vreg_of(insn, 0), *word, insn->state_offset ? state : STATE_OK);
	if (insn->code == OP_SAVED_ADDRESS) {
		vm->vreg[vreg_of(insn, 0)] = (__u64)word;
	} else if (insn->code == OP_SAVED_SPAN) {
		vm->vreg[vreg_of(insn, 0)] = (__u64)record + (__u32)*word;
		set_vreg(vm, vreg_of(insn, 1), *word >> 32, STATE_OK);
	}
}

static __noinline int read_saved(const struct run *run, insn_ref insn)
{
	if (settings.saved_maps & BIT(SAVED_AT_ENTRY) && insn->saved == SAVED_AT_ENTRY)
		read_from_map(run, insn, SAVED_AT_ENTRY);
	else if (settings.saved_maps & BIT(SAVED_BY_MARK))
		read_from_map(run, insn, SAVED_BY_MARK);
	return 0;
}

static __always_inline enum outcome save(const struct run *run, void *map)
{
	struct record_header *older;

	if (!bpf_map_update_elem(map, run->vm->vreg, run->vm + 1, BPF_ANY))
		return OUTCOME_PASSED;
	/* An older record under this key must not pass for the one that did not fit. */
	older = map == (void *)&entries ? bpf_map_lookup_elem(map, run->vm->vreg) : NULL;
	if (older)
		older->time = TIME_TAKEN;
	bpf_map_delete_elem(map, run->vm->vreg);
	return OUTCOME_LOST_TABLE;
}
