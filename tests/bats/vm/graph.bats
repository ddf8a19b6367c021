#!/usr/bin/env bats
# Call graphs of the kernel.

load ../helpers/common

@test "a root in the timer's interrupt is traced under --no-irqs, with its direct callees" {
	bprobe graph --json --no-irqs -n 1 update_process_times
	assert_success
	assert_json '.[0] | [.function, .interrupt]' '["update_process_times", true]' \
		'.[0].calls | map(.function) | any(. == "account_process_tick")' true
}
