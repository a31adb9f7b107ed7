/* The part of the bridge that finds and describes libgc's objects. */
#ifndef BESOM_API_LIBGC_GUESTS_H
#define BESOM_API_LIBGC_GUESTS_H

#include "api/libgc_bridge.h"

uintptr_t guest_start_of(const void *address);
struct block_facts guest_describe(const void *address);
struct block_facts guest_free(void *pointer);
void guests_visit_in_pause(bool are_marked, guest_visitor *visit, void *context);
void guests_visit_marked(guest_visitor *visit, void *context);

#endif
