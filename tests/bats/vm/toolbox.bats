#!/usr/bin/env bats
# The tools of `bprobe run` that probe the kernel. Each test starts with its tool's name.
# shellcheck disable=SC2016,SC2154 # jq's variables; the helpers set the others
load ../helpers/common
load ../helpers/toolbox

CGROUP=/sys/fs/cgroup/toolbox
XFS=$BATS_FILE_TMPDIR/xfs
MD=/sys/block/md0/md

# Each request to /dev/nullb0 takes 40 ms.
setup_file() {
	modprobe null_blk nr_devices=1 gb=1 irqmode=2 completion_nsec=40000000
	modprobe brd rd_nr=2 rd_size=320000
	mkfs.xfs -q -K -l size=64m /dev/ram0
	mkdir "$XFS"
	mount /dev/ram0 "$XFS"
}

teardown_file() {
	umount "$XFS"
	rmmod null_blk brd
}

teardown() {
	common_teardown
	[ ! -d "$CGROUP" ] || rmdir "$CGROUP"
	[ ! -d "$MD" ] || echo clear >"$MD/array_state"
	! file_has /proc/swaps zram0 || swapoff /dev/zram0
}

# The command for a job on XFS.
on_xfs=(env -C "$XFS" "$ERRANDS")

@test "opensnoop: each open has its flags and its result" {
	tool opensnoop -- "$ERRANDS" open
	assert_json 'fields[-2:] | map([.filename, .flags])' '[["/no/such/file", "O_WRONLY|O_LARGEFILE"], ["made", "O_RDWR|O_CREAT|O_LARGEFILE|O_CLOEXEC"]]' \
		'fields[-2:] | .[0].ret, .[1].ret > 2' '"-ENOENT", true'
	peer_says 1 'errands +-1 +2 /no/such/file'
	peer_says 1 'errands +[0-9]+ +0 made'
}

@test "statsnoop: a stat that fails, and a statfs" {
	tool statsnoop -- "$ERRANDS" stat
	assert_json 'fields[-2:]' '[{ret: "-ENOENT", path: "/no/such/file"}, {ret: "0", path: "/proc"}]'
	peer_says 1 'errands +0 /proc$'
}

@test "dcsnoop: a path up to the name that is not there, and a miss" {
	tool dcsnoop -- "$ERRANDS" open
	assert_json 'events | map([.event, .fields.name]) | any(. == ["lookup_fast", "no"]), any(.[1] == "such"), last' 'true, false, ["d_lookup__return", "made"]'
	peer_says 1 'errands +R no/such/file'
}

# bats test_tags=new_kernel
@test "syncsnoop: each sync names its file" {
	tool syncsnoop -- "${on_xfs[@]}" sync
	assert_json 'events | map([.event, .fields.file])' "[[\"sys_enter_syncfs\", \"$XFS/synced\"], [\"sys_enter_fsync\", \"$XFS/synced\"]]"
	peer_says 2 'errands .*sys_enter_(syncfs|fsync)$'
}

# bats test_tags=old_kernel
@test "filetop: bytes, reads and writes by file" {
	tool filetop -i 1000s -- "${on_xfs[@]}" files
	assert_json 'rows[0] | .keys.file, .values' "\"$XFS/notes\", {bytes: 301000, reads: 2, writes: 3}"
}

