#!/usr/bin/env bats
# Stacks, samples and watchpoints in a pinned set, which has no reader to help it.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=old_kernel
load ../helpers/common
load ../helpers/pinned
load ../helpers/sampling

# bats test_tags=slow
@test "a set unwinds without frame pointers, takes samples, and takes a new filter" {
	start_puppet burner "$BURNER"
	must attach --pin cpu -p "${pid[burner]}" "p:$BURNER:bottom"' => count() by $ustack' 'profile:200 => count() by $ustack'
	assert_answer burner 'deep100 300' 'done'
	must filter cpu/bottom '$tid != $pid'
	assert_answer burner 'deep100 0' 'done'
	assert_answer burner 'threads2 0' 'done'
	must read --json cpu
	assert_json 'rows | map(select(.event == "bottom") | [.values.count, .truncated, (calls | map(select(. == "descend")) | length)])' '[[2, null, 0], [1, null, 101]]' \
		'map(select(.event == "profile")) | (total | at_least(30)), (share(.truncated == null) | at_least(95))' '"enough", "enough"'
	must read --format flamegraph cpu
	assert_output --partial '<title>descend ('
}

@test "a set has Python's frames, and a watchpoint" {
	start_puppet python "$PYTHON" -S -c '
import os, sys
def answer():
    return os.getppid()
print("ready", flush=True)
for line in sys.stdin:
    print(answer(), flush=True)'
	start_puppet settings "$SETTINGS" serve
	local watch="watch:$SETTINGS:limit"' => count() by $value' values='[-7, 10]'
	if on_arm64; then
		bprobe attach --pin both -p "${pid[settings]}" "$watch"
		assert_failure 2
		assert_stderr_has 'a pinned set cannot have watch:'
		watch='' values='[]'
	fi
	must attach --pin both -p "${pid[python]},${pid[settings]}" 'p:libc:getppid => count() by $ustack' ${watch:+"$watch"}
	ask python go
	ask settings go
	must read --json both
	assert_json 'rows[0].keys.ustack | map(select(test("<string>")))' '["answer (<string>:4)", "<module> (<string>:7)"]' \
		'rows[1:] | map(.keys.value) | sort' "$values"
}

@test "a stack through a file that the set does not know is marked, until a read has taught it" {
	cp "$BURNER" later
	start_puppet shell sh -c 'echo ready; read -r _; exec ./later'
	must attach --pin new -p "${pid[shell]}" 'p:libc:usleep => count() by $ustack'
	assert_answer shell go ready
	assert_answer shell 'both 1' 'done'
	must read --json new
	assert_json 'rows | map(.truncated) | unique' '[["ustack"]]'
	assert_answer shell 'both 1' 'done'
	must read --json new
	assert_json 'rows | map(select(.truncated == null) | [.values.count, calls[1], (calls | last)]) | unique' '[[1, "nap", "_start"]]'
}
