/* Memory of Besom's that lies among the program's mappings, so that collections scan it. */
#ifndef BESOM_LEAKS_GUARDED_MAPPING_H
#define BESOM_LEAKS_GUARDED_MAPPING_H

#include "base/compiler.h"

/* The start of that many zeroed bytes, a whole number of pages; or 0 if there is no memory. */
uintptr_t guarded_mapping_create(size_t size);

#endif
