#!/usr/bin/env bats
# Containers, enums, interfaces and arrays, as values, in filters and as keys.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common
load ../helpers/contents

@test "C++: every container and holder shows what it holds, with both libraries" {
	for library in shop shop-libc++; do
		on "$library" --pretty 'p:@:handle order' 'p:@:pay *payment'
		assert_json 'fields[0].order' '{items: [3, 5, 8], stock: [["fig", 1], ["pear", 2]], notes: [[7, "fragile"]],
			discounts: [["gold", 15]], steps: [1, 2], queue: [10, 20], customer: {name: "Ann", tier: "gold"},
			referrer: {name: "Bob", tier: "basic"}, coupon: "SPRING", address: [12, "Elm"], version: 4}' \
			'fields[1].order | [.items, (.stock | length), .customer, .referrer]' '[[range(16)], 16, "nullptr", "nullopt"]' \
			'events[:3] | map(.truncated)' '[null, ["order"], null]' \
			'fields[3:] | map(.payment)' '[{"$type": "Card", holder: "Ann", cents: 250}, {"$type": "Cash", cents: 250}]'
	done
}

# bats test_tags=slow
@test "C++: lengths, indexes, lookups and holders work in fields, filters and keys" {
	for library in shop shop-libc++; do
		on "$library" 'p:@:handle len(order.items) order.items[1] order.stock["pear"] order.notes[7] order.discounts[gold]
			order.steps[1] order.queue[1] order.customer->name by=order.referrer->name order.coupon.string order.address.1
			next=(order.version + 1) far=order.stock["199"]' \
			'p:large @:handle if len(order.items) > 100 && order.customer == nullptr && order.coupon is int => count()' \
			'p:named @:handle if order.customer->name == "Ann" && order.referrer != nullopt => count() by order.stock["fig"]' \
			'p:@:pay payment->Card.holder if payment is Card' 'p:other @:pay if !payment is Card => count()'
		assert_json 'fields[0]' '{len: 3, items: 5, stock: 2, notes: "fragile", discounts: 15, steps: 2, queue: 20, name: "Ann",
			by: "Bob", string: "SPRING", address: "Elm", next: 5, far: null}' \
			'fields[1] | [.len, .stock, .steps, .queue, .name, .by, .string, .far]' '[200, null, null, null, null, null, null, 199]' \
			'fields[3:]' '[{holder: "Ann"}]' \
			'rows | map([.event, .keys[], .values.count])' '[["large", 1], ["named", 1, 2], ["other", 1]]'
	done
}

@test "a container is a key, and a mark keeps one" {
	on shop --pretty 'p:@:handle => count() by order.steps, order.customer' \
		'p:first @:handle stock=order.stock if len(order.stock) == 2 => mark last($tid)' 'p:@:follow last.stock with last($tid)'
	assert_json 'rows | map([.keys[], .values.count])' '[[[1, 2], {name: "Ann", tier: "gold"}, 2], [[], "nullptr", 1]]' \
		'fields' '[{stock: [["fig", 1], ["pear", 2]]}]'
}

@test "--max-items and the depth of a chain cut a value, and say so" {
	bprobe attach --pretty --max-items 2 "p:$CONTENTS/shop:handle order.items order.stock" "p:$CONTENTS/shop:follow link" -- "$CONTENTS/shop"
	assert_line --regexp 'items=\{3,5\}\.\.\. +stock=\{"fig":1,"pear":2\}$'
	assert_line --regexp 'link=\{number=0,next=\{number=199,next=\{number=198,.*next=\.\.\.\}+$'
	on shop --pretty --max-items 200 'p:@:handle order.items order.stock if len(order.items) > 3'
	assert_json 'events | map([.fields.items, (.fields.stock | map(.[1]) | sort), .truncated])' '[[[range(200)], [range(200)], null]]'
	bprobe explain --max-items 0 "p:$CONTENTS/shop:handle"
	assert_failure 2
}

