#include "engine/features.h"

#include <linux/capability.h>

#include "engine/attach/compat.h"
#include "engine/attach/perf.h"
#include "engine/attach/refusal.h"

static struct probe_features *answers_for(struct features *features, bool in_user_space)
{
	return in_user_space ? &features->uprobes : &features->kprobes;
}

static const char *pmu_name(bool in_user_space)
{
	return in_user_space ? "uprobe" : "kprobe";
}

bool has_pmu(struct features *features, bool in_user_space)
{
	enum answer *answer = &answers_for(features, in_user_space)->has_pmu;

	if (*answer == ANSWER_UNTRIED)
		*answer = pmu_type(pmu_name(in_user_space)) >= 0 ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool is_pmu_refused(struct features *features, bool in_user_space)
{
	enum answer *answer = &answers_for(features, in_user_space)->is_pmu_refused;

	if (*answer == ANSWER_UNTRIED)
		*answer = try_pmu_refusal(pmu_name(in_user_space)) ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool has_multi_links(struct features *features, bool in_user_space)
{
	enum answer *answer = &answers_for(features, in_user_space)->has_multi_links;

	if (*answer == ANSWER_UNTRIED)
		*answer = try_multi_links(in_user_space) ? ANSWER_YES : ANSWER_NO;
	return *answer == ANSWER_YES;
}

bool allows_only_multi_links(struct features *features, bool in_user_space)
{
	return !has_capability(CAP_SYS_ADMIN) && is_pmu_refused(features, in_user_space);
}
