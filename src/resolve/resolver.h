/* What all steps from specs to their model share. They need no privilege beyond reading files. */
#pragma once

#include "kernel/images.h"
#include "resolve/model.h"
#include "spec/script.h"

/* Which tasks count, beyond the traced processes. Each list is empty or a choice. */
struct task_scope {
	VEC(uint64_t) tids, uids, cgroups;
	string_vec comms;
};

/* What --via can ask for. */
enum via {
	VIA_RET = 1 << 0,
	VIA_URETPROBE = 1 << 1,
	VIA_UPROBE = 1 << 2,
	VIA_UPROBE_MULTI = 1 << 3,
	VIA_KPROBE = 1 << 4,
	VIA_KPROBE_MULTI = 1 << 5,
	VIA_FENTRY = 1 << 6,
	VIA_USER_RETURNS = VIA_RET | VIA_URETPROBE,
	VIA_USER_ENTRIES = VIA_UPROBE | VIA_UPROBE_MULTI,
	VIA_KERNEL_ENTRIES = VIA_KPROBE | VIA_KPROBE_MULTI | VIA_FENTRY,
};

struct resolver {
	struct arena *arena;
	const struct notices *notices;
	struct kernel kernel;
	struct files files;
	struct images images;
	struct table points;	/* of the sites that were found without one */
	struct table facts;	/* about files and functions, for the choice of a return probe */
	struct table bindings;	/* what each GOT entry can lead to */
	struct table followers; /* how many sites follow their calls into such a function */
	const char *process_hazard; /* against any uretprobe; "" for none, NULL until it is known */
	struct table awaited_modules;
	struct table dynamic_types; /* of each file: what an interface or a base class can hide */
	struct table told;	    /* by notify_once */
	struct table doubted_signs; /* the operands that the user was warned of */
	struct run_mode mode;
	bool no_inlines, is_exact;
	bool trusts_frame_pointers;
	bool is_pretty;		  /* a container is shown by its contents, and not by its members */
	uint64_t max_items;	  /* of each */
	bool keeps_return_probes; /* the sites are a pinned set's, and have their probes already */
	bool omits_abi_fetches;	  /* to agree with such a set's stored fields */
	const struct fetch *stored_stack; /* and with the form of their user stacks; or NULL */
	unsigned via;
	uint64_t depth; /* of the stacks that are shown; 0 for all */
	struct task_scope scope;
	VEC(struct name_pattern) excluded;
};
/* Several specs or sites can have one reason for a notice. */
void notify_once(struct resolver *resolver, const char *format, ...) PRINTF_LIKE(2, 3);
