/* Collection by reference counts, to compare with tracing. */
#ifndef HEAP_LAB_COUNTING_H
#define HEAP_LAB_COUNTING_H

/* Frees each block that nothing leads to, then each that only those led to, and so on. */
void counting_collect(void);

#endif