@test "a corrupt container is marked, and nothing past it is shown" {
	on 'shop corrupt' --pretty 'p:@:count numbers' 'p:@:walk steps' 'p:@:look tree table a=tree[9] b=table[9]'
	assert_json 'fields | map(.[]) | unique' '[null]' \
		'events | map(.errors[])' '["unavailable", "unavailable", "fault"] + [range(7) | "unavailable"]'
}

@test "a vector that another thread replaces is whole, or marked" {
	on 'shop change' --pretty 'p:@:count numbers'
	assert_json 'fields | map(.numbers // empty | select(. != [range(length) as $each | length])) | length' 0 \
		'fields | map(.numbers // empty) | length > 100' true
}

# bats test_tags=slow
@test "wide strings are text, and a string's NUL is part of it" {
	for library in shop shop-libc++; do
		on "$library" 'p:@:greet units=len(narrow) wide:string narrow:string whole:string len(whole) if whole == "a wide string" && (wide:string) ~ "h*"'
		assert_json fields '[{wide: "héllo 😀", narrow: "wörld 😀", whole: "a wide string", len: 13, units: 8}]'
		on "$library" --pretty 'p:@:greet whole bytes'
		assert_json fields '[{whole: "a wide string", bytes: "a\u0000b"}]'
	done
	strip -g -o bare "$CONTENTS/arrays"
	trace 'p:./bare:greet a=$arg1:utf32 b=$arg2:utf16 c=$arg2:utf16(2)' -- ./bare
	assert_json fields '[{a: "héllo", b: "wörld 😀", c: "wö"}, {a: null, b: "a\ufffdb", c: "a\ufffd"}]'
}

# bats test_tags=slow
@test "a variable-length array has its length, and a USDT argument can be a struct" {
	local source=$ROOT/tests/fixtures/contents/arrays.c line compiler
	line=$(grep -n 'filled \*/' "$source" | cut -d: -f1)
	for compiler in 'gcc -O0' 'gcc -O2' 'clang -O0'; do
		$compiler -g -o arrays "$source"
		trace "p:./arrays:arrays.c:$line squares grid letters len(squares) last=squares[2] past=squares[3]" -- ./arrays
		assert_json 'fields[0]' '{squares: [0, 1, 4], grid: [[0, 1, 2], [0, -1, -2]], letters: "abc", len: 3, last: 4, past: null}' \
			'events[1] | [.fields.len, (.fields.squares | length), .truncated]' '[20, 16, ["squares", "grid"]]'
	done
	on arrays 'p:@:corner grid[1][2]' 'r:@:corner grid[1][2]' 'usdt:@:arrays:big $arg1'
	assert_json 'fields | map(.[])' '[-2, -2, -2, -2, {a: 5, b: 6, c: 7}]'
	strip -g -o bare "$CONTENTS/arrays"
	trace 'usdt:./bare:arrays:big $arg1 b=((long *)&$arg1)[1]' -- ./bare
	assert_json 'fields[0] | [.arg1[0, 8, 16], (.arg1 | length), .b]' '[5, 6, 7, 24, 6]'
}

