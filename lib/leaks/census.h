/* A set of blocks, numbered from 0 in address order, and the pointers between them. For one thread,
 * with the others stopped. It reads none of the heap's lists, so they may be half changed. */
#ifndef BESOM_LEAKS_CENSUS_H
#define BESOM_LEAKS_CENSUS_H

#include "leaks/labels.h"

struct counted_block {
    struct block block;
    uint32_t number;
    uint32_t site;
    size_t size; /* as requested, if that is known */
};

typedef void census_visitor(const struct counted_block *counted, void *context);

/* Counts the blocks in one of those states; with `by_labels`, only those that have one. False if
 * there is no memory. Either way census_end must follow. */
bool census_take(uint8_t states, bool by_labels);
void census_end(void);

uint32_t census_count(void);
void census_visit(census_visitor *visit, void *context);

/* The counted block that the address is in, or just past the end of if it has a label. */
bool census_find(uintptr_t address, struct counted_block *counted);

/* Visits the pointers from counted blocks to counted blocks, in the order of their sources. Of a
 * block's pointers to itself it visits only those to its start. */
typedef void edge_visitor(uint32_t source, uint32_t target, bool is_interior, void *context);
void census_visit_edges(edge_visitor *visit, void *context);

#endif
