#!/usr/bin/env bats
# Probes that the kernel would leave silent: semaphores in a shared page, and copied-up files.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
# bats file_tags=new_kernel
load ../helpers/common

REACH=$FIXTURES/reach

teardown() {
	common_teardown
	umount -ql merged 2>/dev/null || true
}

# start_traced PROGRAM: as bprobe's command, and a puppet all the same.
start_traced() {
	start_puppet app sh -c 'exec "$@" 2>app.err' - "$BPROBE" attach --json -o app.out "${@:2}" 'usdt:app:tick => count()' -- "$1"
}

@test "a command's semaphore is raised although lld has put it into a page that is mapped twice" {
	local program
	for program in guarded guarded-user; do
		trace 'usdt:app:tick => count()' 'usdt:app:tick' -- "$REACH/$program" <<<$'a\nb'
		assert_stderr_has 'if the command calls exec again, its probes stop firing'
		refute_stderr_has 'will not fire'
		output=$(grep '^{' <<<"$output")
		assert_json 'summary | map(.hits)' '[6, 6]'
	done
}

# bats test_tags=slow
@test "the kernel lowers that semaphore again, also for a later tracer" {
	local program
	for program in guarded guarded-user; do
		rm -f app.*
		start_traced "$REACH/$program" -n 1 'usdt:app:tick'
		eventually file_has app.err 'waiting for'
		assert_answer app tick 0
		start_bprobe later --json -p "$(pgrep -P "${pid[app]}")" 'usdt:app:tick => count()'
		assert_answer app tick 1
		stop later
		assert_json counts '{tick: 2}'
		refute_stderr_has semaphore
		assert_answer app tick 0
		dismiss app
	done
}

@test "where a process is yet to load such a file, the attach says that it will not fire" {
	only_on native "this is decided before the kernel is asked"
	bprobe explain "usdt:$REACH/guarded:app:tick" -- env "$REACH/guarded"
	assert_stderr_has 'the kernel raises the wrong copy'
	bprobe explain "usdt:$PUPPET:puppet:first"
	assert_equal "$stderr" ''
}

mount_overlay() {
	mkdir lower upper work merged
	cp "$SERVICES/plugin.so" lower/
	mount -t overlay -o "lowerdir=$PWD/lower,upperdir=$PWD/upper,workdir=$PWD/work" overlay merged
}

start_loader() {
	start_puppet "$1" "$SERVICES/loader"
	ask "$1" load "$PWD/merged/plugin.so"
}

@test "a library that overlayfs has copied up is probed in the layer that each process maps" {
	mount_overlay
	start_loader old
	touch merged/plugin.so
	start_loader new
	bprobe explain --json -p "${pid[old]}" p:plugin:plug
	assert_json length 1
	start_bprobe both --json -p "${pid[old]}" -p "${pid[new]}" 'p:./merged/plugin.so:plug number'
	# By now the first tracer's breakpoint can have made the only page of code private.
	start_bprobe one --json -p "${pid[old]}" 'p:plugin:plug number'
	ask old call 1
	ask new call 2
	stop both
	assert_json 'fields | map(.number)' '[1, 2]'
	stop one
	assert_json 'fields | map(.number)' '[1]'
	bprobe explain --json p:./merged/plugin.so:plug
	assert_json length 2
}

@test "a container's library that was overwritten is probed as it runs" {
	mkdir -p lower/usr upper work merged
	cp "$SERVICES"/{loader,plugin.so} lower/
	ln -s usr/lib usr/lib64 lower/
	start_puppet container unshare -m sh -ec 'mount -t overlay -o "lowerdir=$PWD/lower,upperdir=$PWD/upper,workdir=$PWD/work" overlay merged
		mount --bind /usr merged/usr
		exec chroot merged /loader'
	ask container load /plugin.so
	cat "$PUPPET" >"/proc/${pid[container]}/root/plugin.so"
	start_bprobe tracer --json -p "${pid[container]}" 'p:/plugin.so:plug number'
	assert_answer container 'call 4' 50
	stop tracer
	assert_json fields '[{number: 4}]'
}

@test "a copied-up library whose lower layer is out of reach is reported" {
	mount_overlay
	start_loader old
	touch merged/plugin.so
	mv lower hidden
	bprobe explain -p "${pid[old]}" p:plugin:plug
	assert_stderr_has "cannot fire in process ${pid[old]}: overlayfs"
}
