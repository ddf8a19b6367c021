# Turns a page of docs/ into a man page. It knows only the Markdown that those pages use.
# usage: awk -v name=NAME -v section=N -v purpose=TEXT -f tools/ship/page.awk FILE

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function styled(text, parts, count, at, result) {
	gsub(/\]\([^)]*\.md[^)]*\)|\]\(#[^)]*\)/, "]", text)
	count = split(escaped(text), parts, "`")
	for (at = 1; at <= count; at++) {
		if (at % 2)
			gsub(/[][]|\*\*/, "", parts[at])
		result = result (at % 2 ? parts[at] : "\\fB" parts[at] "\\fR")
	}
	return result
}

function put_row(cells, count, at) {
	gsub(/\\\|/, "\001")
	count = split($0, cells, / *\| */)
	print ".TP"
	for (at = 2; at < count; at++) {
		gsub(/\001/, "|", cells[at])
		print (at > 3 ? ".br\n" : "") (at > 2 && count > 4 ? headings[at] ": " : "") styled(cells[at])
	}
}

BEGIN { printf ".TH %s %d\n.SH NAME\n%s \\- %s\n.SH DESCRIPTION\n", toupper(name), section, name, purpose }
/^```/ { print in_code ? ".fi\n.RE" : ".RS\n.nf"; in_code = !in_code; next }
in_code { print escaped($0); next }
/^# / { next }
/^#+ / { sub(/^#+ /, ""); print ".SH " toupper($0); next }
/^\|/ { if (++row == 1) split($0, headings, / *\| */); else if (row > 2) put_row(); next }
/^$/ { row = 0; print ".PP"; next }
/^- / { print ".IP \\(bu 2"; sub(/^- /, "") }
{ sub(/^ +/, ""); print styled($0) }
