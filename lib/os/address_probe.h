/* Finding the process's mappings with no /proc and no descriptor, by asking the kernel whether
 * ranges of addresses are taken. That tells nothing of what they are. */
#ifndef BESOM_OS_ADDRESS_PROBE_H
#define BESOM_OS_ADDRESS_PROBE_H

#include "os/mappings.h"

/* In a pause: like mappings_read, but Besom's own are left out, and each is MAPPING_UNKNOWN. */
bool mappings_probe(mapping_list *list);

#endif