check_rust() {
	trace "r:$1:store::load \$retval \$failed ms=\$retval.Err.Timeout.ms ok=(\$retval is Ok)" "r:$1:store::half \$retval" \
		"r:$1:store::parse \$retval if \$failed" "r:by $1:store::load if \$retval.Err is Closed || \$retval is Ok => count() by \$retval" -- "$1"
	assert_json 'fields | map(select(has("ms")))[:4]' '[{ret: {Ok: [3, 5, 8]}, failed: 0, ms: null, ok: 1},
		{ret: {Err: {Timeout: {ms: 30}}}, failed: 1, ms: 30, ok: 0}, {ret: {Err: {Missing: "2"}}, failed: 1, ms: null, ok: 0},
		{ret: {Err: "Closed"}, failed: 1, ms: null, ok: 0}]' \
		'fields | map(select(has("ms") | not).ret)' '[{Some: 0}, "None", {Some: 1}, "None", {Some: 2}, "None", {Err: {kind: "InvalidDigit"}}]' \
		'rows | map([.keys[], .values.count])' '[[{Ok: [3, 5, 8]}, 2], [{Err: "Closed"}, 1]]'
	trace "p:$1:store::label name store.sizes[\"log\"] store.owners[77] store.recent[1] store.shared[1] store.head.next.value
		store.bounds.1 len(store.owners) main=(name == \"main\") none=(name == None)" -- "$1"
	assert_json 'fields[0]' '{name: {Some: "main"}, sizes: 4096, owners: "user77", recent: 9, shared: 2, value: 2, bounds: 10,
		len: 100, main: 1, none: 0}' 'fields[1] | [.name, .none]' '["None", 1]'
	trace --pretty --max-items 2 "p:$1:store::label store" -- "$1"
	assert_json 'fields[0].store' '{sizes: [["log", 4096]], owners: [[0, "user0"], [1, "user1"]], recent: [7, 9], shared: [1, 2],
		head: {Some: {value: 1, next: {Some: {value: 2, next: "None"}}}}, bounds: [-1, 10]}'
}

# bats test_tags=slow,arm64
@test "Rust: results, enums and collections" {
	check_rust "$CONTENTS/store"
	check_rust "$CONTENTS/store-O0"
}

# bats test_tags=slow
@test "Rust: the same with the newest compiler" {
	need_newest_rust
	"$NEWEST_RUSTC" --edition 2021 -g -O -o store "$ROOT/tests/fixtures/contents/store.rs"
	check_rust ./store
}

# check_pitfalls RUSTC FLAG...
check_pitfalls() {
	"$@" --edition 2021 -g -o pitfalls "$ROOT/tests/fixtures/contents/pitfalls.rs"
	trace --pretty 'r:./pitfalls:pitfalls::{checked,both,always,never} $retval' 'r:./pitfalls:foreign $retval' \
		'p:./pitfalls:pitfalls::inspect wide range' 'r:./pitfalls:pitfalls::consume numbers[0] *boxed' -- ./pitfalls
	# A part can be unavailable, but never other than this.
	assert_json '[fields[:7], [{ret: {Ok: 102}}, {ret: [12, 22]}, {ret: {Ok: []}}, {ret: {Even: 42}}, {ret: {Err: 2}}]]
		| . as [$seen, $true] | [$seen[:5] | paths(scalars) as $path | select(getpath($path) != ($true | getpath($path))) | $path]' '[]' \
		'fields[3].ret | keys' '["Even"]' 'fields[4:7]' '[{ret: {Err: 2}}, {wide: {Some: (2 * pow(2; 64))}, range: {__0: 3, __1: 4}}, {numbers: 2, boxed: 12}]'
}

# bats test_tags=slow
@test "Rust: a result that was dropped or is C's, a variant without values, and an argument that is freed" {
	check_pitfalls /usr/bin/rustc
	assert_json 'fields[:3] | map(.ret)' '[{Ok: 102}, [12, 22], {Ok: []}]'
	check_pitfalls /usr/bin/rustc -O
}

# bats test_tags=slow
@test "Rust: the same pitfalls with the newest compiler" {
	need_newest_rust
	check_pitfalls "$NEWEST_RUSTC"
	check_pitfalls "$NEWEST_RUSTC" -O
}

@test "C++: classes that share a name with another file's or the library's, and an argument that is freed" {
	local source=$ROOT/tests/fixtures/contents/pitfalls.cc
	g++ -g -DFAR -c -o far.o "$source"
	g++ -g -o pitfalls "$source" far.o
	trace --pretty 'p:./pitfalls:see *object triple path' 'r:./pitfalls:consume numbers first=numbers[0]' -- ./pitfalls
	assert_json 'fields[:2] | map(.object | del(.["$type"]))' '[{count: 11}, {ratio: 2.5}]' \
		'fields[0] | [.triple, .path]' '[{first: 1, second: 2, third: 3}, [4, 5]]' 'fields[2]' '{numbers: [7, 8], first: 7}'
}

