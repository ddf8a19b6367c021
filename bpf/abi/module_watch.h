/* The state of kernel modules as they load and unload. Pinned sets store these layouts. */
#pragma once

#include <linux/types.h>

#define MODULE_CHANGE_COUNT 512
#define NAME_HASH_START 0xcbf29ce484222325ull

/* FNV-1a. A symbol's key is the hash of its module's name and its own, each with its NUL. */
static inline __u64 hash_more(__u64 hash, char character)
{
	return (hash ^ (__u8)character) * 0x100000001b3ull;
}

/*
 * The entry under a module's own hash describes its build: `fallback` is the start of the build id
 * that the plans are for, `address` is 0 while another build is loaded, and `found_at` is when
 * another build was last loaded.
 */
struct module_symbol {
	__u64 address;	/* 0 if the module is absent, or has no single symbol of the name */
	__u64 fallback; /* the kernel's own symbol of that name, or 0 */
	__u64 found_at; /* the time of the last load that had it */
	__u64 module;	/* the hash of its name */
};

struct module_change {
	__u64 time;
	__u64 module; /* the hash of its name */
	__u64 is_load;
};

/* The latest changes, in a ring. */
struct module_log {
	__u64 count;
	struct module_change changes[MODULE_CHANGE_COUNT];
};
