/* Records that wait for a later hit: a function's entry for its return, a mark for its `since`. */
#pragma once

#include "scope.h"

/* The kernel keeps this many returns pending for a thread, and drops the rest unannounced. */
#define URETPROBE_DEPTH 64

static __always_inline bool return_will_be_missed(const struct run *run)
{
	return settings.hook == HOOK_UPROBE && run->plan->action != ACTION_SAVE_FOR_EXIT &&
	       bpf_get_current_task_btf()->utask->depth >= URETPROBE_DEPTH;
}

static __always_inline __u8 *saved_record(const struct run *run, enum saved_table table)
{
	return (__u8 *)run->machine + settings.saved_offset[table];
}

/* Deleting decides who got the record, should two hits go for the same key. */
static __always_inline bool take(const struct run *run, void *map, enum saved_table table)
{
	void *key = run->machine->slot;
	void *record = bpf_map_lookup_elem(map, key);

	return record &&
	       !bpf_probe_read_kernel(saved_record(run, table), settings.saved_size[table],
				      record) &&
	       !bpf_map_delete_elem(map, key);
}

/* The key is in the first slots. Returns whether the hit ends for want of a record. */
static __noinline bool recall(const struct run *run, op_ref op)
{
	struct machine *machine = run->machine;

	if (settings.tables & BIT(SAVED_AT_ENTRY) && op->table == SAVED_AT_ENTRY) {
		if (take(run, &entries, SAVED_AT_ENTRY))
			return false;
		machine->outcome = op->operand ? OUTCOME_OUT_OF_SCOPE : OUTCOME_LOST_TABLE;
	} else if (settings.tables & BIT(SAVED_BY_MARK)) {
		if (take(run, &taken_marks, SAVED_BY_MARK))
			return false;
		/* A mark can be taken in any task, bprobe too, but its other hits are its own
		 * activity. */
		machine->outcome = current_pid() == settings.self_pid ? OUTCOME_OUT_OF_SCOPE
								      : OUTCOME_FILTERED;
	}
	return true;
}

static __always_inline void read_from_table(const struct run *run, op_ref op,
					    enum saved_table table)
{
	struct machine *machine = run->machine;
	__u8 *record = saved_record(run, table);
	__u8 state = record[at_most(op->state_offset, settings.saved_size[table] - 1)];
	__u64 *word = (__u64 *)(record + at_most(op->offset, settings.saved_size[table] - 8));

	/* The header's time has no state of its own. */
	set_slot(machine, slot_of(op, 0), *word, op->state_offset ? state : STATE_OK);
	if (op->code == OP_SAVED_ADDRESS) {
		machine->slot[slot_of(op, 0)] = (__u64)word;
	} else if (op->code == OP_SAVED_SPAN) {
		machine->slot[slot_of(op, 0)] = (__u64)record + (__u32)*word;
		set_slot(machine, slot_of(op, 1), *word >> 32, STATE_OK);
	}
}

static __noinline int read_saved(const struct run *run, op_ref op)
{
	if (settings.tables & BIT(SAVED_AT_ENTRY) && op->table == SAVED_AT_ENTRY)
		read_from_table(run, op, SAVED_AT_ENTRY);
	else if (settings.tables & BIT(SAVED_BY_MARK))
		read_from_table(run, op, SAVED_BY_MARK);
	return 0;
}

static __always_inline enum outcome save(const struct run *run, void *map)
{
	if (!bpf_map_update_elem(map, run->machine->slot, run->machine + 1, BPF_ANY))
		return OUTCOME_PASSED;
	/* An older record under this key must not pass for the one that did not fit. */
	bpf_map_delete_elem(map, run->machine->slot);
	return OUTCOME_LOST_TABLE;
}
