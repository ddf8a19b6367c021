/* Every limit that a user can meet. docs/limits.md lists the same. */
#pragma once

#define SPEC_LENGTH_MAX 16384
#define NESTING_MAX 64
#define FIELD_COUNT_MAX 128
#define ARRAY_LENGTH_MAX 1024
#define SITE_COUNT_MAX 100000
#define FIXED_RECORD_MAX 16384
#define MAXACTIVE_MAX 4096
#define KERNEL_STACK_WORDS 2048
#define MARK_KEY_COUNT_MAX 8
#define LINEAR_BUCKET_MAX 1000

#define STRING_SIZE_DEFAULT 4096
#define STRING_SIZE_MAX 65536
#define RING_SIZE_DEFAULT (8u << 20)
#define RING_SIZE_MAX (1u << 30)
#define KEY_COUNT_DEFAULT 16384
#define KEY_COUNT_MAX (1u << 22)
#define PENDING_CALL_MAX 32768
