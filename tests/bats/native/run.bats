#!/usr/bin/env bats
# `bprobe run` and `bprobe help` as commands. The tools themselves are in the files toolbox.bats.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

ORDERS=$FIXTURES/orders

write_tool() {
	cat >large <<-TOOL
		# Orders of at least MIN pieces
		#
		# Its help.
		#:argument MIN 2
		#:option --json

		# Not part of its help.
		p:$ORDERS:place_order quantity \\
		    if quantity >= \${MIN}
	TOOL
}

@test "every tool is listed with a summary, and has help and a test" {
	local name summary
	bprobe run
	assert_success
	assert_equal "$(cut -d ' ' -f 1 <<<"$output")" "$(basename -s .spec "$ROOT"/share/tools/*.spec)"
	assert [ "${#lines[@]}" -ge 40 ]
	while read -r name summary; do
		run "$BPROBE" run "$name" --help
		assert_line --regexp "^usage: bprobe run $name "
		assert_line "${summary:?}"
		assert grep -qr "^@test \"$name: " "$ROOT/tests/bats"
		assert grep -q "\`$name\\b" "$ROOT/docs/tools.md"
		assert grep -qw "$name" "$ROOT/docs/migrating.md"
	done <<<"$output"
}

# bats test_tags=slow
@test "--show prints a command that does what the tool does" {
	local leak=$FIXTURES/toolbox/leak by_tool
	bprobe run memleak --json -- "$leak"
	by_tool=$(json 'rows, counts')
	bprobe run memleak --json --show -- "$leak"
	assert_line --index 0 --regexp '^bprobe attach '
	eval "$output"
	assert_json 'rows | length' 1
	assert_equal "$(json 'rows, counts')" "$by_tool"
}

@test "--show quotes what the user gave, so that it stays text" {
	local spec=$ORDERS':place_order if note == "it'\''s $(here)"'
	bprobe run trace "$spec" --show
	eval "set -- $output"
	assert_equal "$# $3" "3 p:$spec"
}

@test "a user's own tool has an argument, options and help, and the user's options win" {
	write_tool
	bprobe run ./large -- "$ORDERS" 3
	assert_json fields '[{quantity: 2}, {quantity: 3}]'
	bprobe run ./large 3 --format text -- "$ORDERS" 3
	assert_output --regexp '^[^{]* quantity=3$'
	bprobe run ./large --help
	assert_line 'Its help.'
	assert_line 'MIN is 2 unless you give it.'
	refute_output --partial 'Not part'
}

@test "a tool that Windows saved runs the same" {
	write_tool
	sed -i -e 's/$/\r/' -e '1s/^/\xef\xbb\xbf/' large
	bprobe run ./large -- "$ORDERS" 3
	assert_json fields '[{quantity: 2}, {quantity: 3}]'
}

# refused TEXT ARG...
refused() {
	bprobe "${@:2}"
	assert_failure 2
	assert_stderr_has "$1"
}

@test "what is wrong with a tool or its use is named" {
	write_tool
	refused "did you mean 'opensnoop'?" run opensnop
	refused 'write ./large' run large
	refused 'funclatency needs a PLACE' run funclatency
	refused 'opensnoop takes no argument' run opensnoop x
	refused 'cannot read ./missing' run ./missing
	refused 'is one line' run ./large $'1\np:vfs_read' -- "$ORDERS" 1
	sed -i 's/#:option/#:opiton/' large
	refused './large:5: after #:' run ./large
	printf 'p:%s:place_order\n\np:%s:place_order quantty\n' "$ORDERS" "$ORDERS" >typo
	refused './typo:3' run ./typo -- "$ORDERS" 1
}

@test "help prints each page of the manual, and a tool's help" {
	local page
	for page in "$ROOT"/docs/*.md; do
		# A command of the same name has its options first.
		"$BPROBE" help "$(basename -s .md "$page")" | tail -c "$(wc -c <"$page")" | cmp - "$page"
	done
	bprobe help tcplife
	assert_line --regexp '^usage: bprobe run tcplife'
	refused 'nothing' help nothing
}
