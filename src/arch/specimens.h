/* Functions that do nothing, for timing a uprobe on their first instruction. */
#pragma once

void specimen_emulated(void);
void specimen_stepped(void);
