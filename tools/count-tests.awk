# Sums TAP files, one a suite. A suite fails too if it ran nothing, ran less than it planned, or
# ended badly with no failed test to show for it.

function fail(suite, what) {
	failed++
	print "FAILED [" substr(suite, 1, length(suite) - length(".tap")) "] " what
}

# The end of a long log is what gets read, so the start of each failure's story is repeated there.
/^(not )?ok / { told = /^not/ ? 0 : 8 }
/^# / && has_failure[FILENAME] && told++ < 8 { print substr($0, 1, 200) }
/^1\.\.[0-9]+/ { planned[FILENAME] += substr($1, 4) }
/^(not )?ok [0-9]/ { seen[FILENAME]++ }
/^ok [0-9]/ && tolower($0) ~ /# skip/ { skipped++; next }
/^ok [0-9]/ { passed++; ran[FILENAME]++ }
/^not ok [0-9]/ { fail(FILENAME, $0); ran[FILENAME]++; has_failure[FILENAME] = 1 }
/^Bail out!/ { bailed[FILENAME] = $0 }

END {
	for (at = 1; at < ARGC; at++) {
		suite = ARGV[at]
		if (!ran[suite])
			fail(suite, "no test ran")
		else if (seen[suite] != planned[suite])
			fail(suite, seen[suite] " of " planned[suite] + 0 " tests ran")
		else if (suite in bailed && !has_failure[suite])
			fail(suite, bailed[suite])
	}
	printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
	exit failed > 0
}
