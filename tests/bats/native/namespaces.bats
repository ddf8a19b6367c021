#!/usr/bin/env bats
# A name means what it does in the source, and an index finds what the language would.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=slow
load ../helpers/common
load ../helpers/source

PROGRAMS=("$SERVICES"/homonyms-{g++,clang++})
RUST=$SERVICES/homonyms-rust

# build_with_type_units FIXTURE COMPILER...
build_with_type_units() {
	local compiler
	for compiler in "${@:2}"; do
		"$compiler" -g -fdebug-types-section -I"$ROOT/tests/fixtures" -o "type-units-$compiler" \
			"$ROOT/tests/fixtures/services/$1.cc" "$SERVICES/$1-$compiler-far.o"
	done
}

@test "a C++ global is the one of the nearest scope, in whatever file" {
	local program
	build_with_type_units homonyms clang++
	for program in "${PROGRAMS[@]}" ./type-units-clang++; do
		trace "p:$program:main limit outer=disk::limit inner=cache::limit member=Socket::limit" \
			"p:$program:disk::cache::flush limit retries version global=::limit fast=(speed == Fast) sum=(Fast + 0)" \
			"p:$program:net::Socket::send limit retries elsewhere backlog window" -- "$program"
		assert_json 'fields | map([.[]]) | unique' '[[20, 4, 2, 30, 1, 1], [30, 10, 20, 40], [40, 5, 8, 50, 16]]'
	done
}

@test "a name that using or a base class brings in has the value that the compiler gave it" {
	local program each specs
	build_with_type_units usings g++ clang++
	for program in "$SERVICES"/usings-{g++,clang++} ./type-units-{g++,clang++}; do
		specs=()
		for each in net::Card::inherited 'in_function()' 'in_function(int)' after_block {declared,nominated}::variable \
			declared::earlier enclosed over_member in_union; do
			specs+=("r:$program:$each seen=limit \$retval")
		done
		trace "${specs[@]}" "r:$program:unnamed seen=level \$retval" "r:$program:nominated::renamed seen=wire::limit \$retval" \
			"r:$program:declared::type seen=((Request *)request)->size \$retval" -- "$program"
		assert_json 'fields | map(.seen == .ret) | unique' '[true]' 'fields | map(.seen) | sort' '[1, 1, 1, 2, 2, 2, 2, 3, 4, 6, 7, 8, 10]'
	done
	for program in "$SERVICES"/usings-{g++,clang++}; do
		trace "p:$program:in_function():4 limit" -- "$program"
		assert_json fields '[{limit: 2}]'
	done
	trace "r:$SERVICES/usings-g++:declared::constant seen=(Fast + 0) \$retval" -- "$SERVICES/usings-g++"
	assert_json fields '[{seen: 1, ret: 1}]'
}

@test "what using or a base may or may not hide is refused, but two names for one type are not" {
	local program
	for program in "$SERVICES"/usings-{g++,clang++}; do
		refuses "'limit' is ambiguous" explain "p:$program:clashing limit"
		refuses 'net::Device::limit, ::limit' explain "p:$program:dependent limit"
		refuses "'level' is ambiguous" explain "p:$program:main level"
		trace "p:$program:clashing outer=::limit wide=((size_t)net::limit) a=::level b=anonymous::level" -- "$program"
		assert_json fields '[{outer: 1, wide: 2, a: 11, b: 10}]'
	done
}

@test "a type is the one of the nearest scope, and a declared one is completed by its own" {
	local program
	for program in "${PROGRAMS[@]}"; do
		trace "p:$program:net::Socket::send own=((Request *)request)->size other=((disk::Request *)request)->size queue->state->depth" \
			-- "$program"
		assert_json 'fields[0]' '{own: 6, other: 80, depth: 3}'
		bprobe list "$program:struct net::Request"
		assert_output --partial port
	done
}

@test "a constant is that of the enum that it is compared with" {
	local program test
	for program in "${PROGRAMS[@]}"; do
		for test in 'status == Ok' 'Ok == status' 'status == Status::Ok' 'status == disk::Status::Busy'; do
			trace "p:$program:net::Socket::send status if $test" -- "$program"
			assert_json fields '[{status: "Ok"}]'
		done
		trace "p:$program:gather status as=status:enum(net::Status) if Ok == status" -- "$program"
		assert_json fields '[{status: "Ok", as: "Busy"}]'
	done
	trace "p:$RUST:"{disk,net}'::poll state LIMIT if state == Idle' -- "$RUST"
	assert_json fields '[{state: "Idle", LIMIT: 1}, {state: "Idle", LIMIT: 2}]'
}

@test "a name with several meanings is refused, with the ways to write it" {
	local program
	for program in "${PROGRAMS[@]}"; do
		refuses 'disk::retries, net::retries' explain "p:$program:main retries"
		refuses "'Request' is ambiguous" explain "p:$program:main ((Request *)%di)->size"
		refuses "'Status' is ambiguous" explain "p:$program:main %di:enum(Status)"
		refuses "'Busy' is ambiguous" explain "p:$program:main if %di == Busy"
		refuses "'Request' is ambiguous" list "$program:struct Request"
		refuses "no variable 'value'" explain "p:$program:main value"
	done
	refuses 'homonyms::net::LIMIT' explain "p:$RUST:user::gather LIMIT"
}

@test "members that share a name are all shown" {
	local program
	for program in "${PROGRAMS[@]}"; do
		trace "p:$program:gather both pair right=both.Right::id" -- "$program"
		assert_json 'fields[0].both' '{id: 1, "Right::id": 2}' 'fields[0].pair | [.[]] | sort' '[31, 32]' \
			'fields[0].right' 2
	done
}

@test "an index goes through references, stops at the end, and is refused where it has no meaning" {
	local program go=$SERVICES/server
	for program in "${PROGRAMS[@]}"; do
		trace "p:$program:gather a=numbers[1] past=numbers[2] b=row[1] all=numbers:s32[2]" -- "$program"
		assert_json fields '[{a: 12, past: null, b: 22, all: [11, 12]}]'
		refuses 'cannot be found' explain "p:$program:gather request[1]"
	done
	trace "p:$RUST:user::gather a=row[1] past=row[3] b=boxed[1] all=boxed:s32[2]" -- "$RUST"
	assert_json fields '[{a: 6, past: null, b: 26, all: [25, 26]}]'
	trace "p:$RUST:homonyms::step second=rows[1]" -- "$RUST"
	assert_json fields '[{second: [3, 4]}]'
	trace -o events "p:$go:main.indexed a=row[1] past=row[3] b=numbers[1] c=table[1]" -- "$go" <<<values
	output=$(<events)
	assert_json fields '[{a: 6, past: null, b: 26, c: 44}]'
	refuses 'cannot be found' explain "p:$go:main.mixed pair[1]"
}
