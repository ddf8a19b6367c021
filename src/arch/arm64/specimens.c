#include "arch/specimens.h"

SPECIMEN(specimen_emulated, "adr x9, .");
SPECIMEN(specimen_stepped, "mov x9, x0");
