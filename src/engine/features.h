/*
 * What this kernel lets this process do. Each answer is found by trying, when it is first needed,
 * and is then kept. `doctor` and the engine ask the same questions, and a test can fill in answers.
 */
#pragma once

#include <stdbool.h>

enum answer {
	ANSWER_UNTRIED,
	ANSWER_YES,
	ANSWER_NO
};

struct features {
	struct probe_features {
		enum answer has_pmu, is_pmu_refused, has_multi_links;
	} kprobes, uprobes;
	enum answer steps_past_watchpoints, preempts_in_kernel;
};

bool has_pmu(struct features *features, bool in_user_space);
bool is_pmu_refused(struct features *features, bool in_user_space);
bool has_multi_links(struct features *features, bool in_user_space);
/* Multi links take no perf event, which many kernels keep for CAP_SYS_ADMIN. */
bool allows_only_multi_links(struct features *features, bool in_user_space);
/* Only for WATCHES_BEFORE_ACCESS. It takes one of this thread's watchpoints for a moment. */
bool steps_past_watchpoints(struct features *features);
bool preempts_in_kernel(struct features *features);
