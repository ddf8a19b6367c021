# The definitions of judge.tsv, armed all at once.
load ../helpers/common
load ../helpers/tracefs

JUDGED=$FIXTURES/judged

# Writes the files `ours` and `theirs` of definitions, and `expected`. An event is named for its line.
prepare() {
	local symbols global after_fentry=+5 without_variables=''
	lists_variables || without_variables='/@(overflowuid|hex_asc|numa_node)|\{HEX_ASC\}|shmem_file_operations/s/^/#/'
	symbols=$(grep -E ' (hex_asc|vfs_read)$' /proc/kallsyms)
	global=$(nm "$JUDGED" | grep ' global_number$')
	[ "$BPROBE_VM" = 6.1 ] || after_fentry=+9
	! on_arm64 || after_fentry=+12
	[[ $symbols =~ ([0-9a-f]+)\ .\ vfs_read(.([0-9a-f]+)\ .\ hex_asc)? ]]
	sed -E "$without_variables" "$BATS_TEST_DIRNAME/judge.tsv" | sed -e "s|{VFS_READ}|0x${BASH_REMATCH[1]}|; s|{HEX_ASC}|0x${BASH_REMATCH[3]}|" \
		-e "s|{AFTER_FENTRY}|$after_fentry|; s|{GLOBAL}|0x${global%% *}|; s|{EXE}|$JUDGED|" \
		-e "s/%di/$ARG1/g; s/%si/$ARG2/g; s/%dx/$ARG3/g; s/%cx/$ARG4/g; s/%ax/$RESULT/g; s/%ip/$PC/g" \
		-e "s|{OFFSET}|$(file_offset "$JUDGED" in_user_space)|" |
		awk -F '\t' '/^#/ { next }
			{ sub(/ /, ":judge/line" NR " ", $2); print $2 >"ours" }
			{ print "line" NR ":" ($3 ? " " $3 : "") >"expected" }
			$1 == "kernel" { print $2 >"theirs" }'
	! on_arm64 || sed -i -E '/\{SHUTDOWN\}/s/\{SHUTDOWN\}\+OFF|KADDR/TOP/g' expected
	printf 'hello, judge' >judged.txt
	chmod 640 judged.txt
}

# What is left of trace lines without the flags and the time, in the order of the table. With several
# return probes on one kernel function, tracefs does not know the caller.
comparable() {
	sed -nE 's/^ *(judged-[0-9]+) +(\[[0-9]+\]) .* [0-9]+\.[0-9]{6}: line([0-9]+:)/\3 \1 \2/p' "$1" |
		sed -E 's/\] \(([a-z_0-9]+)\+0x4\//] (\1+0x0\//; s/\] \([^0 ][^ ]* <- /] (<- /' | sort -n
}

# run_and_check DRIVER: leaves the events in the file DRIVER.
run_and_check() {
	bprobe attach --driver "$1" -o "$1" -F ours -- "$JUDGED"
	assert_success
	comparable "$1" | sed -E 's/^([0-9]+:)[^)]*\)/line\1/; s/0xfff[0-9a-f]{13}/KADDR/g
		s/0x[7f]f[0-9a-f]{10}/UADDR/g; s/0x4[0-9a-f]{5}\b/TEXT/g; s/\+0x[0-9a-f]+\/0x[0-9a-f]+/+OFF/g
		s/__(x64_|arm64_)?sys_shutdown/{SHUTDOWN}/g' >actual
	# With a link register, any of the caller's words can be on top of the stack. All ways to read it must agree.
	! on_arm64 || sed -i -E 's/ caller=(\S+) text="\1"$/ caller=TOP text="TOP"/; s/ raw=(\S+) same=\1 symbols=\{\1\}$/ raw=TOP same=TOP symbols={TOP}/' actual
	diff expected actual
}

# bats test_tags=arm64
@test "tracefs and bprobe, armed at once, print the same values" {
	only_on 6.12 "the kernel whose meaning bprobe follows is 6.12"
	prepare
	# A task can change CPUs between the two tracers' handlers.
	taskset -pc 1 "$BASHPID" >/dev/null
	assert [ "$(wc -l <theirs)" -ge 40 ]
	grep -v "$JUDGED" theirs >>"$TRACEFS/kprobe_events"
	grep "$JUDGED" theirs >>"$TRACEFS/uprobe_events"
	echo 'comm == "judged"' >"$TRACEFS/events/judge/filter"
	echo 1 >"$TRACEFS/events/judge/enable"
	run_and_check table
	echo 0 >"$TRACEFS/events/judge/enable"
	comparable "$TRACEFS/trace" >verdict
	assert_equal "$(wc -l <verdict)" "$(wc -l <theirs)"
	comparable table | awk 'NR == FNR { judged[$1]; next } $1 in judged' verdict - | diff verdict -
	grep -q 'line39: ('"$SYS"'_pread64+0x[0-9a-f/x]* <- vfs_read)' table
}

@test "the same definitions give the right values on 6.1" {
	only_on 6.1 "on 6.12 the comparison with tracefs shows it"
	prepare
	run_and_check table
}

# Each frozen plan is a load of its own, which takes seconds under emulation.
# bats test_tags=new_kernel
@test "a sample of them gives the same with the frozen driver" {
	prepare
	sed -i -n 1~6p ours expected
	run_and_check frozen
}
