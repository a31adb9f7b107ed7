#include "audit/findings.h"

#include "audit/account.h"
#include "leaks/modules.h"
#include "leaks/sites.h"
#include "os/address_map.h"

#include <string.h>

/* Where the ledger has what this process, or one that it was forked from, has written. Guarded by
 * the collector's lock. */
static struct address_map written_modules, written_stacks, written_groups;

/* Where that many bytes of the ledger's data lie, or 0. */
static uint32_t reserve(size_t size)
{
    size = align_up(size, sizeof(uint64_t));
    uint64_t place = atomic_fetch_add(&ledger->data_used, size) + sizeof(uint64_t);
    return place + size <= LEDGER_DATA_BYTES ? (uint32_t)place : 0;
}

static uint32_t write_once(struct address_map *written, uint32_t number,
                           uint32_t (*write)(uint32_t number))
{
    const uintptr_t *known = number ? address_map_find(written, number) : NULL;
    if (!number || known)
        return known ? (uint32_t)*known : 0;
    uint32_t place = write(number);
    address_map_put(written, number, place);
    return place;
}

static uint32_t write_module(uint32_t number)
{
    const struct module *module = module_at(number);
    size_t path_size = strlen(module->path) + 1;
    uint32_t place = reserve(sizeof(struct ledger_module) + path_size);
    if (!place)
        return 0;
    struct ledger_module *copy = (struct ledger_module *)&ledger->data[place];
    copy->description = module->description;
    memcpy(copy->path, module->path, path_size);
    return place;
}

static uint32_t write_stack(uint32_t number)
{
    const struct site *site = site_at(number);
    uint32_t place =
        reserve(sizeof(struct ledger_stack) + site->depth * sizeof(struct snapshot_frame));
    if (!place)
        return 0;
    struct ledger_stack *copy = (struct ledger_stack *)&ledger->data[place];
    *copy = (struct ledger_stack){ site->allocator, site->depth };
    for (size_t index = 0; index < site->depth; index++) {
        copy->frames[index] = site_frame(site, index);
        copy->frames[index].module =
            write_once(&written_modules, copy->frames[index].module, write_module);
    }
    return place;
}

static uintptr_t key_of(const struct finding *finding)
{
    return ((finding->size * EVENT_COUNT + finding->event) * 0x9e3779b97f4a7c15U + finding->site)
               << 1 |
           1;
}

/* Two groups may have one key, and then the command merges what that has split. */
static struct ledger_group *find_group(const struct finding *finding, uint32_t stack)
{
    const uintptr_t *known = address_map_find(&written_groups, key_of(finding));
    struct ledger_group *group = known ? &ledger->groups[*known] : NULL;
    return group && group->size == finding->size && group->stack == stack &&
                   group->event == finding->event
               ? group
               : NULL;
}

static struct ledger_group *add_group(const struct finding *finding, uint32_t stack)
{
    uint64_t index = ledger->groups_used++;
    if (index >= LEDGER_GROUPS)
        return NULL;
    struct ledger_group *group = &ledger->groups[index];
    group->size = finding->size;
    group->example_address = finding->address;
    group->example_process = account_process();
    group->stack = stack;
    group->event = finding->event;
    address_map_put(&written_groups, key_of(finding), index);
    return group;
}

void finding_report(const struct finding *finding)
{
    if (!ledger)
        return;
    ledger->findings++;
    ledger->findings_by_cure[finding->cure]++;
    uint32_t stack = write_once(&written_stacks, finding->site, write_stack);
    struct ledger_group *group = find_group(finding, stack);
    if (group || (group = add_group(finding, stack)))
        group->count++;
}
