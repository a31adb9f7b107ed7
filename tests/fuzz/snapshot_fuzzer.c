/* A snapshot goes through each subcommand that reads one. */
#include "fuzzer.h"

#include "snapshot/snapshot.h"
#include "support/subcommand.h"
#include "support/support.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed);

/* Where a random whole record of the type starts, or 0. */
static size_t pick_record(const uint8_t *bytes, size_t size, uint32_t type, unsigned *seed)
{
    size_t picked = 0;
    int seen = 0;
    struct snapshot_record record;
    for (size_t at = sizeof(struct snapshot_header); at + sizeof record <= size;
         at += sizeof record + record.size) {
        memcpy(&record, bytes + at, sizeof record);
        if (record.type == type && at + sizeof record + record.size <= size &&
            rand_r(seed) % ++seen == 0)
            picked = at;
    }
    return picked;
}

/* Most blind changes break the file's outline and never reach the analyses, so most of these stay
 * within one record and keep its size right. */
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t most, unsigned seed)
{
    size_t at = pick_record(bytes, size, (uint32_t)rand_r(&seed) % SNAPSHOT_FAILURE, &seed);
    if (!at || size >= most)
        return LLVMFuzzerMutate(bytes, size, most);
    struct snapshot_record record;
    memcpy(&record, bytes + at, sizeof record);
    uint8_t *content = bytes + at + sizeof record;
    size_t rest = size - at - sizeof record - record.size;
    uint8_t *parked = memmove(bytes + most - rest, content + record.size, rest);
    record.size = (uint32_t)LLVMFuzzerMutate(content, record.size, (size_t)(parked - content));
    memmove(content + record.size, parked, rest);
    memcpy(bytes + at, &record, sizeof record);
    return at + sizeof record + record.size + rest;
}

/* Each flag that names a file to write is given `output`. */
static void run(const struct subcommand *subcommand, const char *path, const char *operand,
                const char *output)
{
    const char *operands[] = { path, operand };
    struct arguments arguments = { .files = { operands, operand ? 2 : 1 } };
    const char *suppressions = "tests/fuzz/snapshot.supp";
    for (size_t index = 0; index < MOST_FLAGS && subcommand->flags[index].name; index++) {
        const char *name = subcommand->flags[index].name;
        if (strcmp(name, "suppressions") == 0)
            arguments.repeats[index] = (struct words){ &suppressions, 1 };
        else if (strstr("json folded gen-suppressions output", name))
            arguments.flags[index] = output;
    }
    int status = subcommand->run(&arguments);
    REQUIRE(status == EXIT_SUCCESS || status == EXIT_LEAKS);
}

static void ask_why_of_a_block(const char *path)
{
    struct call_stacks names = { .symbols = symbols_new() };
    struct snapshot snapshot;
    snapshot_load(&snapshot, &names, path);
    if (snapshot.block_count) {
        char *address = text_format("%#lx", snapshot.addresses[snapshot.block_count / 2]);
        run(&why_subcommand, path, address, NULL);
        free(address);
    }
    snapshot_free(&snapshot);
    call_stacks_free(&names);
}

void fuzz_file(const char *path)
{
    char output[32];
    snprintf(output, sizeof output, "/proc/self/fd/%d", memfd_create("output", 0));
    run(&leaks_subcommand, path, NULL, output);
    may_refuse = false;
    run(&leaks_subcommand, path, path, output);
    run(&diff_subcommand, path, path, output);
    run(&view_subcommand, path, NULL, output);
    ask_why_of_a_block(path);
    may_refuse = true;
    run(&why_subcommand, path, "malloc", output);
}
