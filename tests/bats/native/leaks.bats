#!/usr/bin/env bats
# The cookbook's recipe for leaks, as it stands there.
# shellcheck disable=SC2154 # the helpers set these
load ../helpers/common

@test "the leak recipe blames what leaks, and nothing that was moved, freed or never allocated" {
	local recipe
	recipe=$(sed -n '/^### What is never freed/,/^```$/ { /^bprobe attach/,/[^\\]$/p }' "$ROOT/docs/cookbook.md")
	start_puppet leaky "$FIXTURES/leaky"
	PID=${pid[leaky]} start tracer bash -c "exec ${recipe/#bprobe/$BPROBE} --json"
	await_attached tracer
	assert_answer leaky go 'done'
	stop tracer
	assert_success
	assert_json 'rows | map(select(.pending) | [(.keys.ustack | names[0]), .values.sum]) | group_by(.[0])
		| map({(.[0][0]): map(.[1]) | add}) | add' \
		'{leak_zeroed: 10000, leak_shrunk: 4000, leak_after_failure: 3000, leak_aligned: 704}'
}
