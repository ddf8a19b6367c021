#include "tests/unit/unit.h"

#include <bprobe/bprobe.h>

static void assert_input_error(struct bprobe_error *error)
{
	assert_true(error && bprobe_error_is_input(error));
	bprobe_error_free(error);
}

TEST(a_spec_that_comes_after_resolving_is_an_error)
{
	struct bprobe_session *session;

	assert_succeeds(bprobe_create(NULL, &session));
	assert_succeeds(bprobe_add_spec(session, "p:libc:getuid"));
	assert_succeeds(bprobe_add_spec_file(session, "/dev/null"));
	assert_succeeds(bprobe_resolve(session));
	assert_input_error(bprobe_add_spec(session, "p:libc:getgid"));
	assert_input_error(bprobe_add_spec_file(session, "/dev/null"));
	assert_int_equal(bprobe_event_count(session), 1);
	bprobe_destroy(session);
}

TEST(a_tracepoint_is_also_taken_back_under_the_group_of_kprobes)
{
	struct bprobe_session *session;

	assert_succeeds(bprobe_create(NULL, &session));
	assert_succeeds(bprobe_add_spec(session, "t:turn sched_switch"));
	assert_input_error(bprobe_add_spec(session, "-:uprobes/turn"));
	assert_succeeds(bprobe_add_spec(session, "-:kprobes/turn"));
	assert_input_error(bprobe_add_spec(session, "-:turn"));
	bprobe_destroy(session);
}

RUN_TESTS(cmocka_unit_test(a_spec_that_comes_after_resolving_is_an_error),
	  cmocka_unit_test(a_tracepoint_is_also_taken_back_under_the_group_of_kprobes))
