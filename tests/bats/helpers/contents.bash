# For the programs of tests/fixtures/contents.

CONTENTS=$FIXTURES/contents
NEWEST_RUSTC=$CONTENTS/rustc-newest

# on 'PROGRAM [ARG...]' ARG...: traces a run of it. In a spec, @ stands for its path.
on() {
	local command
	read -ra command <<<"$CONTENTS/$1"
	shift
	trace "${@/@/${command[0]}}" -- "${command[@]}"
}

need_newest_rust() {
	[ -x "$NEWEST_RUSTC" ] || skip 'the newest Rust is fetched with micromamba, which this machine lacks'
}
