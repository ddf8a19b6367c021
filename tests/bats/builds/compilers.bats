#!/usr/bin/env bats
# The BPF programs from each clang, on each kernel. CLANGS names other versions.
load ../helpers/common
load ../helpers/builds

read -ra CLANGS <<<"${CLANGS:-14 15 16 17 18 19 20 21 22 23}"

setup_file() {
	local version clang
	for version in "${CLANGS[@]}"; do
		clang=$("$ROOT/tools/fetch-clang" "$version")
		# Only what holds a BPF object is built again.
		rm -rf "$MATRIX/clang-$version"
		mkdir -p "$MATRIX/clang-$version/tests/unit"
		cp -a "$BUILD/src" "$MATRIX/clang-$version/"
		cp -a "$BUILD/tests/unit/bpf" "$MATRIX/clang-$version/tests/unit/"
		build_as "clang-$version" CLANG="$clang" all "$MATRIX/clang-$version"/tests/unit/bpf/{plans,marks,values,lanes}
	done
}

assert_all_load_on() { assert_passes "${CLANGS[*]/#/clang-}" "$1" vm/verifier.bats; }

@test "the programs of each clang compute the same, and unwind stacks" {
	for version in "${CLANGS[@]}"; do
		for program in plans marks values lanes; do
			(cd "$ROOT" && "$MATRIX/clang-$version/tests/unit/bpf/$program")
		done
	done
	assert_passes "${CLANGS[*]/#/clang-}" native everywhere/stacks.bats
}

@test "the programs of each clang load on Linux 6.1, within the verifier's budget" {
	assert_all_load_on 6.1
}

@test "the programs of each clang load on Linux 6.12, within the verifier's budget" {
	assert_all_load_on 6.12
}

@test "the programs of each clang load on the newest Linux, within the verifier's budget" {
	assert_all_load_on newest
}