# bats test_tags=slow,arm64
@test "Go: every result, errors and their text" {
	for version in jobs jobs-newest; do
		on "$version" 'r:@:main.load $retval $retval2 $err $failed text=$err:string path=$err.(*fs.PathError).Path' \
			'r:by @:main.load if $failed => count() by $err' 'r:own @:main.refuse if $failed => count()' 'r:job @:main.load if $err ~ "job*" || $err == nil => count()'
		assert_json 'fields[:4]' '[{ret: 0, ret2: "", err: {type: "*errors.errorString", value: "even"}, failed: 1, text: "even", path: null},
			{ret: 1, ret2: "one", err: "nil", failed: 0, text: null, path: null},
			{ret: 0, ret2: "", err: {type: "*fmt.wrapError", value: "job 2: even"}, failed: 1, text: "job 2: even", path: null},
			{ret: -1, ret2: "", failed: 1, text: null, path: "/no/such/file",
			 err: {type: "*fs.PathError", value: {Op: "open", Path: "/no/such/file", Err: {type: "syscall.Errno", value: 2}}}}]' \
			'rows | map(.values.count)' '[2, 1, 1, 3, 2]' 'rows[0].keys.err.value' '"even"'
	done
}

# bats test_tags=slow,arm64
@test "Go: interfaces, maps of both layouts, promoted fields and goroutines" {
	for version in jobs jobs-newest; do
		on "$version" 'p:@:main.submit runner.ID job=(runner is *main.Job) nil=(runner is nil)' \
			'p:@:main.start job.Owner job.Timeout id=job.Tags["X-Id"][1] none=job.Tags["no"][0] len(job.Tags)' \
			'p:@:main.index len(table) table[27]' 'p:@:main.known id $goid'
		assert_json 'fields[:7]' '[{ID: 7, job: 1, nil: 0}, {ID: 9, job: 0, nil: 0}, {ID: null, job: 0, nil: 1},
			{Owner: "ann", Timeout: 1500000000, id: "b2", none: null, len: 1},
			{len: 28, table: 729}, {len: 834, table: 729}, {len: 2000, table: 729}]' \
			'fields[7:] | map(.id == (.goid | tostring))' '[true, true, true, true]'
		on "$version" --pretty --max-items 900 'p:@:main.note value' 'p:@:main.index table if len(table) < 900'
		assert_json 'fields[:4] | map(.value)' '[{type: "int", value: -5}, {type: "string", value: "text"}, {type: "float64", value: 1.5},
			{type: "[]string", value: ["a"]}]' 'fields[4].value.type' '"chan int"' \
			'fields[5:] | map(.table | sort)' '[28, 834] | map([range(.) | [., . * .]])'
	done
	bprobe attach --pretty "p:$CONTENTS/jobs:main.start job.Timeout" -- "$CONTENTS/jobs"
	assert_output --partial 'Timeout=1.50 s'
}

# bats test_tags=slow,arm64
@test "Go: list and vars show the results, and a graph follows each goroutine as its stack moves" {
	bprobe list -v "p:$CONTENTS/jobs:main.load"
	assert_output --partial '# main.load(int number) (int r0, string r1, error r2)'
	bprobe vars --json "$CONTENTS/jobs:main.load"
	assert_json 'map(select(.result) | [.result, .declared_type])' '[[1, "int"], [2, "string"], [3, "error"]]'
	bprobe graph "$CONTENTS/jobs:main.load if \$failed" --calls main.load -n 1 -- "$CONTENTS/jobs"
	assert_output --partial 'main.load() = *errors.errorString("even")'
	for version in jobs jobs-newest; do
		bprobe graph --json "$CONTENTS/$version:main.work" --calls 'main.*' -- "$CONTENTS/$version"
		assert_success
		assert_json 'map(select(.type == "graph") | [recurse(.calls[]?) | [.function, .ret]])' \
			'[range(4) | [["main.work", 4], (range(4) | ["main.dive", 4 - .]), ["main.leaf", 1]]]'
	done
}

