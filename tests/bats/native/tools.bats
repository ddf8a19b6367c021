# The guards of the build itself.
load ../helpers/common

count() { run awk -f "$ROOT/tools/count-tests.awk" "$@"; }

@test "suites are summed in the closing line" {
	printf '1..2\nok 1 a\nok 2 b # skip why\n' >one.tap
	printf '1..2\nok 1 a\nnot ok 2 b\nBail out! status 1\n' >two.tap
	count one.tap
	assert_success
	assert_output '1 passed, 0 failed, 1 skipped'
	count one.tap two.tap
	assert_failure
	assert_line '2 passed, 1 failed, 1 skipped'
}

@test "a suite that ran no test, or stopped early, is a failure" {
	: >silent.tap
	printf '1..3\nok 1 a\n' >early.tap
	count silent.tap early.tap
	assert_failure
	assert_line 'FAILED [silent] no test ran'
	assert_line 'FAILED [early] 1 of 3 tests ran'
}

@test "includes that run the wrong way are found" {
	mkdir -p src/{spec,cli,compile} bpf include
	printf '#include "base/vec.h"\n#include "compile/plan.h"\n' >src/spec/a.c
	printf '#include <bprobe/bprobe.h>\n#include "base/vec.h"\n' >src/cli/a.c
	printf '#include "spec/syntax.h"\n#include "probe.skel.h"\n' >src/compile/a.c
	run "$ROOT/tools/check-includes" .
	assert_failure
	assert_equal "$(cut -d: -f1,2 <<<"$output" | sort | xargs)" 'src/cli/a.c:2 src/compile/a.c:2 src/spec/a.c:2'
}

@test "two files that use each other are a circle" {
	mkdir -p src/spec bpf include
	echo '#include "spec/b.h"' >src/spec/a.c
	echo '#include "spec/b.h"' >src/spec/b.c
	"$ROOT/tools/check-includes" .
	echo '#include "spec/a.h"' >>src/spec/b.c
	run "$ROOT/tools/check-includes" .
	assert_failure
	assert_line --partial 'in a circle'
	assert_line '  spec/a'
}

@test "an architecture's names are found outside its folders" {
	mkdir -p src/{arch/x86_64,stack} bpf/vm include
	echo 'int a = REGISTER_BP;' | tee src/arch/x86_64/a.c >src/stack/a.c
	printf 'int a = REGISTER_SP;\nint b = DW_OP_breg7;\n' >bpf/vm/a.h
	run "$ROOT/tools/check-arch" .
	assert_failure
	assert_equal "$(grep -oE '^\S+:[0-9]+' <<<"$output" | sort | xargs)" 'bpf/vm/a.h:2 src/stack/a.c:1'
}

@test "plain make installs nothing" {
	run env -u MAKEFLAGS make -n -B -C "$ROOT"
	assert_success
	assert_output --partial libbprobe.a
	refute_output --regexp 'tools/setup|apt-get'
}
