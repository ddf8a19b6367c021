# The rows of verdicts.tsv whose verdict matches a pattern, with the fixture filled in.
verdict_rows() {
	local offset semaphore arch=''
	! on_arm64 || arch="s/%si/$ARG2/g; s/%di/$ARG1/g; s/%dx/$ARG3/g; s/%rsi/%w1/; s/__x64_sys/$SYS/
		s/%ax %bx.*/%x0 %x1:u16 %x2:s32 %x8:x8 %x14 %x29 %x30 %sp %pc %pstate:s16/"
	offset=$(file_offset "$PUPPET" step)
	semaphore=$(file_offset "$PUPPET" puppet_first_semaphore)
	sed -nE -e "$arch" -e "s|\{EXE\}|$PUPPET|; s|\{OFFSET\}|$offset|; s|\{DECIMAL\}|$((offset))|
		s|\{SEMAPHORE\}|$semaphore|; s/^($1)\t//p" "$ROOT/tests/bats/verdicts.tsv"
}
