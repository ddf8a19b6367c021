#include "stack/own_frames.h"

#include "base/text.h"

static bool matches(const struct frame *frame, const char *glob)
{
	return frame->function && glob_matches(glob, frame->function);
}

/* A BPF program has no name if the kernel hides those, or kallsyms was read before the load. */
static bool may_be_program(const struct frame *frame)
{
	return !frame->function || same(frame->owner, "bpf");
}

static bool is_tracepoint_glue(const struct frame *frame)
{
	static const char *const globs[] = {"bpf_trace_*",	 "traceiter_*",
					    "perf_trace_*",	 "perf_syscall_enter",
					    "perf_syscall_exit", NULL};

	return frame->function && is_symbol_among(frame->function, globs);
}

/* A raw tracepoint's stack starts inside the program, and any other's inside the glue. */
static size_t count_above_tracepoint(const struct site *site, const struct frame *frames,
				     size_t count)
{
	size_t programs = 0, glue = 0;

	if (is_kernel_code(site) && count && same(frames[0].function, site->target.symbol))
		return 0;
	while (programs < count &&
	       (may_be_program(&frames[programs]) || matches(&frames[programs], "bpf_loop")))
		programs++;
	while (programs + glue < count && is_tracepoint_glue(&frames[programs + glue]))
		glue++;
	return glue ? programs + glue : 0;
}

size_t drop_own_frames(const struct site *site, struct frame *frames, size_t count)
{
	size_t first = count_above_tracepoint(site, frames, count), kept = count;
	bool is_inside = false;

	/* An interrupt or a page fault can come in the middle of another hit. */
	for (size_t index = count; index-- > first;) {
		const struct frame *frame = &frames[index];

		if (matches(frame, "bpf_prog_*_bprobe_*"))
			is_inside = true;
		else if (matches(frame, "asm_*"))
			is_inside = false;
		if (!is_inside || !may_be_program(frame))
			frames[--kept] = *frame;
	}
	if (count)
		memmove(frames, frames + kept, (count - kept) * sizeof(*frames));
	return count - kept;
}
