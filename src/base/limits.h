/* The limits that several stages share. docs/limits.md lists them, and the others. */
#pragma once

#define SPEC_LENGTH_MAX 16384
#define SPEC_COUNT_MAX 32768
#define SPEC_FILE_SIZE_MAX (16u << 20)
#define LIST_LENGTH_MAX 1024
#define NESTING_MAX 64
#define STEP_COUNT_MAX 8192
#define FIELD_COUNT_MAX 128
#define ARRAY_LENGTH_MAX 1024
#define SITE_COUNT_MAX 100000
#define FIXED_RECORD_MAX 16384
#define MAXACTIVE_MAX 4096
#define KERNEL_STACK_WORDS 2048
#define MARK_KEY_COUNT_MAX 8
#define LINEAR_BUCKET_MAX 1000
#define ERRNO_MAX 200
#define SAMPLE_RATE_MAX 25000

#define ITEM_COUNT_DEFAULT 16
#define ITEM_COUNT_MAX 4096
#define STRING_SIZE_DEFAULT 4096
#define STRING_SIZE_MAX 65536
#define RING_SIZE_DEFAULT (8u << 20)
#define RING_SIZE_FOR_STACKS (32u << 20)
#define RING_SIZE_MAX (1u << 30)
#define KEY_COUNT_DEFAULT 16384
#define STACK_ROW_COUNT_DEFAULT 262144
#define KEY_COUNT_MAX (1u << 22)
#define PENDING_CALL_MAX 32768
#define PENDING_EXIT_MAX (1 << 20)
#define STACK_COPY_SIZE 32768
#define SAVED_STACK_COPY_SIZE 7168
#define UNWOUND_FILE_MAX 8192
#define UNWIND_NODE_MAX 32768
/* For how many bytes of code BPF gets its rows before the first hit. */
#define PRELOAD_SIZE (8u << 20)
#define PINNED_PRELOAD_SIZE (128u << 20)
#define FILE_COPY_SIZE_MAX (16u << 20)
#define FILE_COPIES_SIZE_MAX (64u << 20)
#define PREALLOCATED_SIZE_MAX (256u << 20)
#define FOLLOWED_PROCESS_MAX 65536
/* How many frames of bprobe's own and of a tracepoint's glue can be on top of a kernel stack. */
#define OWN_FRAMES_MAX 8
