/* The test kernels save every register for kprobe_multi, so a made-up BTF stands for later ones. */
#include "tests/unit/unit.h"

#include <bpf/btf.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/attach/provider.h"

enum fprobe {
	ON_RETHOOK,
	ON_GRAPH_TRACER
};

static void write_types(int file, enum fprobe fprobe)
{
	struct btf *btf = btf__new_empty();
	int word = btf__add_int(btf, "long", 8, BTF_INT_SIGNED);
	const void *bytes;
	__u32 size;

	btf__add_struct(btf, "fprobe", 8);
	btf__add_field(btf, fprobe == ON_RETHOOK ? "rethook" : "hlist_array", word, 0, 0);
	bytes = btf__raw_data(btf, &size);
	assert_int_equal(write(file, bytes, size), size);
	btf__free(btf);
}

static bool fits(enum fprobe fprobe, enum hook hook, struct insn insn, struct run_mode mode)
{
	AUTO_ARENA struct arena arena = {0};
	AUTO_CLOSE int file = memfd_create("btf", 0);
	struct kernel kernel = {.arena = &arena,
				.offline_types_path =
					arena_printf(&arena, "/proc/self/fd/%d", file)};
	struct engine engine = {.options = &(struct engine_options){.kernel = &kernel},
				.mode = mode};
	struct site site = {.spec = &(struct spec){0}, .target.address = 0xffffffff81000000};
	struct routine routine = {.hook = hook, .insns = {.items = &insn, .count = 1}};
	bool result;

	write_types(file, fprobe);
	result = kprobe_links.fits_multi(&engine, &(struct load_group){.needs_multi = true},
					 &(struct probe){.site = &site, .routine = &routine},
					 &(struct table){0});
	arena_release(&engine.arena);
	return result;
}

static struct insn reading(enum reg reg)
{
	return (struct insn){.code = OP_CONTEXT, .operand = reg};
}

static const struct run_mode attached, pinned = {.replaces_plans = true};
static const struct insn stack = {.code = OP_KERNEL_STACK};

TEST(with_a_rethook_kprobe_multi_has_every_register)
{
	assert_true(fits(ON_RETHOOK, HOOK_KPROBE, reading(REGISTER_BX), attached));
	assert_true(fits(ON_RETHOOK, HOOK_KRETPROBE, stack, pinned));
}

TEST(on_the_graph_tracer_an_entry_has_its_arguments_and_stack_but_no_other_register)
{
	assert_true(fits(ON_GRAPH_TRACER, HOOK_KPROBE, reading(REGISTER_DI), attached));
	assert_true(fits(ON_GRAPH_TRACER, HOOK_KPROBE, stack, attached));
	assert_false(fits(ON_GRAPH_TRACER, HOOK_KPROBE, reading(REGISTER_BX), attached));
}

TEST(on_the_graph_tracer_a_return_has_its_result_but_no_argument_or_stack)
{
	assert_true(fits(ON_GRAPH_TRACER, HOOK_KRETPROBE, reading(REGISTER_AX), attached));
	assert_false(fits(ON_GRAPH_TRACER, HOOK_KRETPROBE, reading(REGISTER_DI), attached));
	assert_false(fits(ON_GRAPH_TRACER, HOOK_KRETPROBE, stack, attached));
}

TEST(a_pinned_set_stays_off_the_graph_tracer_since_a_filter_can_ask_for_any_register)
{
	assert_false(fits(ON_GRAPH_TRACER, HOOK_KPROBE, reading(REGISTER_DI), pinned));
}

RUN_TESTS(cmocka_unit_test(with_a_rethook_kprobe_multi_has_every_register),
	  cmocka_unit_test(
		  on_the_graph_tracer_an_entry_has_its_arguments_and_stack_but_no_other_register),
	  cmocka_unit_test(on_the_graph_tracer_a_return_has_its_result_but_no_argument_or_stack),
	  cmocka_unit_test(
		  a_pinned_set_stays_off_the_graph_tracer_since_a_filter_can_ask_for_any_register))
