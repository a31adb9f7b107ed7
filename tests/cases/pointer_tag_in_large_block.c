/* The only pointer to each large block is tagged: with a counter at its start, and deep inside it
 * with a NaN box, a small number or a top byte. */
#include "case.h"

#define ADDRESS_MASK (((uintptr_t)1 << 47) - 1)

enum { SIZE = 300000, DEEP = 150000 };

static const struct {
    uintptr_t tag;
    size_t offset;
} forms[] = {
    { 0x1234UL << 48, 0 },    { 0xbeefUL << 48, 64 },    { 0x5a5aUL << 48, SIZE },
    { 0x7ff8UL << 48, DEEP }, { 0xfffa8UL << 44, DEEP }, { 0x7ff1UL << 48, DEEP },
    { 1UL << 47, DEEP },      { 5UL << 48, DEEP },       { 0xffUL << 48, DEEP },
    { 0x5aUL << 56, DEEP },   { 1UL << 63, DEEP },
};

static uintptr_t *volatile values;

NOINLINE static void store(void)
{
    values = must_alloc(COUNT(forms) * sizeof *values);
    for (unsigned i = 0; i < COUNT(forms); i++)
        values[i] = ((uintptr_t)block_new_sized(SIZE, i) + forms[i].offset) | forms[i].tag;
}

int main(void)
{
    store();
    churn();
    for (int i = 0; i < 64; i++)
        memset(must_alloc(SIZE), 0x5d, SIZE);
    for (unsigned i = 0; i < COUNT(forms); i++)
        block_check_sized((char *)(values[i] & ADDRESS_MASK) - forms[i].offset, SIZE, i);
    return pass();
}
