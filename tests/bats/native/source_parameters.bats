#!/usr/bin/env bats
# A parameter is what the caller passed, where DWARF or the calling convention alone would mislead.

# bats file_tags=slow
load ../helpers/common
load ../helpers/source

# right_or_unavailable EVENT FILTER EXPECTED: the filter gives an array, which may have nulls.
right_or_unavailable() {
	expect "$1" "($2) as \$seen | $3 as \$true | [\$seen, \$true] | transpose | map(.[0] // .[1]) + [\$seen | length]" \
		"$(jq -c '. + [length]' <<<"$3")"
}

trace_passing() {
	local name specs=()
	"$@" -w -Wno-psabi -g -o app "$SOURCES/passing.c"
	for name in aligned_local in_registers overwritten rounded copied after_wide foreign overlaid after_padding \
		after_tight after_nested by_macro exchanged; do
		specs+=("p:./app:$name \$params")
	done
	trace_program ./app "${specs[@]}" 'r:./app:foreign $retval' 'r:./app:overlaid $retval' 'p:./app:quadruple *wide' \
		'p:./app:straddled fields->whole'
	expect aligned_local '{"channel":5,"length":600}'
	expect in_registers '{"count":6,"limit":700}'
	expect overwritten 'map(.most)' '[31,32]'
	expect foreign '{"first":11,"second":22}'
	right_or_unavailable overwritten 'map(.wanted)' '[20,21]'
	right_or_unavailable rounded 'map(.size)' '[5000]'
	right_or_unavailable copied 'map(.turn, .extent.left, .extent.height)' '[0,10,40,1,11,41]'
	right_or_unavailable after_wide 'map(.e, .last)' '[5,77]'
	right_or_unavailable overlaid 'map(.seed)' '[7]'
	right_or_unavailable after_padding 'map(.after)' '[44]'
	right_or_unavailable after_tight 'map(.after)' '[55]'
	right_or_unavailable after_nested 'map(.after)' '[66]'
	right_or_unavailable straddled 'map(.whole)' '[-300]'
	right_or_unavailable by_macro 'map(.reset, .cursor)' '[12,13]'
	right_or_unavailable exchanged 'map(.left, .right)' '[14,15]'
	right_or_unavailable foreign__return 'map(.ret.first, .ret.second)' '[11,22]'
	right_or_unavailable overlaid__return 'map(.ret.words[0])' '[7]'
	right_or_unavailable quadruple 'map(.[])' '[2.5]'
}

check_unoptimised() {
	trace_passing "$1" -O0
	expect overwritten 'map(.wanted)' '[20,21]'
	expect rounded '{"size":5000}'
	expect copied 'map(.extent.top)' '[20,21]'
	expect after_wide '.[].last' 77
	expect after_tight '.[].after' 55
	expect after_nested '.[].after' 66
	expect straddled '{"whole":-300}'
	expect exchanged '{"left":14,"right":15}'
}

@test "misleading parameters: gcc -O0" { check_unoptimised gcc; }
@test "misleading parameters: clang -O0" { check_unoptimised clang; }
@test "misleading parameters: gcc -O2" { trace_passing gcc -O2; }
@test "misleading parameters: gcc -Os -flto" { trace_passing gcc -Os -flto; }
@test "misleading parameters: clang -O2" { trace_passing clang -O2; }

@test "a constructor's hidden parameters do not shift the others" {
	cat >app.cc <<-'END'
		volatile long sink;
		struct Shared { long uses = 1; };
		struct Socket : virtual Shared { __attribute__((noinline)) Socket(long port, int backlog) { sink = port + backlog; } };
		struct Listener : Socket { Listener() : Socket(sink + 1, 9) {} };
		int main() { Socket whole(sink + 440, sink + 3); Listener part; }
	END
	for compiler in 'g++ -O0' 'g++ -O2' 'clang++ -O0' 'clang++ -O2'; do
		$compiler -g -o app app.cc
		trace_program ./app 'p:./app:Socket::Socket port'
		expect Socket::Socket 'map(.port)' '[440,444]'
	done
}

@test "an over-aligned local in Rust does not move the parameters" {
	cat >app.rs <<-'END'
		#[repr(align(64))]
		struct Block([u8; 192]);
		#[inline(never)]
		#[no_mangle]
		pub fn send(channel: i32, length: i64) {
		    let block = Block([channel as u8; 192]);
		    println!("{:p} {} {}", &block, channel, length);
		}
		fn main() { let count = std::env::args().count(); send(count as i32 + 4, count as i64 + 599); }
	END
	for level in 0 2; do
		rustc -g -C opt-level=$level -A warnings -o app app.rs
		trace_program ./app 'p:./app:send channel length'
		expect send '{"channel":5,"length":600}'
	done
}

@test "parameters that a reference or Rust exchanges do not show each other's values" {
	cat >app.cc <<-'END'
		#include <utility>
		volatile long sink;
		static void reset(long &value) { value = 77; }
		static __attribute__((noinline)) void trade(long left, long right, long last)
		{
			std::swap(left, right);
			reset(last);
			sink = left;
			sink = right * last;
		}
		int main() { trade(sink + 1, sink + 2, sink + 3); }
	END
	clang++ -O2 -g -o app app.cc
	trace_program ./app 'p:./app:trade $params'
	right_or_unavailable trade 'map(.left, .right, .last)' '[1,2,3]'
	cat >app.rs <<-'END'
		#[inline(never)]
		fn trade(mut left: usize, mut right: usize, last: usize) {
		    std::mem::swap(&mut left, &mut right);
		    println!("{}", left * 3 + right * 5 + last);
		}
		fn main() { let count = std::env::args().count(); trade(count, count + 1, count + 2); }
	END
	rustc -g -O -o app app.rs
	trace_program ./app 'p:./app:app::trade $params'
	right_or_unavailable app::trade 'map(.left, .right)' '[1,2]'
	expect app::trade '.[].last' 3
}

@test "a bool is its lowest bit, a conversion narrows, and a negative shift is unavailable" {
	gcc -o app "$SOURCES/described.s"
	trace_program ./app 'p:sample ./app:main+10 off on narrowed shifted'
	expect sample '{"off":0,"on":1,"narrowed":-100,"shifted":null}'
}

@test "an unused class that is passed by its address is unavailable, since clang's callers pass none" {
	cat >app.cc <<-'END'
		struct owner { long id; ~owner() { asm volatile(""); } };
		volatile long sink;
		__attribute__((noinline)) void note(const char *text) { asm volatile("" : : "r"(text)); }
		__attribute__((noinline)) void take(owner unused, owner used) { sink = used.id; }
		int main() { note("leaves a good address in the first register"); take(owner{7}, owner{8}); }
	END
	clang++ -O2 -g -o app app.cc
	trace_program ./app 'p:./app:take first=unused.id second=used.id'
	right_or_unavailable take 'map(.first)' '[7]'
	expect take '.[].second' 8
}
