/* Recognises an interpreter of CPython, and finds where it keeps its frames. */
#pragma once

#include "bpf/abi/python.h"
#include "elf/binary.h"

bool is_python(struct binary *binary);
/* An error for a version whose layout is not known. */
FALLIBLE read_python_layout(struct binary *binary, struct python_layout *layout);
