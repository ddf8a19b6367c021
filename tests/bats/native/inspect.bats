# shellcheck disable=SC2016 # specs have dollars of their own
load ../helpers/common

@test "explain shows the site, the mechanism, and each field's type and fetch" {
	local offset
	offset=$(file_offset "$PUPPET" step)
	bprobe explain "p:$PUPPET:step n=\$arg2:s32"
	assert_success
	assert_line --regexp "step\+0x0 .*$offset.*uprobe"
	assert_line --regexp 'n: s32 = .*%si'
	bprobe explain --json "r:$PUPPET:step \$retval:u8"
	assert_json '.[] | .event, .offset, .mechanism, (.fields[] | .name, .type)' \
		"\"step__return\", \"$offset\", \"ret\", \"ret\", \"u8\""
}

@test "explain agrees with perf probe on the offset" {
	local theirs
	theirs=$(unshare -m perf probe -x "$PYTHON" -D Py_BytesMain)
	bprobe explain --json "p:$PYTHON:Py_BytesMain"
	assert_success
	assert_equal $(($(json '.[0].offset' | tr -d '"'))) $((${theirs##*:}))
}

@test "explain of nothing succeeds" {
	bprobe explain -F - <<<"p:gone $PUPPET:step"$'\n-:gone'
	assert_success
	assert_output ''
}

@test "list prints the functions that nm does, as specs that can be pasted" {
	local program=$FIXTURES/values
	bprobe list "p:$program:take_*"
	assert_success
	assert_equal "$(sort <<<"$output")" \
		"$(nm "$program" | awk -v file="$program" '$3 ~ /^take_/ { print "p:" file ":" $3 }' | sort)"
	bprobe explain -F - <<<"$output"
	assert_success
}

@test "list prints the USDT probes that readelf does" {
	bprobe list "usdt:$PYTHON:*"
	assert_success
	assert_equal "$(sort <<<"$output")" \
		"$(readelf -n "$PYTHON" | awk -v file="$PYTHON" '$1 == "Name:" { print "usdt:" file ":python:" $2 }' | sort -u)"
}

@test "list -p searches a process, in JSON too" {
	start_puppet traced "$PUPPET"
	bprobe list --json -p "${pid[traced]}" 'usdt:puppet:*'
	assert_json 'map(.spec | split(":") | last) | sort' '["first", "second"]'
}

@test "list -v adds a kernel function's prototype" {
	bprobe list -v p:vfs_read
	assert_output --regexp 'p:vfs_read.*struct file \*file.*size_t count'
}

@test "doctor says what works, and for each gap its cost and remedy" {
	bprobe doctor
	assert_success
	assert_line --regexp 'ok +uprobes'
	run setpriv --bounding-set -all --inh-caps -all "$BPROBE" doctor --json
	assert_json 'map(select(.ok | not)) | length > 0, all(.cost != "" and .remedy != "")' 'true, true'
}

@test "programs, maps and links have readable names, and a plan dumps field by field" {
	local id
	start_puppet traced "$PUPPET"
	start_bprobe tracer --driver table -p "${pid[traced]}" "p:$PUPPET:step \$arg1"
	id=$(awk '$1 == "link_id:" { print $2; exit }' "/proc/${pid[tracer]}"/fdinfo/*)
	id=$(bpftool -j link show id "$id" | jq .prog_id)
	run bpftool -j prog show id "$id"
	assert_json '.[] | .name, .btf_id > 0' '"bprobe_uprobe", true'
	for id in $(json '.[].map_ids[]'); do
		bpftool -j map show id "$id" >>maps
	done
	output=$(<maps)
	assert_json 'map(.name | select(test("bprobe|\\.(rodata|bss|data)") | not))' '[]'
	run bpftool map dump id "$(json '.[] | select(.name | test("plan")) | .id')"
	assert_output --partial '"insn_count":'
}

@test "the command needs no compiler at run time, and links none" {
	run env PATH=/nowhere "$BPROBE" attach "p:$PUPPET:step" -- "$PUPPET" step 1
	assert_line --partial ' step: '
	run ldd "$BPROBE"
	assert_line --partial libbpf
	refute_output --regexp 'LLVM|clang'
}
