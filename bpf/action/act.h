/* The actions that are instructions. One that fails does not keep the others from running. */
#pragma once

#include "bpf/action/aggregate.h"
#include "bpf/action/emit.h"

#define DOES(name) (IN_SET(settings.actions, name) && insn->action == (name))

/* Other records have used the room, and the gaps in a key must be 0. */
static __always_inline void begin_record(const struct run *run, insn_ref insn)
{
	/* A failed bpf_probe_read_kernel zeroes its buffer: used as memset. */
	bpf_probe_read_kernel(run->vm + 1, at_most(insn->size, settings.record_room), NULL);
	run->vm->used = insn->size;
	run->vm->last_deferred = run->vm->must_spill = 0;
}

static __noinline int fill_tagged_header(const struct run *run, __u32 tag)
{
	fill_header(run);
	((struct record_header *)(run->vm + 1))->site |= tag;
	return 0;
}

static __noinline enum outcome change_mark(const struct run *run, insn_ref insn)
{
	__u64 slot = known_slot(insn->slot, settings.changed_mark_count);
	struct mark_access access = {.run = run,
				     .marks = IN_SLOT(changed_marks, slot),
				     .nested_size = settings.changed_nested_size[slot],
				     .copy = run->vm + 1,
				     .takes = true};

	if (access.nested_size)
		access.tops = IN_SLOT(changed_tops, slot);
	if (DOES(ACTION_UNMARK))
		return find_mark(&access) == OUTCOME_MISSED ? OUTCOME_MISSED : OUTCOME_PASSED;
	return access.nested_size ? push_mark(&access) : save(run, access.marks, false);
}

static __noinline enum outcome aggregate_in_slot(const struct run *run, insn_ref insn, __u64 slot)
{
	return intern_and_aggregate(run, slot, insn->record_tag);
}

static __always_inline void do_action(const struct run *run, insn_ref insn)
{
	struct vm_state *vm = run->vm;
	enum outcome outcome = OUTCOME_PASSED;

	if (DOES(ACTION_EXIT)) {
		run->control->armed = false;
		run->control->has_exited = true;
	} else if (DOES(ACTION_AGGREGATE)) {
		outcome = CALL_FOR_SLOT(insn->slot, settings.aggregation_count, aggregate_in_slot,
					run, insn);
		vm->outcome = OUTCOME_PASSED;
	} else if (DOES(ACTION_EMIT)) {
		fill_tagged_header(run, vm->outcome_of_actions == OUTCOME_PASSED
						? insn->record_tag
						: insn->record_tag | RECORD_IS_UNCOUNTED);
		outcome = emit(run);
	} else if (settings.changed_mark_count && has_known_key(vm, insn->key_count)) {
		if (insn->action != ACTION_UNMARK)
			fill_tagged_header(run, insn->record_tag);
		outcome = change_mark(run, insn);
	}
	if (vm->outcome_of_actions == OUTCOME_PASSED)
		vm->outcome_of_actions = outcome;
}
