/* What several of the library's calls need. */
#pragma once

#include "api/handles.h"

/* Copies a caller's struct, which starts with its size and may be of another version. */
FALLIBLE copy_sized(void *ours, size_t size, const void *theirs);
bool needs_user_symbols(const struct model *model);
/* Keeps the files for naming addresses, since a process can end before they are named. */
void prepare_for_user_symbols(struct bprobe_session *session);
FALLIBLE require_running_kernel(const struct bprobe_session *session);
FALLIBLE write_buffer(int fd, struct buffer *buffer);
FALLIBLE require_text_or_json(enum bprobe_format format);
/* Fills in as much of a caller's struct as its size says that it has. */
void give_sized(void *theirs, const void *ours, size_t size);
/* The keys of an action that aggregates, and then its aggregates. False past the last. */
bool describe_row_field(const struct action_ir *action, size_t index, struct bprobe_field *field);
/* Chooses the files whose unwind rows BPF gets before the first hit. */
void list_stack_files(struct bprobe_session *session);
