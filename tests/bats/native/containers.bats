#!/usr/bin/env bats
# Targets with mount and PID namespaces of their own.
# shellcheck disable=SC2016,SC2154 # bprobe's variables; the helpers set the others
load ../helpers/common

# build_plugin DIRECTORY EDITION: stripped, with its debug file beside it.
build_plugin() {
	mkdir -p "$1"
	gcc -O2 -g -shared -fPIC -DEDITION="$2" -I"$ROOT/tests/fixtures" -o "$1/plugin.so" "$ROOT/tests/fixtures/services/plugin.c"
	(cd "$1" && objcopy --only-keep-debug plugin.so plugin.debug && objcopy --strip-all --add-gnu-debuglink=plugin.debug plugin.so)
}

# The container sees the second edition where this machine has the first. Sets $target.
start_container() {
	build_plugin lib 1
	build_plugin inside 2
	start_puppet container unshare -mpf --kill-child --mount-proc sh -c 'mount --bind inside lib && exec "$0"' "$SERVICES/loader"
	target=$(pgrep -P "${pid[container]}")
	ask container load "$PWD/lib/plugin.so"
}

# bats test_tags=slow
@test "a container's own file and debug file are used, and its process goes by our number" {
	start_container
	start_bprobe tracer --json -p "$target" "r:$PWD/lib/plugin.so:plug_inner"' number $retval $pid' 'p:plugin:plug_inner $ustack'
	assert_answer container 'call 4' 60
	dismiss container
	finish tracer
	assert_success
	assert_json 'events[1] | [.pid, .fields]' "[$target, {number: 4, ret: 6, pid: $target}]" \
		'fields[0].ustack | names[:3]' '["plug_inner", "plug", "main"]'
}

@test "a container's links and FIFOs lead nowhere outside it" {
	start_container
	cp inside/plugin.debug outside.debug
	# Only this machine has that file: the container has something else mounted over it.
	nsenter -m -t "$target" mount --bind /dev/null "$PWD/outside.debug"
	ln -sf "$PWD/outside.debug" inside/plugin.debug
	mkdir inside/.debug
	mkfifo inside/.debug/plugin.debug
	bprobe explain -p "$target" p:plugin:plug_inner
	assert_failure 2
	assert_stderr_matches 'lib/plugin.debug \(not a regular file\).*/\.debug/plugin.debug \(not a regular file\)'
}

# bats test_tags=slow
@test "a file that was deleted or replaced is probed as it runs" {
	build_plugin lib 1
	build_plugin new 2
	cp "$SERVICES/plugin.so" lib/
	ln -s lib link
	start_puppet loader "$SERVICES/loader"
	ask loader load "$PWD/lib/plugin.so"
	mv new/plugin.so lib/plugin.so
	start_bprobe replaced --json -p "${pid[loader]}" 'r:./link/plugin.so:plug_inner $retval'
	rm lib/plugin.so
	start_bprobe deleted --json -p "${pid[loader]}" 'r:./lib/plugin.so:plug_inner $retval'
	assert_answer loader 'call 4' 50
	for name in replaced deleted; do
		stop "$name"
		assert_json fields '[{ret: 5}]'
	done
}

@test "inside a PID namespace, the numbers are those of its own ps, for a nested one too" {
	cat >inside <<-'SCRIPT'
		mkfifo requests
		exec 4<>requests
		$2 "$0" <requests >replies &
		until [ -s replies ]; do sleep 0.05; done
		target=$(pgrep -o -x family)
		"$1" attach --json -f -p "$target" "p:$0:work \$pid" >events 2>notices &
		until grep -q attached notices; do sleep 0.05; done
		printf 'all 1\nexit\n' >&4
		wait
		echo "$target"
	SCRIPT
	local nesting
	for nesting in '' 'unshare -pf'; do
		rm -f requests replies notices
		run -0 timeout "$PATIENCE" unshare -pf --kill-child --mount-proc bash -c "$(<inside)" "$SERVICES/family" "$BPROBE" "$nesting"
		local target=${lines[-1]}
		output=$(<events)
		assert_json 'events | length, (.[:4] | map(.pid, .fields.pid) | unique)' "6, [$target]"
	done
}

@test "a /proc of another PID namespace is refused" {
	run unshare -pf sh -c 'sleep 10 & "$0" explain -p $! p:libc:malloc' "$BPROBE"
	assert_failure 1
	assert_output --partial 'another PID namespace'
}

@test "a .dwo file is looked for in the container, and a FIFO of that name blocks nothing" {
	mkdir lib inside objects own
	(cd objects && gcc -O2 -g -gsplit-dwarf -fPIC -DEDITION=1 -I"$ROOT/tests/fixtures" -c "$ROOT/tests/fixtures/services/plugin.c")
	gcc -shared -o inside/plugin.so objects/plugin.o
	start_puppet container unshare -m sh -c 'mount --bind inside lib && mount --bind own objects && exec "$0"' "$SERVICES/loader"
	ask container load "$PWD/lib/plugin.so"
	explain_inside() { bprobe explain -p "${pid[container]}" 'p:plugin:plug_inner number'; }

	explain_inside
	assert_failure 2
	assert_stderr_has plugin.dwo
	mkfifo own/plugin.dwo
	explain_inside
	assert_failure 2
	assert_stderr_has 'no regular file'
	mv objects/plugin.dwo own/
	explain_inside
	assert_success
}

@test "a link to shared debug entries cannot climb out of the debug directory" {
	mkdir lib inside
	for edition in 1 2; do
		gcc -O2 -g -shared -fPIC -DEDITION=$edition -I"$ROOT/tests/fixtures" -o inside/plugin$edition.so "$ROOT/tests/fixtures/services/plugin.c"
	done
	dwz -m lib/shared.debug -M "/usr/lib/debug/../../..$PWD/lib/shared.debug" inside/*.so
	start_puppet container unshare -m sh -c 'mount --bind inside lib && exec "$0"' "$SERVICES/loader"
	ask container load "$PWD/lib/plugin1.so"
	bprobe vars -p "${pid[container]}" plugin1:plug_inner
	assert_failure 2
	assert_stderr_has 'through dwz'
}
