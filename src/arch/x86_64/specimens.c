#include "arch/specimens.h"

SPECIMEN(specimen_emulated, "push %rax; pop %rax");
SPECIMEN(specimen_stepped, "mov %rdi, %rax");
