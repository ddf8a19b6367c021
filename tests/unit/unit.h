/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_succeeds(call)                                                                      \
	do {                                                                                       \
		struct bprobe_error *error_ = (call);                                              \
		if (error_)                                                                        \
			fail_msg("%s: %s", #call, error_->message);                                \
	} while (0)

#define RUN_TESTS(...)                                                                             \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = {__VA_ARGS__};                                   \
		return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                   \
	}
