load ../helpers/common
load ../helpers/verdicts

# assert_statuses VERDICTS STATUS: the first is a regular expression.
assert_statuses() {
	local row status wrong=''
	verdict_rows "$1" >rows
	# Some kernels list only their functions. The VM's list their variables, and attach these rows.
	grep -q ' jiffies_64$' /proc/kallsyms || sed -i -E '/@(jiffies_64|numa_node)/d' rows
	# Tracepoints are left to the VM.
	sed -i '/^t /d' rows
	assert [ -s rows ]
	while read -r row; do
		status=0
		"$BPROBE" explain -F - <<<"${row// ; /$'\n'}" >/dev/null 2>errors || status=$?
		[ "$status" = "$2" ] || wrong+="status $status: $row"$'\n'"$(<errors)"$'\n'
		[ "$status" != 2 ] || file_has errors '^' || wrong+="no caret: $row"$'\n'
	done <rows
	[ -z "$wrong" ] || fail "$wrong"
}

# bats test_tags=slow
@test "every form that the kernel accepts on purpose is accepted" {
	assert_statuses both 0
}

# bats test_tags=slow
@test "the forms that go beyond the kernel are accepted" {
	assert_statuses ours 0
}

# bats test_tags=slow
@test "wrong forms, and those of the kernel that the manual lists, are refused with a caret" {
	assert_statuses 'neither|accident|theirs' 2
}