# bats test_tags=new_kernel
@test "filegone: renames and deletions, and not the one that failed" {
	tool filegone -- "${on_xfs[@]}" files
	assert_json 'events | map([.event, .fields.file, .fields.to, .fields.user])' "[
		[\"vfs_rename__return\", \"$XFS/notes\", \"$XFS/old\", \"root\"],
		[\"vfs_unlink__return\", \"$XFS/old\", null, \"root\"],
		[\"vfs_rmdir__return\", \"$XFS/folder\", null, \"root\"]]"
}

# bats test_tags=new_kernel
@test "fileslower: the write that waited for a frozen file system" {
	tool fileslower 600 -- "${on_xfs[@]}" freeze
	assert_json 'fields | map([.file, .bytes, .latency > 6e8])' "[[\"$XFS/frozen\", 77, true]]"
}

# bats test_tags=new_kernel
@test "klockstat: the wait for the lock of a frozen file system" {
	tool klockstat -- "${on_xfs[@]}" freeze
	assert_json 'rows[0] | .values.count, .values.sum > 6e8, (.keys.kstack | names | any(. == "vfs_write"))' '1, true, true'
}

@test "xfsdist: a histogram for each operation" {
	tool xfsdist -- "${on_xfs[@]}" files
	assert_json 'rows | map({(.event | split("_")[2]): (.values.hist | map(.count) | add)}) | add' '{open: 1, write: 3, read: 2, fsync: 1}'
	peer_says 4 '^@us\[xfs_file_(open|write_iter|read_iter|fsync)\]'
}

# bats test_tags=new_kernel
@test "vfscount: the calls of each function" {
	tool vfscount -- "${on_xfs[@]}" files
	assert_json 'rows | map({(.event): .values.count}) | add | .vfs_write, .vfs_rename, .vfs_unlink, .vfs_mkdir' '3, 1, 1, 1'
	peer_says 3 '^@\[vfs_(rename|unlink|mkdir)\]: 1$'
}

# bats test_tags=newest_kernel
@test "vfsstat: writes and syncs" {
	tool vfsstat -i 1000s -- "${on_xfs[@]}" files
	assert_json 'rows | map({(.event): .values.count}) | add | .vfs_write, .vfs_fsync_range // .do_fsync, .vfs_open > 0' '3, 1, true'
	has_peers || return 0
	assert grep -qE '^@\[vfs_write\]: [1-9]' peer.out
}

# bats test_tags=new_kernel
@test "writeback: the pages that a sync wrote" {
	rm -f "$XFS/synced"
	sync
	watch writeback "${on_xfs[@]}" sync
	assert_json 'fields | map(select(.name == "1:0" and .reason == "WB_REASON_SYNC") | .pages) | add' $((256 * 1024 / $(getconf PAGESIZE)))
	# bpftrace's shows the pages that the sync was allowed, not those that it wrote.
	has_peers || return 0
	assert grep -qE ' 1:0 +[0-9]+ +sync ' peer.out
}

@test "biolatency: six reads of 40 ms" {
	watch biolatency "$ERRANDS" disk /dev/nullb0
	assert_json 'rows | map(select(.keys.disk != "sr0") | [.keys.disk, (.values.hist | (map(.count) | add), (map(select(.count > 0).min) | min))])' '[["nullb0", 6, 33554432]]'
	peer_says 1 '^\[32K, 64K\) +[1-6] '
}

# bats test_tags=old_kernel,newest_kernel
@test "biosnoop: each request has its process, place, size and latency" {
	[[ $BPROBE_VM != 6.1 ]] || unset PEERS # bpftrace's needs a later tracepoint
	tool biosnoop -- "$ERRANDS" disk /dev/nullb0
	assert_json 'fields | map([.sector, .bytes])' '[[0, 4096], [2048, 4096], [4096, 4096], [6144, 4096], [8192, 16384], [10240, 16384]]' \
		'fields | map([.comm, .disk, .rwbs[:1], .latency >= 4e7]) | unique' '[["errands", "nullb0", "R", true]]'
	peer_says 6 'errands +[0-9]+ +([4-9][0-9]|[0-9]{3})$'
}

# bats test_tags=new_kernel
@test "biostacks: the stack that started the reads" {
	[[ $BPROBE_VM != 6.1 ]] || unset PEERS # bpftrace's needs a later tracepoint
	tool biostacks -- "$ERRANDS" disk /dev/nullb0
	assert_json 'rows | map(select(.keys.kstack | names | any(. == "blkdev_read_iter")).values.hist[].count) | add' 6
	peer_says 1 'blkdev_read_iter'
}

# bats test_tags=old_kernel
@test "bitesize: the sizes of requests" {
	tool bitesize -- "$ERRANDS" disk /dev/nullb0
	assert_json 'rows | map([.keys.comm, (.values.hist[] | select(.count > 0) | .min, .count)])' '[["errands", 4096, 4, 16384, 2]]'
	peer_says 2 '^\[4K, 8K\) +4 |^\[16K, 32K\) +2 '
}

@test "mdflush: the flush of a mirror" {
	modprobe raid1
	echo md0 >/sys/module/md_mod/parameters/new_array
	for setting in metadata_version=none level=raid1 raid_disks=1 new_dev=1:1 dev-ram1/slot=0 array_state=active; do
		echo "${setting#*=}" >"$MD/${setting%=*}"
	done
	tool mdflush -- "$ERRANDS" flush /dev/md0
	assert_json 'events | map([.comm, .fields.disk])' '[["errands", "md0"]]'
	peer_says 1 'errands +md0$'
}

@test "swapin: the pages that come back" {
	modprobe zram
	echo 16M >/sys/block/zram0/disksize
	mkswap -q /dev/zram0
	swapon /dev/zram0
	tool swapin -i 1000s -- "$ERRANDS" swap
	assert_json 'rows | map([.keys.comm, .values.count])' '[["errands", 40]]'
	has_peers || return 0
	assert_equal "$(awk '/^@.errands/ { sum += $NF } END { print sum }' peer.out)" 40
}

bloat() { (echo "$BASHPID" >"$CGROUP/cgroup.procs" && exec "$ERRANDS" bloat) || true; }

# bats test_tags=old_kernel
@test "oomkill: the victim, and the memory that its cgroup has" {
	echo +memory >"${CGROUP%/*}/cgroup.subtree_control"
	mkdir "$CGROUP"
	echo 16M >"$CGROUP/memory.max"
	watch oomkill bloat
	assert_json 'events | map([.fields.name, .fields.victim == .pid, .fields.pages])' "[[\"errands\", true, $((16 * 1024 * 1024 / $(getconf PAGESIZE)))]]"
	peer_says 1 'OOM kill of PID [0-9]+ \("errands"\), 4096 pages'
}

# bats test_tags=old_kernel
@test "execsnoop: the arguments of a new program" {
	watch execsnoop "$ERRANDS" fork
	assert_json 'events[-2:] | .[1].fields.argv, .[1].fields.ppid == .[0].pid' '["true", "two words", "3"], true'
	# bpftrace's reads the arguments before the exec, from a page that the child has not touched yet.
	peer_says 1 "^[0-9:.]+ +$(json 'events[-1] | "\(.pid) +\(.fields.ppid)"' | tr -d '"')"
}

# bats test_tags=new_kernel
@test "pidpersec: seven forks" {
	tool pidpersec -i 1000s -- "$ERRANDS" fork
	assert_json 'rows | map(.values.count)' '[7]'
	has_peers || return 0
	assert grep -qE '@: [1-9]' peer.out
}

# bats test_tags=old_kernel
@test "killsnoop: a signal that arrives, and one that has no receiver" {
	tool killsnoop -- "$ERRANDS" kill
	assert_json 'fields | map([.sig, .ret])' '[["SIGUSR1", "0"], ["SIGTERM", "-ESRCH"]]' \
		'events | .[0].fields.to == .[0].pid, .[1].fields.to' 'true, 5000000'
	peer_says 2 'errands +(10 +[0-9]+ +0|15 5000000 +-3)$'
}

# bats test_tags=new_kernel
@test "naptime: both ways to sleep" {
	tool naptime -- "$ERRANDS" nap
	assert_json 'fields | map(.time)' '[12000000, 34000000]'
	peer_says 1 'errands +0\.012$'
}

# bats test_tags=old_kernel
@test "setuids: a change that works, and one that is refused" {
	tool setuids -- "$ERRANDS" setuid
	assert_json 'fields' '[{was: "root", uid: 65534, ret: "0"}, {was: "nobody", uid: 0, ret: "-EPERM"}]'
	peer_says 2 'errands +(0 +setuid +uid=65534 \(0\)|65534 +setuid +uid=0 \(-1\))'
}

# bats test_tags=new_kernel
@test "capable: the capability that a call lacked" {
	tool capable -- "$ERRANDS" setuid
	assert_json 'fields | map(select(.cap == "CAP_SYS_CHROOT"))' '[{user: "nobody", cap: "CAP_SYS_CHROOT", ret: "-EPERM"}]'
	peer_says 1 '65534 .*errands +18 +CAP_SYS_CHROOT'
}

# bats test_tags=old_kernel
@test "syscount: by call and by program" {
	tool syscount -- "$ERRANDS" syscalls
	assert_json 'rows[0:2] | map([.keys.syscall, .values.count])' '[["getppid", 500], ["fchdir", 17]]' \
		'rows | map(select(.keys.comm == "errands").values.count > 517)' '[true]'
	peer_says 1 '^@syscall\[110\]: 50[0-9]$'
}

# bats test_tags=old_kernel
@test "errsnoop: the call that fails most" {
	tool errsnoop -- "$ERRANDS" syscalls
	assert_json 'rows[0] | .keys, .values.count' '{comm: "errands", syscall: "fchdir", error: "-EBADF"}, 17'
}

@test "offcputime: the wait for a pipe has both its stacks" {
	tool offcputime -- "$ERRANDS" wait
	assert_json 'rows | map(select(.keys.ustack | names | any(. == "await_byte"))) | max_by(.values.sum) |
		.values.sum > 3e8, (.keys.kstack | names | any(endswith("pipe_read")))' 'true, true'
}

# bats test_tags=old_kernel
@test "wakeuptime: who ended the wait for a pipe" {
	tool wakeuptime -- "$ERRANDS" wait
	assert_json 'rows | map(select(.keys.kstack | names | any(endswith("pipe_write"))) | [.keys.target, .keys.waker, .values.sum > 3e8])' '[["errands", "waker", true]]'
}

# bats test_tags=old_kernel
@test "runqlat: one wait of 300 ms behind a real-time task" {
	tool runqlat -- "$ERRANDS" hog
	assert_json 'rows[0].values.hist | map(select(.min > 2e8 and .count > 0) | [.min, .count])' '[[268435456, 1]]'
	peer_says 1 '^\[256K, 512K\) +[1-9]'
}

# bats test_tags=old_kernel
@test "futexctn: the wait for a mutex, with its stack" {
	tool futexctn -- "$ERRANDS" contend
	assert_json 'rows[0] | .values.count, .values.sum > 3e8, (.keys.ustack | names | any(. == "wants_ledger"))' '1, true, true'
}

# bats test_tags=new_kernel
@test "tcpconnect: IPv4 and IPv6 in one event" {
	tool tcpconnect -- "$SOCKETS" talk
	assert_json 'events | map([.event, .fields.remote, (.fields.local | sub("[0-9]+$"; ""))])' \
		'[["tcp_connect", "127.0.0.1:4747", "127.0.0.1:"], ["tcp_connect", "[::1]:4747", "[::1]:"]]'
	for local in $(json 'fields[].local | split(":")[-1] | tonumber'); do peer_says 1 "sockets .* $local .* 4747"; done
}

# bats test_tags=old_kernel
@test "tcpaccept: both ends, and the backlog" {
	tool tcpaccept -- "$SOCKETS" talk
	assert_json 'fields | map([.local, .queued, .backlog])' '[["127.0.0.1:4747", 0, 7], ["[::1]:4747", 0, 7]]'
	for remote in $(json 'fields[].remote | split(":")[-1] | tonumber'); do peer_says 1 "sockets .* $remote .* 4747 +0/7"; done
}

# bats test_tags=new_kernel
@test "tcplife: the bytes and the duration of both ends, with their process" {
	watch tcplife "$SOCKETS" talk
	# The counts can include a SYN and a FIN.
	assert_json 'fields | map([(.remote | sub(":[0-9]{5}$"; "")), (.sent, .received | . - . % 10)]) | sort' \
		'[["127.0.0.1", 300, 1000], ["127.0.0.1:4747", 1000, 300], ["[::1]", 300, 1000], ["[::1]:4747", 1000, 300]]' \
		'fields | map([.comm, .latency >= 5e7]) | unique' '[["sockets", true]]'
	peer_says 4 ' 4747 '
}

@test "tcpdrop: packets to a closed port" {
	watch tcpdrop "$SOCKETS" refused
	assert_json 'fields | map([.reason, .to, .dport])' '[["SKB_DROP_REASON_NO_SOCKET", "127.0.0.1", 4747], ["SKB_DROP_REASON_NO_SOCKET", "::1", 4747]]'
	# bpftrace's looks at the packet's socket, and these have none.
	peer_says 0 4747
}

# bats test_tags=old_kernel
@test "tcpretrans: a SYN that a full queue dropped" {
	watch tcpretrans "$SOCKETS" overflow
	assert_json 'fields | map([.remote, .state]) | unique' '[["127.0.0.1:4747", "TCP_SYN_SENT"], ["[::1]:4747", "TCP_SYN_SENT"]]'
	peer_says "$(json 'events | length')" ':4747 +SYN_SENT'
}

# bats test_tags=new_kernel
@test "tcpsynbl: a queue that fills" {
	watch tcpsynbl "$SOCKETS" queue
	assert_json 'rows | map([.keys, (.values.hist | map([.min, .count]))])' '[[{local: "127.0.0.1:4747", backlog: 7}, [[0, 1], [1, 1], [2, 2]]]]'
	peer_says 4 '^@backlog\[7\]|^\[[01]\] +1 |^\[2, 4\) +2 '
}

# bats test_tags=old_kernel
@test "undump: a message with a NUL in it, which is read in two parts" {
	tool undump -- "$SOCKETS" unix
	assert_json 'fields | map([.bytes, .offset, .text, .data])' '[[5, 0, "hi", "6869007468"], [3, 5, "ere", "657265"]]'
	peer_says 2 'sockets .* 8 +hi\\x00there'
}

# bats test_tags=new_kernel
@test "funclatency, stackcount and funccount take a function of the kernel" {
	tool funclatency hrtimer_nanosleep -- "$ERRANDS" nap
	assert_json 'rows[0].values | .count, .avg >= 23e6' '2, true'
	tool stackcount hrtimer_nanosleep -- "$ERRANDS" nap
	assert_json 'rows | map([.values.count, (.keys.kstack | names[0])])' '[[1, "hrtimer_nanosleep"], [1, "hrtimer_nanosleep"]]'
	tool funccount 't:syscalls:sys_enter_{getppid,fchdir}' -- "$ERRANDS" syscalls
	assert_json counts '{sys_enter_getppid: 500, sys_enter_fchdir: 17}'
}

# bats test_tags=new_kernel
@test "a socket that a field shows as its address is still the key of a mark" {
	start_bprobe tracer --json 'p:tcp_set_state if state == TCP_ESTABLISHED => mark life(sk)' \
		'p:tcp_set_state sk:sockaddr $latency if state == TCP_CLOSE since life(sk) => print; count() by sk'
	"$SOCKETS" talk
	stop tracer
	assert_json 'fields | map(select(.sk | endswith(":4747")) | [.sk, .latency >= 5e7])' '[["127.0.0.1:4747", true], ["[::1]:4747", true]]' \
		'rows | map(.keys.sk | select(endswith(":4747"))) | sort' '["127.0.0.1:4747", "[::1]:4747"]'
}

# bats test_tags=new_kernel
@test "str() as the first field of a kernel probe gets its hint" {
	bprobe explain 'p:do_sys_openat2 str(arg1)'
	assert_stderr_has "did you mean '\$arg2:string'?"
}
