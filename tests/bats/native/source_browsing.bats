#!/usr/bin/env bats
# lines, vars, list and explain: what they show of a program, and of a kernel that is not running.
# shellcheck disable=SC2016 # specs have a $ of their own

load ../helpers/common
load ../helpers/source

build() {
	cp "$SOURCES/awkward.c" .
	gcc -O2 -g -o app awkward.c
}

@test "lines numbers exactly the lines that a probe takes" {
	build
	bprobe lines ./app:locals
	assert_line --regexp '^ +12 +tick\(\); /\* all set \*/$'
	assert_line --regexp '^ +\}$'
	bprobe lines --json ./app:locals
	for line in $(json '.[] | select(.probeable).relative_line'); do
		"$BPROBE" explain "p:./app:locals:$line" >/dev/null
	done
	for line in $(json '.[] | select(.probeable | not).relative_line'); do
		refuses 'has no code' explain "p:./app:locals:$line"
	done
}

@test "lines of a file counts from its start, and can start anywhere" {
	build
	line=$(line_of awkward.c 'all set')
	bprobe lines --json "./app:awkward.c:$line"
	assert_json 'first | [.line, .probeable]' "[$line, true]" 'last.line' "$(wc -l <awkward.c)"
	bprobe lines ./app:awkward.c
	assert_line --regexp "^ +$line +tick"
}

@test "a source tree that has moved is found through --source-dir" {
	build
	mkdir moved
	mv awkward.c moved
	bprobe lines ./app:locals
	assert_success
	assert_stderr_has --source-dir
	assert_line --regexp '^ +12$'
	refuses --source-dir explain 'p:./app:locals;calls++*'
	bprobe explain --source-dir moved 'p:./app:locals;calls++*'
	assert_line --partial '| calls++;'
}

@test "vars gives each variable's type, and its location or why it has none" {
	build
	bprobe vars ./app:scale
	assert_line --regexp '^  double k +unavailable: in a vector register$'
	assert_line --regexp '^  struct cfg \*c +%si$'
	bprobe vars --json ./app:locals:12
	assert_json 'map([.name, .declared_type, .parameter, .available])' \
		'[["seed", "int", true, true], ["calls", "int", false, true], ["doubled", "const int", false, true],
		  ["made", "struct pair", false, true], ["word", "char[6]", false, true]]'
}

@test "list shows prototypes, and layouts that agree with the compiler" {
	build
	bprobe list -v 'p:./app:sca*'
	assert_output 'p:./app:scale  # int scale(double k, int n, struct cfg *c)'
	bprobe list './app:struct flags'
	assert_line --regexp '^ +int delta : 3; +/\* offset +4, bit 1 \*/$'
	bprobe list --json './app:struct cfg' './app:enum colour'
	assert_json 'first | [.size, (.members | map(.offset))]' '[32, [0, 4, 8, 16, 24]]' \
		'last.members | map([.name, .value])' '[["RED", 0], ["GREEN", 5], ["BLUE", -3]]'
	refuses 'has no struct absent' list './app:struct absent'
}

@test "list shows a layout from the running kernel's BTF" {
	bprobe list --json 'struct list_head'
	assert_json 'first | [.size, (.members | map(.name))]' '[16, ["next", "prev"]]'
}

@test "explain shows each site's source line and each field's location" {
	build
	bprobe explain 'p:./app:scale n c->limit k'
	assert_line --partial "awkward.c:$(grep -n 'int scale' awkward.c | cut -d: -f1)"
	assert_line --partial 'limit: double = +8(%si)'
	assert_line --partial 'k: double = unavailable: in a vector register'
}

@test "a mistyped variable gets the nearest name, local or global" {
	build
	refuses "did you mean 'doubled'" explain 'p:./app:locals:12 dubled'
	refuses "did you mean 'counter'" explain 'p:./app:locals:12 countr'
}

