#include "tests/unit/sessions.h"

#include "engine/load/groups.h"

static const struct engine *grouped(struct bprobe_session *session, struct probe_features uprobes)
{
	session->features.uprobes = uprobes;
	session->engine = engine_new(&session->model, &session->compiled, &session->engine_options);
	form_groups(session->engine);
	return session->engine;
}

static bool takes_multi_link(bool has_scope, enum answer has_multi_links)
{
	struct bprobe_session *session = RESOLVED("p:./orders:place_order");

	if (has_scope)
		bprobe_trace_child(session, getpid());
	return grouped(session, (struct probe_features){.has_pmu = ANSWER_YES,
							.is_pmu_refused = ANSWER_NO,
							.has_multi_links = has_multi_links})
		->groups.items[0]
		->wants_multi;
}

TEST(a_multi_link_is_taken_only_where_the_kernel_has_them)
{
	assert_true(takes_multi_link(false, ANSWER_YES));
	assert_false(takes_multi_link(false, ANSWER_NO));
}

TEST(a_scope_takes_single_links_which_children_do_not_inherit)
{
	assert_false(takes_multi_link(true, ANSWER_YES));
}

#define PLAN(number) "p:e" #number " ./orders:place_order if %si == " #number

TEST(up_to_three_plans_are_specialised_and_more_share_the_interpreter)
{
	struct probe_features plain = {
		.has_pmu = ANSWER_YES, .is_pmu_refused = ANSWER_NO, .has_multi_links = ANSWER_NO};
	const struct engine *engine = grouped(RESOLVED(PLAN(1), PLAN(2), PLAN(3)), plain);

	assert_int_equal(engine->groups.count, 3);
	assert_true(engine->groups.items[2]->is_specialised);
	engine = grouped(RESOLVED(PLAN(1), PLAN(2), PLAN(3), PLAN(4)), plain);
	assert_int_equal(engine->groups.count, 1);
	assert_false(engine->groups.items[0]->is_specialised);
}

RUN_TESTS(cmocka_unit_test(a_multi_link_is_taken_only_where_the_kernel_has_them),
	  cmocka_unit_test(a_scope_takes_single_links_which_children_do_not_inherit),
	  cmocka_unit_test(up_to_three_plans_are_specialised_and_more_share_the_interpreter))
