#include "pinned/format/codes.h"

#define TO_CODE(name, number)                                                                      \
	case name:                                                                                 \
		code = number;                                                                     \
		break;
#define FROM_CODE(name, number)                                                                    \
	case number:                                                                               \
		*value = name;                                                                     \
		break;

/* The compiler checks that the first switch has every value, and the second no number twice. */
#define DEFINE_ARCHIVE(type, CODES)                                                                \
	void archive_##type(struct archive *archive, enum type *value)                             \
	{                                                                                          \
		uint64_t code = 0;                                                                 \
                                                                                                   \
		switch (*value) {                                                                  \
			CODES(TO_CODE)                                                             \
		}                                                                                  \
		switch (archive_number(archive, code)) {                                           \
			CODES(FROM_CODE) default : archive->is_damaged = true;                     \
		}                                                                                  \
	}

// clang-format off
#define STYLE_CODES(X) \
	X(STYLE_UNSIGNED, 0) \
	X(STYLE_SIGNED, 1) \
	X(STYLE_HEX, 2) \
	X(STYLE_CHAR, 3) \
	X(STYLE_FLOAT, 4) \
	X(STYLE_BITFIELD, 5) \
	X(STYLE_BIG_ENDIAN, 6) \
	X(STYLE_SYMBOL, 7) \
	X(STYLE_SYMBOL_STRING, 8) \
	X(STYLE_ERRNO, 9) \
	X(STYLE_SYSCALL, 10) \
	X(STYLE_DEVICE, 11) \
	X(STYLE_ENUM, 12) \
	X(STYLE_IP4, 13) \
	X(STYLE_IP6, 14) \
	X(STYLE_STRING, 15) \
	X(STYLE_BYTES, 16) \
	X(STYLE_ARGV, 17) \
	X(STYLE_DENTRY, 18) \
	X(STYLE_FILE, 19) \
	X(STYLE_FUNCTION, 20) \
	X(STYLE_CALLER, 21) \
	X(STYLE_SIGNAL, 22) \
	X(STYLE_USER, 23) \
	X(STYLE_DURATION, 24) \
	X(STYLE_SIZE, 25) \
	X(STYLE_FLAGS, 26) \
	X(STYLE_PATH, 27) \
	X(STYLE_FD, 28) \
	X(STYLE_SOCKADDR, 29) \
	X(STYLE_SOCKNAME, 30)
DEFINE_ARCHIVE(style, STYLE_CODES)

#define DISPLAY_KIND_CODES(X) \
	X(DISPLAY_NUMBER, 0) \
	X(DISPLAY_TEXT, 1) \
	X(DISPLAY_BYTES, 2) \
	X(DISPLAY_LITERAL, 3) \
	X(DISPLAY_TEXT_LIST, 4) \
	X(DISPLAY_STACK, 5) \
	X(DISPLAY_ARRAY, 6) \
	X(DISPLAY_STRUCT, 7) \
	X(DISPLAY_CHOICE, 8) \
	X(DISPLAY_SOCKADDR, 9) \
	X(DISPLAY_STREAM, 10) \
	X(DISPLAY_SEQUENCE, 11) \
	X(DISPLAY_RECORD, 12) \
	X(DISPLAY_VARIANT, 13)
DEFINE_ARCHIVE(display_kind, DISPLAY_KIND_CODES)

#define NOTATION_CODES(X) \
	X(NOTATION_USUAL, 0) \
	X(NOTATION_WORD, 1) \
	X(NOTATION_MANGLED, 2) \
	X(NOTATION_TUPLE, 3) \
	X(NOTATION_ENTRY, 4) \
	X(NOTATION_VARIANT, 5) \
	X(NOTATION_TYPED, 6)
DEFINE_ARCHIVE(notation, NOTATION_CODES)

#define FETCH_KIND_CODES(X) \
	X(FETCH_NUMBER, 0) \
	X(FETCH_MEMORY, 1) \
	X(FETCH_COMM, 2) \
	X(FETCH_TEXT, 3) \
	X(FETCH_BYTES, 4) \
	X(FETCH_TEXT_LIST, 5) \
	X(FETCH_KERNEL_STACK, 6) \
	X(FETCH_USER_STACK, 7) \
	X(FETCH_UNWOUND_STACK, 8) \
	X(FETCH_STREAM, 9)
DEFINE_ARCHIVE(fetch_kind, FETCH_KIND_CODES)

#define AGGREGATE_KIND_CODES(X) \
	X(AGGREGATE_COUNT_HITS, 0) \
	X(AGGREGATE_SUM, 1) \
	X(AGGREGATE_MIN, 2) \
	X(AGGREGATE_MAX, 3) \
	X(AGGREGATE_AVG, 4) \
	X(AGGREGATE_HIST, 5) \
	X(AGGREGATE_LHIST, 6) \
	X(AGGREGATE_PERCENTILE, 7)
DEFINE_ARCHIVE(aggregate_kind, AGGREGATE_KIND_CODES)

#define VERB_CODES(X) \
	X(VERB_PRINT, 0) \
	X(VERB_AGGREGATE, 1) \
	X(VERB_MARK, 2) \
	X(VERB_PUSH, 3) \
	X(VERB_UNMARK, 4) \
	X(VERB_EXIT, 5)
DEFINE_ARCHIVE(verb, VERB_CODES)

#define SITE_KIND_CODES(X) \
	X(SITE_KERNEL, 0) \
	X(SITE_USER, 1) \
	X(SITE_TRACEPOINT, 2) \
	X(SITE_SAMPLE, 3) \
	X(SITE_WATCHPOINT, 4)
DEFINE_ARCHIVE(site_kind, SITE_KIND_CODES)

#define RETURN_METHOD_CODES(X) \
	X(RETURN_BY_KERNEL, 0) \
	X(RETURN_BY_FIRST_EXITS, 1) \
	X(RETURN_BY_WAYPOINTS, 2)
DEFINE_ARCHIVE(return_method, RETURN_METHOD_CODES)

#define HEAD_FORM_CODES(X) \
	X(FORM_SHORT, 0) \
	X(FORM_KERNEL, 1) \
	X(FORM_EITHER, 2) \
	X(FORM_REMOVAL, 3)
DEFINE_ARCHIVE(head_form, HEAD_FORM_CODES)

#define MECHANISM_CODES(X) \
	X(MECHANISM_KPROBE, 0) \
	X(MECHANISM_KPROBE_EVENT, 1) \
	X(MECHANISM_KPROBE_MULTI, 2) \
	X(MECHANISM_UPROBE, 3) \
	X(MECHANISM_UPROBE_MULTI, 4) \
	X(MECHANISM_TRACEPOINT, 5) \
	X(MECHANISM_RAW_TRACEPOINT, 6) \
	X(MECHANISM_UPROBE_EVENT, 7) \
	X(MECHANISM_TRAMPOLINE, 8) \
	X(MECHANISM_SAMPLING, 9)
DEFINE_ARCHIVE(mechanism, MECHANISM_CODES)
// clang-format on
