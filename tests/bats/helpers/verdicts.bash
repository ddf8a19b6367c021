# The rows of verdicts.tsv whose verdict matches a pattern, with the fixture filled in.
verdict_rows() {
	local offset semaphore
	offset=$(file_offset "$PUPPET" step)
	semaphore=$(file_offset "$PUPPET" puppet_first_semaphore)
	sed -nE "s|\{EXE\}|$PUPPET|; s|\{OFFSET\}|$offset|; s|\{DECIMAL\}|$((offset))|
		s|\{SEMAPHORE\}|$semaphore|; s/^($1)\t//p" "$ROOT/tests/bats/verdicts.tsv"
}
