# Each test gets a bpffs of its own, in a mount namespace that a sleeping process holds.
# shellcheck disable=SC2034,SC2154 # shared with the tests and the other helpers

setup() {
	common_setup
	start_puppet mounts unshare -m sh -c 'mount -t bpf -o mode=755 bpf /sys/fs/bpf && echo ready && exec cat'
	SETS=/proc/${pid[mounts]}/root/sys/fs/bpf/bprobe
	INSIDE=(nsenter "--mount=/proc/${pid[mounts]}/ns/mnt" "--wd=$PWD")
}

# on_set ARG...: runs bprobe there, and sets $status, $output and $stderr.
on_set() {
	status=0
	"${INSIDE[@]}" "$BPROBE" "$@" >set.out 2>set.err || status=$?
	output=$(<set.out) stderr=$(<set.err)
}

# must ARG...: the same, for a command that has to succeed.
must() {
	on_set "$@"
	((status == 0)) || fail "bprobe $* gave $status: $stderr"
}

# refused STATUS TEXT ARG...
refused() {
	on_set "${@:3}"
	assert_equal "$status: ${*:3}" "$1: ${*:3}"
	assert_stderr_has "$2"
}

# pin_relay NAME ARG...: a set on a running copy of the relay, which the specs call ./relay.
pin_relay() {
	cp "$FIXTURES/relay" .
	start_puppet relay ./relay
	must attach --pin "$1" -p "${pid[relay]}" "${@:2}"
}

# drain NAME: what is in the ring now, as JSON.
drain() { must read --json -d 1ms "$1"; }
