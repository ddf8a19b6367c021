# bats file_tags=new_kernel
load ../helpers/common
load ../helpers/tracefs
load ../helpers/verdicts

# Prints each row after what tracefs says to it. A shell of its own is spared the tracing of BATS.
ask_tracefs() {
	# shellcheck disable=SC2016 # for that shell
	bash -c 'while read -r row; do
		file=$0/kprobe_events verdict=accepts
		[[ $row =~ ^[^\ ]+\ (/|dash:) ]] && file=$0/uprobe_events
		[[ $row =~ (^|\ \;\ )[!ftes] ]] && file=$0/dynamic_events
		echo "${row// ; /$1}" 2>/dev/null >>"$file" || verdict=refuses
		: >"$file"
		echo "$verdict $row"
	done' "$TRACEFS" $'\n'
}

@test "the table of verdicts is right about the kernel" {
	only_on 6.12 "the table speaks of 6.12"
	verdict_rows 'both|accident|theirs' >rows
	# The forms that start with f and t need fprobes, as kprobe_multi does.
	has_kprobe_multi || sed -i -E '/(^| ; )[ft][0-9: ]/d' rows
	run ask_tracefs <rows
	assert_output --partial accepts
	refute_output --partial refuses
	run ask_tracefs < <(verdict_rows 'ours|neither')
	assert_output --partial refuses
	refute_output --partial accepts
}

@test "the kernel's forms with a tracepoint, or an offset past a function's end, are refused as the manual says" {
	only_on 6.12 "the table speaks of 6.12"
	local row rows starts
	mapfile -t starts < <(grep -E ' vfs_(read|write)$' /proc/kallsyms | cut -d ' ' -f 1)
	mapfile -t rows < <(verdict_rows theirs | grep '^t ')
	rows+=("p vfs_read+$((0x${starts[1]} - 0x${starts[0]}))")
	run ask_tracefs <<<"${rows[-1]}"
	assert_output "accepts ${rows[-1]}"
	for row in "${rows[@]}"; do
		bprobe explain "$row"
		assert_failure 2
	done
	assert_stderr_matches 'vfs_read is only [0-9]+ bytes long'
}

@test "every accepted form attaches" {
	local calls
	# Under names of their own, so that they can be armed together.
	verdict_rows 'both|ours' | awk '/ ; / || $1 == "p:vfs_write" || /:guarded / { next }
		{ sub(/:.*/, "", $1); $1 = $1 ":row" NR; print }' >specs
	lists_variables || sed -i -E '/@(jiffies_64|numa_node)/d' specs
	trace --driver table -o events -F specs -- "$PUPPET" <<<'step 1'
	output=$(<events)
	# The puppet writes two lines and steps once. How often it opens a file is up to its C library.
	calls=$(awk '$2 ~ /^vfs_write/ { print 2; next } $2 ~ /puppet:/ { print 1; next }
		$2 ~ /^absent/ { print 0; next } { print "null" }' specs | paste -sd ,)
	assert_json "[accounted, [$calls]] | transpose | map(select(.[0] != (.[1] // .[0])))" '[]' \
		'summary | length' "$(wc -l <specs)"
}
