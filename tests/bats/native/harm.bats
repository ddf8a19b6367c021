#!/usr/bin/env bats
# The harm matrix in the scopes that this kernel is for; vm/harm.bats has it with no scope. Under -f
# the kernel takes a tenth of a second to remove each probe, so there a runtime's functions get none.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow,arm64
load ../helpers/common
load ../helpers/harm

needs_multi_links() {
	[ "${BPROBE_VM:-}" != 6.1 ] || skip 'this kernel would take many minutes to remove so many probes'
}

# in_every_scope PROGRAM GLOB_UNDER_F
in_every_scope() {
	run_alone "$1"
	as_command "$1" '*' -- "$1"
	as_command "$1" '*' -- env "$1"
	beside "$1" '*' -p
	as_command "$1" "$2" -f -- sh -c '"$0"; exit' "$1"
}

@test "longjmp, the context calls, a hand-written switch, signal stacks and cancellation are unharmed" {
	in_every_scope "$HARM/contexts" '*'
	under_graph "$HARM/contexts"
}

# bats test_tags=sanitized
@test "exceptions through C, stdio and a signal handler, and a cancelled thread, are unharmed" {
	in_every_scope "$HARM/throwing" '*'
	under_graph "$HARM/throwing"
	run_alone "$HARM/throwing-clang"
	as_command "$HARM/throwing-clang" '*' -- "$HARM/throwing-clang"
}

@test "so they are with return probes on all of the C library, and of the unwinder" {
	needs_multi_links
	local program
	for program in "$HARM"/{contexts,throwing}; do
		run_alone "$program"
		as_command "$program" '*' 'r:libc:* => count()' 'r:libgcc_s:* => count()' -- "$program"
	done
}

@test "Rust's panics are unharmed" {
	needs_multi_links
	in_every_scope "$HARM/panics" 'cross*'
	under_graph "$HARM/panics"
}

@test "Go 1.19 and the newest are unharmed: with and without cgo, by bfd and lld, stripped and not" {
	needs_multi_links
	local program
	for program in "$HARM"/go-{old,new}-{pure,bfd,lld}{,-stripped}; do
		run_alone "$program"
		as_command "$program" '*' -- "$program"
	done
}

@test "so they are in the other scopes" {
	needs_multi_links
	local program
	for program in "$HARM"/go-{old-lld,new-bfd}-stripped; do
		in_every_scope "$program" 'main.[cd]*'
	done
}

@test "a stripped Go program has its functions where the whole one does" {
	local program
	for program in "$HARM"/go-{old,new}-{pure,bfd,lld}; do
		bprobe explain --json --no-inlines "p:$program-stripped:"{main.crossed,runtime.main}
		assert_success
		assert_json 'map(.offset)' "[\"$(file_offset "$program" main.crossed)\", \"$(file_offset "$program" runtime.main)\"]"
	done
}

@test "a library that a wrapper preloads cannot make a leaf's return probe kill the program" {
	local run=("r:$HARM/plain:"{spin,tick} -- env "LD_PRELOAD=$HARM/intruder.so" "$HARM/plain" spin)
	trace -o events "${run[@]}" </dev/null
	assert_output $'ready\n1 100 3'
	output=$(<events)
	assert_json counts '{spin__return: 2, tick__return: 3}'
	# The fixture does have the danger.
	bprobe attach --via uretprobe "${run[@]}" </dev/null
	assert_failure $((128 + $(kill -l ILL)))
}