@test "what cannot be meant gets a clear error" {
	local program spec message
	while IFS='|' read -r program spec message; do
		bprobe explain "${spec/@/$program}"
		assert_failure 2
		assert_stderr_has "$message"
	done <<-END
		$CONTENTS/shop|p:@:handle len(order.version)|which has no length
		$CONTENTS/shop|p:@:handle order.stock[3]|the keys of this map are
		$CONTENTS/shop|p:@:handle order.address[2]|a constant below 2
		$CONTENTS/shop|p:@:handle if order.items > 3|len(x) is its length
		$CONTENTS/shop|p:@:pay if payment is Cart|did you mean 'Card'?
		$CONTENTS/shop|p:@:handle if order.items is Some|has no variants
		$CONTENTS/shop|r:@:main \$err|is no Go function
		$CONTENTS/shop|p:@:main \$goid|only a probe in Go code
		$CONTENTS/store|r:@:store::half \$failed|has no Err
		$CONTENTS/store|r:@:store::half if \$retval > 1|*x is what it holds
		$CONTENTS/store|r:@:store::half \$retval.None|has no payload
		$CONTENTS/jobs|r:@:main.load \$retval4|has 3 results
		$CONTENTS/jobs|r:@:main.leaf \$err|returns no error
		$CONTENTS/jobs|r:@:main.load if \$err|x != nil
		$SERVICES/server-stripped|r:@:main.mixed \$failed|without debug information
	END
}

# bats test_tags=slow
@test "without --pretty, what the first release showed is unchanged" {
	local released=$FIXTURES/released/build/bprobe program spec
	[ -x "$released" ] || skip 'the first release is built from the history, which this tree lacks'
	while read -r program spec; do
		BPROBE=$released on "$program" "$spec"
		local before
		before=$(json 'fields | tojson | gsub("0x[0-9a-f]+"; "address")')
		on "$program" "$spec"
		assert_json 'fields | tojson | gsub("0x[0-9a-f]+"; "address")' "$before" 'fields | length > 0' true
	done <<-'END'
		shop p:@:handle order.items order.stock order.customer order.address order.version order.items[1]
		shop p:@:pay $params *payment
		store p:@:store::label store store.recent store.shared store.bounds
		jobs p:@:main.start $params *job
		jobs p:@:main.submit $params
	END
}

# generated LANGUAGE SEEDS COMPILER...
generated() {
	GOCACHE=$BUILD/go-cache GOFLAGS=-buildvcs=false CGO_ENABLED=0 \
		run python3 -B "$ROOT/tests/fixtures/contents/generated_contents.py" "$BPROBE" "$PWD" "$@"
	echo "# ${lines[-1]}" >&3
	assert_success
}

# bats test_tags=slow,plain_build
@test "random nested values are as the program prints them: C++" {
	generated c++ 1-2 'g++ -std=c++20 -g'
	generated c++ 3-3 'g++ -std=c++20 -g -O2' 'clang++ -std=c++20 -g -stdlib=libc++'
}

# bats test_tags=slow,sanitized
@test "random nested values are as the program prints them: Rust" {
	generated rust 1-2 '/usr/bin/rustc --edition 2021 -g' '/usr/bin/rustc --edition 2021 -g -O'
}

# bats test_tags=slow,plain_build
@test "random nested values are as the program prints them: the newest Rust" {
	need_newest_rust
	generated rust 3-4 "$NEWEST_RUSTC --edition 2021 -g" "$NEWEST_RUSTC --edition 2021 -g -O"
}

# bats test_tags=slow
@test "random nested values are as the program prints them: Go" {
	generated go 1-4 'go build' "$("$ROOT/tools/fetch-go") build"
}
