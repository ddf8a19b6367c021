#!/usr/bin/env bats
# The limits of docs/limits.md: input at one is taken, and input past one is refused at little cost.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=plain_build
load ../helpers/common

HEAD=p:$FIXTURES/menagerie:inspect

# repeated COUNT TEXT: each {0} becomes the number of the repeat, and each {1} the next.
repeated() {
	"$PYTHON" -Sc 'import sys; print(*(sys.argv[2].format(at, at + 1) for at in range(int(sys.argv[1]))), sep="", end="")' "$@"
}

# The cap on CPU time catches work that explodes. It is no measure of speed.
capped() {
	run --separate-stderr prlimit --as=$((448 << 20)) --cpu=10 "$BPROBE" explain -o /dev/null "$@"
}

# assert_refused TEXT ARG...
assert_refused() {
	capped "${@:2}"
	assert_failure 2
	assert_stderr_has "$1"
}

# assert_limit MOST TEXT BEFORE PART [AFTER]: for a spec that repeats a part.
assert_limit() {
	capped "$3$(repeated "$1" "$4")${5:-}"
	((status == 0)) || fail "$1 of '$4': $stderr"
	assert_refused "$2" "$3$(repeated $(($1 + 1)) "$4")${5:-}"
}

@test "a spec is taken at each limit, and refused just past it" {
	assert_limit $((16384 - ${#HEAD} - 2)) 16384 "$HEAD #" x
	assert_limit 128 '128 fields' "$HEAD" ' f{0}=legs'
	assert_limit 1024 1024 "$HEAD if legs" +legs
	assert_limit 15 16 "$HEAD => count()" ', s{0}=sum(legs+{0})'
	assert_limit 7 8 "$HEAD => mark m(legs" ,legs ')'
	assert_limit 255 255 "$HEAD if \$comm == \"" x '"'
	capped "$HEAD +0(%di):u8[1024] if $(repeated 64 '(')legs$(repeated 64 ')')" "$HEAD => lhist(legs,0,1000,1)"
	assert_success
	assert_refused 1024 "$HEAD +0(%di):u8[1025]"
	assert_refused '64 deep' "$HEAD if $(repeated 65 '(')legs$(repeated 65 ')')"
	assert_refused 1000 "$HEAD => lhist(legs,0,1001,1)"
}

@test "an option is taken at its limit, and refused just past it" {
	local option
	for option in max-string=65536 max-keys=4194304 buffer=1073741824; do
		capped "--$option" "$HEAD"
		assert_success
		assert_refused "to ${option#*=}" "--${option%=*}" $((${option#*=} + 1)) "$HEAD"
	done
}

# bats test_tags=slow,sanitized
@test "input that would take any amount of time or memory is refused" {
	assert_refused '8192 steps' "$HEAD f0=legs$(repeated 100 ' f{1}=(f{0}*f{0})')"
	assert_refused '64 deep' "$HEAD animal$(repeated 2000 '->friend')"
	assert_refused '64 deep' "$HEAD if $(repeated 10000 '!')legs"
	assert_refused 16384 "$HEAD$(repeated 128 ' f{0}=+0(%di):string[1024]')"
	assert_refused '16 MiB' -F /dev/zero
	repeated 32768 "$HEAD"$'\n' >specs
	capped -F specs
	assert_success
	assert_refused '32768 specs' -F specs "$HEAD"
	repeated 100001 $'.type f{0}, @function\nf{0}: ret\n' | gcc -shared -nostdlib -xassembler -o wide.so -
	assert_refused 100000 'p:./wide.so:f*'
}

@test "too many sites over many specs are refused before those are resolved, unless they may be skipped" {
	repeated 2000 $'.type f{0}, @function\nf{0}: ret\n' | gcc -shared -nostdlib -xassembler -o wide.so -
	local wide=()
	for number in {1..51}; do wide+=("p:./wide.so:f* => sum($number)"); done
	assert_refused '100000 sites' "${wide[0]}" 'p:./wide.so:missing' "${wide[@]:1}"
	assert_refused missing "${wide[0]}" 'p:./wide.so:missing' "${wide[@]:1:49}" 'p:./wide.so:f* => sum(length)'
}

# bats test_tags=slow
@test "the halves of split functions do not count towards too many sites" {
	repeated 2000 $'.type f{0}, @function\nf{0}: jmp f{0}.part.0\n.type f{0}.part.0, @function\nf{0}.part.0: ret\n' |
		gcc -shared -nostdlib -xassembler -o split.so -
	local split=()
	for number in {1..30}; do split+=("p:./split.so:f* => sum($number)"); done
	assert_refused missing "${split[0]}" 'p:./split.so:missing' "${split[@]:1}"
}
