load ../helpers/common
load ../helpers/tracefs
load ../helpers/verdicts

# Prints each row after what tracefs says to it. A shell of its own is spared the tracing of BATS.
ask_tracefs() {
	# shellcheck disable=SC2016 # for that shell
	bash -c 'while read -r row; do
		file=$0/kprobe_events verdict=accepts
		[[ $row =~ ^[^\ ]+\ (/|dash:) ]] && file=$0/uprobe_events
		echo "${row// ; /$1}" 2>/dev/null >>"$file" || verdict=refuses
		: >"$file"
		echo "$verdict $row"
	done' "$TRACEFS" $'\n'
}

@test "the table of verdicts is right about the kernel" {
	only_on 6.12 "the table speaks of 6.12"
	run ask_tracefs < <(verdict_rows 'both|accident')
	assert_output --partial accepts
	refute_output --partial refuses
	run ask_tracefs < <(verdict_rows 'ours|neither|limit')
	assert_output --partial refuses
	refute_output --partial accepts
}

@test "every accepted form attaches" {
	# Under names of their own, so that they can be armed together.
	verdict_rows 'both|ours' | awk '/ ; / || $1 == "p:vfs_write" || /:guarded / { next }
		{ sub(/:.*/, "", $1); $1 = $1 ":row" NR; print }' >specs
	trace --driver table -F specs -- "$PUPPET" step 1
	assert_json 'summary | length' "$(wc -l <specs)" balanced true
}
