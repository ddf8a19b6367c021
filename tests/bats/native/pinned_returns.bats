#!/usr/bin/env bats
# Return probes in pinned sets, this release's and the first one's.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/pinned
load ../helpers/endings

RELEASED=$FIXTURES/released/build/bprobe

# The set is for a shell, which becomes the program when run_endings lets it.
start_waiting() {
	mkfifo gate
	start traced sh -c 'read -r _ <gate; exec "$0"' "$ENDINGS-clang"
}

run_endings() {
	echo >gate
	finish traced
	assert_success
	echo "$output" >printed
}

@test "a set follows tail calls as an attach does, and takes a new filter" {
	start_waiting
	must attach --pin s -p "${pid[traced]}" "r:$ENDINGS-clang:"{even,other_file,by_way_of,counts_down}" $RESULTS"
	must filter s/other_file__return '$retval == 7 && method != 0'
	must filter s/even__return '$arg1 != 4'
	run_endings
	sed -i '/^other_file 0 /d; /^even 4 /d' printed
	drain s
	assert_returns even other_file by_way_of counts_down
}

@test "the first release's set keeps its returns apart from its tail calls under a new filter" {
	[ -x "$RELEASED" ] || skip 'the first release is built from the history, which this tree lacks'
	start_waiting
	"${INSIDE[@]}" "$RELEASED" attach --pin s --via ret -p "${pid[traced]}" \
		"r:$ENDINGS-clang:"{on_condition,other_file,by_way_of}' n=$arg1:s64'
	must filter s/on_condition__return '$retval == 8 && method != 0'
	must filter s/other_file__return '$retval == 7'
	# It returns 5 for 5, and for -1 jumps through a pointer, where that release saw no result.
	must filter s/by_way_of__return '$retval != 0'
	must append s "r:$ENDINGS-clang:even"' => count()'
	run_endings
	drain s
	assert_json 'events | map([.event, .fields.n])' \
		'[["on_condition__return", 4], ["other_file__return", 1], ["by_way_of__return", 5]]' \
		'summary | map(.unknown)' '[0, 0, 1, 0]' 'rows[0].values.count' 6
	must detach s
}
