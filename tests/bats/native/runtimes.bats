#!/usr/bin/env bats
# Frames of Python and of generated code.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/sampling

teardown() {
	[ -z "${map_file:-}" ] || rm -f "$map_file"
	common_teardown
}

use_python() {
	PYTHON=$SAMPLING/pythons/$1/bin/python3
	[ -x "$PYTHON" ] || skip "Python $1 comes through micromamba, which is not installed"
}

PYTHON_FRAMES='rows[0].keys.ustack | map(select(test("\\(shop.py:")))'

# Python's own traceback is the judge.
check_python() {
	local expected
	expected=$("$PYTHON" -S -c '
import json, os, runpy, sys, traceback
def getppid():
    frames = traceback.walk_stack(sys._getframe(1))
    print(json.dumps([f"{f.f_code.co_qualname} (shop.py:{n})" for f, n in frames if f.f_code.co_filename.endswith("shop.py")]))
os.getppid = getppid
sys.argv.pop(0)
runpy.run_path(sys.argv[0])' "$SHOP" nest 1)
	trace 'p:libc:getppid => count() by $ustack' -- "$PYTHON" -S "$SHOP" nest 100
	assert_json "$PYTHON_FRAMES" "$expected" 'rows | all(.truncated == null), (map(.values.count) | add)' 'true, 100' \
		'rows | map(calls | map(select(. == "__init__")) | length) | add' 0
	trace 'p:libc:getppid $ustack' -- "$PYTHON" -S "$SHOP" threads 1
	assert_json 'fields[0].ustack | map(select(contains("shop.py")))' "${expected}[:-1]"
	trace 'p:libc:getppid => count() by $ustack' -- "$PYTHON" -S "$SHOP" throws
	assert_json 'rows[0] | .truncated, (.keys.ustack[-1] | contains(".py:")), (calls | map(select(IN("inner", "outer", "throws"))))' \
		'null, false, ["inner", "outer", "throws"]'
	trace 'p:libc:getppid $ustack' -- "$PYTHON" -S "$SHOP" namesake
	assert_json 'fields[0].ustack | map(select(contains("(job:")))' '["job (job:1)", "<module> (job:2)"]'
	trace "profile:$RATE"' => count() by $ustack' -- "$PYTHON" -S "$SHOP" split 800
	assert_json 'map(select(.keys and passes("work"))) | share(passes("three_parts")) | near(75; 3)' '"near"' \
		'share(.truncated == null) | at_least(99)' '"enough"'
}

# bats test_tags=slow
@test "Debian's Python 3.11" { check_python; }
# bats test_tags=slow
@test "Python 3.12" { use_python 3.12 && check_python; }
# bats test_tags=slow
@test "Python 3.13" { use_python 3.13 && check_python; }
# bats test_tags=slow
@test "Python 3.14" { use_python 3.14 && check_python; }
# bats test_tags=slow
@test "Python 3.14, free-threaded" { use_python 3.14t && check_python; }
# bats test_tags=slow
@test "Python 3.15" { use_python 3.15 && check_python; }

@test "a Python that is not known has native frames and a note" {
	use_python 3.10
	trace 'p:libc:getppid => count() by $ustack' -- "$PYTHON" -S "$SHOP" nest 1
	assert_stderr_has 'is a Python before 3.11, so its stacks have only native frames'
	assert_json "$PYTHON_FRAMES" '[]' 'rows[0] | passes("_PyEval_EvalFrameDefault"), .truncated' 'true, null'
}

@test "code objects that take turns at one address keep their own names" {
	trace 'p:libc:getppid $ustack' -- "$PYTHON" -S "$SHOP" churn 50
	assert_json 'fields | map(.ustack[] | select(startswith("made_")))' '[range(50) | "made_\(.) (<string>:1)"]'
}

@test "deep Python recursion, a return probe and a mark" {
	trace --pending 'count() by ustack' 'r:libc:getppid $ustack => mark m($tid)' -- "$PYTHON" -S "$SHOP" descend
	assert_json 'rows[0] | .truncated, (calls | map(select(. == "descend")) | length)' 'null, 301'
}

@test "an address that a JIT reuses has the name of its time" {
	trace "profile:$RATE"' => count() by $ustack' -- "$SAMPLING/jit" 200 first second second 'Ljava/a b;::third'
	assert_json 'share(passes("first")), share(passes("Ljava/a b;::third")) | near(25; 5)' '"near", "near"' \
		'share(passes("second")) | near(50; 5)' '"near"' \
		'rows | map(select(calls[:2] == ["called_back", "first"]) | [.keys.ustack[1], calls[2], .truncated]) | unique' '[["first+0x6 [jit]", "main", null]]'
}

# bats test_tags=slow
@test "a map that is deleted and written anew, and code in a memfd" {
	local variant
	for variant in JIT_DELETES JIT_IN_MEMFD; do
		trace "profile:$RATE"' => count() by $ustack' -- env "$variant=1" "$SAMPLING/jit" 300 first second
		assert_json 'share(passes("first")), share(passes("second")) | near(50; 7)' '"near", "near"'
	done
}

@test "a JIT in a container has its own /tmp and its own process id" {
	cp "$SAMPLING/jit" "$BATS_TEST_TMPDIR"
	trace -f "profile:$RATE"' => count() by $ustack' -- unshare --pid --fork --mount sh -c 'exec 9<jit && mount -t tmpfs none /tmp && exec /proc/self/fd/9 300 inside'
	assert_json 'share(passes("inside")) | at_least(85)' '"enough"'
}

# bats test_tags=slow
@test "node's functions, with --perf-basic-prof" {
	echo 'function hotLoop(n) { let s = 0; while (n--) s += n ^ s; return s; }
		function outer() { for (const end = Date.now() + 600; Date.now() < end;) hotLoop(100000); }
		outer(); console.error(process.pid);' >spin.js
	trace "profile:$RATE"' => count() by $ustack' -- node --perf-basic-prof --no-turbo-inlining spin.js
	map_file=/tmp/perf-$(grep -xE '[0-9]+' <<<"$stderr").map
	assert_json 'share(.keys.ustack[0] // "" | test("hotLoop")) | at_least(50)' '"enough"' \
		'map(select(.keys.ustack[0] // "" | test("hotLoop"))) | share(.truncated == null) | at_least(95)' '"enough"'
}

# bats test_tags=slow
@test "the JVM's methods, from the map that it writes at its exit" {
	javac -d . "$ROOT/tests/fixtures/sampling/Spin.java"
	trace 'profile:999 => count() by $pid, $ustack' -- java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer -XX:-Inline Spin
	map_file=/tmp/perf-$(json 'rows[0].keys.pid').map
	assert_json 'share(.keys.ustack[0] // "" | test("Spin.hotLoop")) | at_least(50)' '"enough"' \
		'map(select(.keys.ustack[0] // "" | test("hotLoop"))) | share(.truncated == null) | at_least(95)' '"enough"'
}

# bats test_tags=slow
@test "the trampolines of Python's -X perf" {
	local version
	for version in 3.12 3.15; do
		use_python "$version"
		trace 'p:libc:getppid => count() by $pid, $ustack' -- "$PYTHON" -S -X perf "$SHOP" nest 1
		rm "/tmp/perf-$(json 'rows[0].keys.pid').map"
		assert_json 'rows[0] | .truncated, (calls | map(capture("^py::(?<name>[^:]*)").name))' \
			'null, ["größe_名", "Cart.__init__", "carts", "nest", "<module>"]'
	done
}
