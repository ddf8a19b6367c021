/* Names for the frames of Python code, which BPF has read at the hit. */
#pragma once

#include "stack/source.h"

frame_source add_python_frame;
