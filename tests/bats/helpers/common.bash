# Every test file starts with `load ../helpers/common`. Each test runs in an empty directory of its
# own. Under emulation a new process is dear, so the helpers use the shell's builtins where they can.
# shellcheck disable=SC2034 # the tests use these variables

bats_require_minimum_version 1.5.0
# Their own load.bash starts a process for each of these files, at each test.
for library in "${BATS_LIB_PATH%%:*}"/bats-{support,assert}/src/*.bash; do
	# shellcheck disable=SC1090
	. "$library"
done

ROOT=${BASH_SOURCE[0]%/*}/../../..
BUILD=${BUILD:-$ROOT/build}
BPROBE=${TESTED_BUILD:-$BUILD}/bprobe
FIXTURES=$BUILD/fixtures
PYTHON=/usr/bin/python3
PYTHON_3_11=$FIXTURES/python3.11
PATH=$FIXTURES/bin:$PATH:/usr/sbin:/sbin
# Seconds after which a wait is taken for a hang.
PATIENCE=${BPROBE_VM:+240}
PATIENCE=${PATIENCE:-60}

# What the architectures name differently: the frames and numbers of system calls, and the registers of arguments and results.
if [ "$HOSTTYPE" = aarch64 ]; then
	SYS=__arm64_sys ARG1=%x0 ARG2=%x1 ARG3=%x2 ARG4=%x3 RESULT=%x0 PC=%pc
	SYSCALL_ENTRY=el0t_64_sync NR_READ=63 NR_WRITE=64 NR_GETPPID=173
else
	SYS=__x64_sys ARG1=%di ARG2=%si ARG3=%dx ARG4=%cx RESULT=%ax PC=%ip
	SYSCALL_ENTRY=entry_SYSCALL_64_after_hwframe NR_READ=0 NR_WRITE=1 NR_GETPPID=110
fi

load "${BASH_SOURCE[0]%/*}/background"
load "${BASH_SOURCE[0]%/*}/output"

# A file with a setup or teardown of its own calls these from it.
common_setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# BATS notes the call stack before each command, which takes a third of a short test. So it does
	# that only for the test's own lines, and not in the functions that they call.
	set +T
}
common_teardown() { end_background; }
setup() { common_setup; }
teardown() { common_teardown; }

# bprobe ARG...: runs to its end, and sets $status, $output, $lines and $stderr.
bprobe() {
	run --separate-stderr timeout -k 5 "$PATIENCE" "$BPROBE" "$@"
	# BATS shows this only if the test fails.
	# shellcheck disable=SC2154 # run sets it
	printf '$ bprobe %s\n%s\n' "$*" "${stderr:0:2000}"
}

# trace ARG...: an attach in JSON that must succeed.
trace() {
	bprobe attach --json "$@"
	assert_success
}

# only_on SERIES REASON
only_on() {
	[ "${BPROBE_VM:-native}" = "$1" ] || skip "$2"
}

on_arm64() { [ "$HOSTTYPE" = aarch64 ]; }
# As Debian builds the kernels of the VM.
has_fentry() { ! on_arm64 || [ "$BPROBE_VM" != 6.1 ]; }
lists_variables() { ! on_arm64 || [ "$BPROBE_VM" != 6.1 ]; }
needs_listed_variables() { lists_variables || skip "this kernel's kallsyms has no variables"; }
has_kprobe_multi() { [ "$BPROBE_VM" = newest ] || { ! on_arm64 && [ "$BPROBE_VM" != 6.1 ]; }; }

PUPPET=$FIXTURES/puppet
SERVICES=$FIXTURES/services

# file_offset FILE SYMBOL: in hex, as uprobe_events wants it, by binutils' reckoning.
file_offset() {
	local address _ offset start size
	address=0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')
	while read -r _ offset start _ size _; do
		if ((address >= start && address < start + size)); then
			printf '0x%x\n' $((address - start + offset))
			return
		fi
	done < <(readelf -lW "$1" | grep LOAD)
	return 1
}
