/* Gives BPF the rows by which it unwinds, ahead of time or as the reader meets new code. */
#pragma once

#include "bpf/abi/python.h"
#include "process/files.h"

struct engine;

/* Those of the options' `stack_files`, as far as the budget goes. */
void preload_unwind_rows(struct engine *engine);
/* Those of the region around that offset in the file. A failure leaves the stacks to the reader. */
void load_unwind_rows(struct engine *engine, struct binary *binary, uint64_t offset);
/* Only tells BPF of the file, so that it knows an interpreter. */
void introduce_file(struct engine *engine, struct binary *binary);
/* NULL if BPF has given no text that id. */
const struct python_text *python_text_of(struct engine *engine, uint32_t id);
