/* What the command does about descriptors, before anything else. */
#pragma once

/* Exits if the limit on descriptors is too low to work with. */
void prepare_descriptors(void);
/* Restores the inherited limit for a child, which may use select(). */
void restore_descriptor_limit(void);
