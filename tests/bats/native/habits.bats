#!/usr/bin/env bats
# Hints for those who know bpftrace. Each hint is put in place of what it points at, and must work.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

setup() {
	common_setup
	ln -s "$FIXTURES/orders" orders
}

# hinted SPEC WRONG RIGHT
hinted() {
	bprobe explain "$1"
	assert_failure 2
	assert_stderr_has "did you mean '$3'?"
	bprobe explain "${1/"$2"/"$3"}"
	assert_success
}

@test "bpftrace's kinds of probe, and its lists" {
	hinted uprobe:./orders:place_order uprobe:./orders:place_order p:./orders:place_order
	hinted 'uretprobe:./orders:place_order $retval' uretprobe:./orders:place_order r:./orders:place_order
	hinted p:./orders:place_order,place_hold p:./orders:place_order,place_hold 'p:./orders:{place_order,place_hold}'
	local both='uprobe:./orders:place_order, uprobe:./orders:place_hold'
	hinted "$both" "$both" 'p:./orders:{place_order,place_hold}'
	for pair in kprobe:vfs_read=p:vfs_read kprobe:vfs_read/pid/=p:vfs_read kretprobe:vfs_read=r:vfs_read tracepoint:sched:sched_switch=t:sched:sched_switch; do
		bprobe explain "${pair%=*}"
		assert_stderr_has "did you mean '${pair#*=}'?"
	done
}

@test "bpftrace's names and functions" {
	hinted 'p:./orders:place_order arg0' arg0 '$arg1'
	hinted 'p:./orders:place_order $arg0' '$arg0' '$arg1'
	hinted 'p:./orders:place_order str(note)' 'str(note)' note:string
	hinted 'p:./orders:place_order str(arg2, 3)' 'str(arg2, 3)' '$arg3:string(3)'
	hinted 'p:./orders:place_order if str(arg2) == "x"' 'str(arg2)' '($arg3:string)'
	hinted 'p:./orders:place_order str(arg2+1)' 'str(arg2+1)' '($arg3+1):string'
	hinted 'p:./orders:place_order buf(note, 3)' 'buf(note, 3)' 'note:bytes[3]'
	hinted 'p:./orders:place_order if pid == 1' pid '$pid'
	hinted 'p:./orders:place_order => count() by ustack' ustack '$ustack'
	hinted 'r:./orders:place_order nsecs' nsecs '$latency'
	hinted 'r:./orders:place_order retval' retval '$retval'
}

@test "words for operators, and text without quotes" {
	hinted 'p:./orders:place_order if quantity > 1 and quantity < 3' and '&&'
	hinted 'p:./orders:place_order if quantity < 1 or quantity > 3' ' or ' '||'
	hinted 'p:./orders:place_order if note == gift' gift '"gift"'
	hinted 'p:./orders:place_order if $comm == shop' shop '"shop"'
}

@test "where the bprobe form would be an error too, the hint says why" {
	local -A reasons=([retval]='start the spec with r:' [arg7]='has 3 arguments' [nsecs]='a return probe (r:)'
		['str(retval)']='start the spec with r:' ['path(note)']='no kernel file' ['if ustack']='cannot test a stack')
	for name in "${!reasons[@]}"; do
		bprobe explain "p:./orders:place_order $name"
		assert_stderr_has "${reasons[$name]}"
		refute_stderr_has 'did you mean'
	done
}

@test "a field that an aggregate would ignore gets a warning, and one that is used gets none" {
	bprobe explain 'p:./orders:place_order quantity => count()'
	assert_success
	assert_stderr_has 'ignored (quantity)'
	for spec in 'quantity => count(); print' 'n=quantity => sum(n)' 'n=quantity if n > 1 => count()' 'quantity => count(); mark m($tid)'; do
		bprobe explain "p:./orders:place_order $spec"
		refute_stderr_has ignored
	done
}

@test "a tool's place with bpftrace's kind, or of a kind that the tool cannot use" {
	bprobe run funccount uprobe:./orders:place_order -- ./orders 1
	assert_failure 2
	assert_stderr_has "did you mean 'p:./orders:place_order'?"
	bprobe run funclatency usdt:./orders:shop:sold -- ./orders 1
	assert_failure 2
	assert_stderr_has 'needs a function'
}
