#!/usr/bin/env bats
# RANDOM_SEED and RANDOM_RUNS choose other runs, or more.
# shellcheck disable=SC2154 # the helpers set these
load ../helpers/common

@test "random valid specs, up to every limit, get past the verifier and run" {
	local runs=${BPROBE_VM:+6} words tried=0
	runs=${RANDOM_RUNS:-${runs:-20}}
	"$PYTHON" -S "$ROOT/tests/fixtures/random_specs.py" "${RANDOM_SEED:-1}" "$runs" "$FIXTURES" "${BPROBE_VM:-}" >lines
	while IFS=$'\t' read -ra words; do
		trace "${words[@]}" -- "$FIXTURES/menagerie" </dev/null
		assert_json balanced true
		tried=$((tried + 1))
	done <lines
	assert_equal "$tried" "$runs"
}