@test "the kernel's format says which field it cannot express" {
	build
	refuses "cannot express the field 'delta'" explain --format kernel 'p:./app:bits f->wide f->delta'
	says 'wide=+4(%di):b13@4/32 delta=?'
	refuses 'whole struct' explain --format kernel 'p:./app:by_value b'
	refuses predicate explain --format kernel 'p:./app:scale n if n > 1'
}

# bats test_tags=slow
@test "vmlinux: every site of perf probe's is found, with the same offsets" {
	needs_kernel_debug
	run "$PYTHON" "$SOURCES/against_perf.py" "$BPROBE" "$VMLINUX" "$SOURCES/kernel_places.txt"
	printf '# %s\n' "${lines[@]}" >&3
	assert_success
}

@test "vmlinux: lines, vars, list and explain work without root" {
	needs_kernel_debug
	# The cache may be in a directory that only root can enter.
	exec {kernel}<"$VMLINUX" {command}<"$BPROBE"
	as_nobody() {
		run setpriv --reuid 65534 --regid 65534 --clear-groups "/proc/self/fd/$command" "$@" --vmlinux "/proc/self/fd/$kernel"
		assert_success
	}
	as_nobody lines vfs_read
	assert_line --regexp '^ +18$'
	as_nobody vars vfs_read:18
	assert_line --regexp '^  ssize_t ret +%'
	as_nobody list 'struct sock'
	assert_line --regexp 'int sk_rcvbuf;'
	as_nobody list -v 'p:vfs_rea*'
	assert_line --partial 'ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)'
	as_nobody explain --format kernel 'p:vfs_read:18 file->f_mode jiffies'
	assert_output --regexp '^p:probe/vfs_read_L18 vfs_read\+[0-9]+ f_mode=\+68\(%[a-z0-9]+\):u32 jiffies=@jiffies[_64]*:u64$'
}

# bats test_tags=slow
@test "vmlinux: functions of one name are told apart by address, and chosen by file" {
	needs_kernel_debug
	bprobe explain --json --vmlinux "$VMLINUX" p:seq_show
	assert_json 'map(.source) | unique | length' "$(nm "$VMLINUX" | grep -c ' t seq_show$')"
	bprobe explain --format kernel --vmlinux "$VMLINUX" 'p:seq_show@fs/proc/fd.c m->count'
	assert_output --regexp '^p:probe/seq_show _text\+[0-9]+ count=\+24\(%di\):u64$'
}

# bats test_tags=plain_build
@test "vmlinux: a spec reads the units that it needs, and not the whole file" {
	needs_kernel_debug
	for spec in 'p:vfs_read $arg1' 'p:vfs_read file->f_inode->i_ino count' 'p:get_file f'; do
		run "$PYTHON" -c 'import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' "$BPROBE" explain --vmlinux "$VMLINUX" "$spec"
		assert_success
		assert [ $((output * 1024)) -lt $(($(stat -c %s "$VMLINUX") / 6)) ]
	done
}

@test "vmlinux: attach refuses a kernel that is not the running one" {
	needs_kernel_debug
	refuses 'does not match the running kernel' attach --vmlinux "$VMLINUX" 'p:vfs_read:18 ret'
}

@test "a module's file reads the same plain, in xz, in zstd, and stripped" {
	needs_kernel_debug
	cp "$DUMMY" dummy.ko
	xz -k dummy.ko
	zstd -q dummy.ko
	bprobe explain --format kernel 'p:./dummy.ko:dummy_xmit:4 skb->len numdummies'
	assert_output --regexp '^p:probe/dummy_xmit_L4 dummy:dummy_xmit\+[0-9]+ len=\+112\(%[a-z0-9]+\):u32 numdummies=@numdummies:s32$'
	plain=$output
	mkdir debug
	objcopy --only-keep-debug dummy.ko debug/dummy.ko
	strip -g dummy.ko
	for file in dummy.ko.xz dummy.ko.zst dummy.ko; do
		bprobe explain --format kernel --debug-dir debug "p:./$file:dummy_xmit:4 skb->len numdummies"
		assert_output "$plain"
	done
}
