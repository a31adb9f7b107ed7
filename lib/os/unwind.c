/* The formats are those of .eh_frame and .eh_frame_hdr in the Linux Standard Base, and of section
 * 6.4 of the DWARF standard. */
#include "os/unwind.h"

#include <string.h>

/* The only encodings understood, which are those that linkers use. */
enum { UNSIGNED_4 = 0x03, RELATIVE_4 = 0x1b, DATA_RELATIVE_4 = 0x3b, SIZE_BITS = 0x07 };

enum operation {
    NOTHING = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    SAVED_AT_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    REMEMBER = 0x0a,
    RECALL = 0x0b,
    SET_BASE = 0x0c,
    SET_BASE_REGISTER = 0x0d,
    SET_BASE_OFFSET = 0x0e,
    TOGGLE_SIGNATURE =
        0x2d, /* of the return address, which is stripped whether or not it has one */
    ARGUMENTS_SIZE = 0x2e,
    /* These three carry an operand in their low six bits. */
    ADVANCE = 0x40,
    SAVED_AT = 0x80,
    RESTORE = 0xc0,
};

enum { OPERAND_BITS = 0x3f, REMEMBERED_MOST = 4 };

struct machine {
    const uint8_t *next, *end;
    const uint8_t *code; /* the whole function */
    size_t code_size;
    uintptr_t location, target;
    uint64_t code_factor;
    intptr_t data_factor;
    struct frame_rules rules, remembered[REMEMBERED_MOST];
    size_t remembered_count;
};

static uint32_t read_bytes(const uint8_t **next, size_t size)
{
    uint32_t value = 0;
    memcpy(&value, *next, size);
    *next += size;
    return value;
}

static uint64_t read_leb128(const uint8_t **next, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*next)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        shift += 7;
    } while (byte & 0x80 && shift < 63);
    return is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

/* The saved registers lie together, but on AArch64 that may be at the far end of a large frame. */
static void note_saved_word(uint64_t *saved_words, size_t word)
{
    if (!*saved_words)
        *saved_words = size_excess(word, SAVED_WORD_BITS / 2) << SAVED_WORD_BITS;
    word -= *saved_words >> SAVED_WORD_BITS;
    if (word < SAVED_WORD_BITS)
        *saved_words |= (uint64_t)1 << word;
}

static void set_saved(struct frame_rules *rules, uint64_t number, intptr_t offset)
{
    if (offset < 0)
        note_saved_word(&rules->saved_words, (size_t)-offset / sizeof(uintptr_t));
    if (number == DWARF_FRAME_POINTER)
        rules->frame_pointer_offset = offset;
    else if (number == DWARF_RETURN_ADDRESS)
        rules->return_address_offset = offset;
}

static uint64_t read_register(const uint8_t **next, uint8_t operation)
{
    return operation >= ADVANCE ? operation & OPERAND_BITS : read_leb128(next, false);
}

static bool execute(struct machine *machine, uint8_t byte)
{
    const uint8_t **next = &machine->next;
    struct frame_rules *rules = &machine->rules;
    uint64_t number;
    switch (byte >= ADVANCE ? byte & RESTORE : byte) {
    case ADVANCE:
        machine->location += (byte & OPERAND_BITS) * machine->code_factor;
        return true;
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        machine->location +=
            read_bytes(next, (size_t)1 << (byte - ADVANCE_1)) * machine->code_factor;
        return true;
    case SAVED_AT:
    case SAVED_AT_EXTENDED:
        number = read_register(next, byte);
        set_saved(rules, number, (intptr_t)read_leb128(next, false) * machine->data_factor);
        return true;
    case RESTORE:
    case RESTORE_EXTENDED:
        set_saved(rules, number = read_register(next, byte), 0);
        return number != DWARF_RETURN_ADDRESS || !CALL_PUSHES_RETURN_ADDRESS;
    case UNDEFINED:
        set_saved(rules, number = read_register(next, byte), 0);
        rules->is_outermost |= number == DWARF_RETURN_ADDRESS;
        return true;
    case SET_BASE:
        rules->base_register = read_leb128(next, false);
        rules->base_offset = (intptr_t)read_leb128(next, false);
        return true;
    case SET_BASE_REGISTER:
        rules->base_register = read_leb128(next, false);
        return true;
    case SET_BASE_OFFSET:
        rules->base_offset = (intptr_t)read_leb128(next, false);
        return true;
    case REMEMBER:
        if (machine->remembered_count == REMEMBERED_MOST)
            return false;
        machine->remembered[machine->remembered_count++] = *rules;
        return true;
    case RECALL:
        if (machine->remembered_count == 0)
            return false;
        *rules = machine->remembered[--machine->remembered_count];
        return true;
    case ARGUMENTS_SIZE:
        read_leb128(next, false);
        return true;
    default:
        return byte == NOTHING || byte == TOGGLE_SIGNATURE;
    }
}

static bool run(struct machine *machine)
{
    while (machine->next < machine->end && machine->location <= machine->target)
        if (!execute(machine, *machine->next++))
            return false;
    return true;
}

static void open_entry(struct machine *machine, const uint8_t *entry)
{
    machine->next = entry;
    size_t length = read_bytes(&machine->next, 4);
    machine->end = machine->next + length;
}

/* Of the letters after 'z', each of which describes some data, only 'R' matters. 'B' and 'G'
 * come after it, and say how the frame is signed and tagged. */
static bool has_usual_encoding(const char *letter, const uint8_t *data)
{
    for (; *letter == 'P' || *letter == 'L'; letter++, data++)
        if (*letter == 'P')
            data += (*data & SIZE_BITS) == UNSIGNED_4 ? 4 : sizeof(uintptr_t);
    return *letter == 'R' && !letter[1 + strspn(letter + 1, "BG")] && *data == RELATIVE_4;
}

static bool run_common_entry(struct machine *machine, const uint8_t *entry)
{
    open_entry(machine, entry);
    const char *augmentation = (const char *)machine->next + 5;
    if (machine->next[4] != 1 || *augmentation != 'z')
        return false;
    machine->next = (const uint8_t *)augmentation + strlen(augmentation) + 1;
    machine->code_factor = read_leb128(&machine->next, false);
    machine->data_factor = (intptr_t)read_leb128(&machine->next, true);
    bool usual_column = *machine->next++ == DWARF_RETURN_ADDRESS;
    uint64_t data_size = read_leb128(&machine->next, false);
    const uint8_t *data = machine->next;
    machine->next += data_size;
    return usual_column && has_usual_encoding(augmentation + 1, data) && run(machine);
}

static bool run_function_entry(struct machine *machine, const uint8_t *entry)
{
    const uint8_t *field = entry + 4;
    const uint8_t *common = entry + 4 - read_bytes(&field, 4);
    if (!run_common_entry(machine, common))
        return false;
    open_entry(machine, entry);
    machine->code = entry + 8 + (int32_t)read_bytes(&field, 4);
    machine->code_size = read_bytes(&field, 4);
    machine->location = (uintptr_t)machine->code;
    bool covers = machine->target - machine->location < machine->code_size;
    uint64_t data_size = read_leb128(&field, false);
    machine->next = field + data_size;
    return covers && run(machine);
}

/* The last entry that starts at or before the instruction. */
static const uint8_t *find_function_entry(uintptr_t instruction)
{
    static const uint8_t usual_header[] = { 1, RELATIVE_4, UNSIGNED_4, DATA_RELATIVE_4 };
    const uint8_t *index = glibc_find_object(instruction).index;
    if (!index || memcmp(index, usual_header, sizeof usual_header) != 0)
        return NULL;
    const uint8_t *next = index + 8;
    size_t high = read_bytes(&next, 4);
    const int32_t(*table)[2] = (const void *)next;
    size_t low = 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)(index + table[middle][0]) <= instruction)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? index + table[low - 1][1] : NULL;
}

static bool read_saved(uintptr_t base, intptr_t offset, struct range readable, uintptr_t *value)
{
    uintptr_t address = base + (uintptr_t)offset;
    if (address % sizeof *value || !range_contains(readable, address))
        return false;
    *value = *(const uintptr_t *)address;
    return true;
}

static enum unwind_result find_rules(struct machine *machine)
{
    const uint8_t *entry = find_function_entry(machine->target);
    if (!entry || !run_function_entry(machine, entry))
        return UNWIND_UNKNOWN;
    if (machine->rules.is_outermost)
        return UNWIND_OUTERMOST;
    uint64_t base = machine->rules.base_register;
    return base == DWARF_STACK_POINTER || base == DWARF_FRAME_POINTER ? UNWIND_STEPPED
                                                                      : UNWIND_UNKNOWN;
}

enum unwind_result unwind_find_rule(uintptr_t instruction, struct unwind_rule *rule)
{
    struct machine machine = { .target = instruction };
    enum unwind_result result = find_rules(&machine);
    const struct frame_rules *rules = &machine.rules;
    size_t words = (size_t)-rules->return_address_offset / sizeof(uintptr_t);
    *rule = (struct unwind_rule){ (int32_t)rules->base_offset, (int16_t)rules->frame_pointer_offset,
                                  words & INT16_MAX, rules->base_register == DWARF_FRAME_POINTER };
    bool fits = rule->base_offset == rules->base_offset &&
                rule->frame_pointer_offset == rules->frame_pointer_offset &&
                rule->return_address_words == words &&
                (CALL_PUSHES_RETURN_ADDRESS ? words == 1 : words > 0);
    return result == UNWIND_STEPPED && !fits ? UNWIND_UNKNOWN : result;
}

bool unwind_covers(uintptr_t instruction)
{
    return find_rules(&(struct machine){ .target = instruction }) != UNWIND_UNKNOWN;
}

static struct unwind_recipe find_recipe(uintptr_t instruction)
{
    struct machine machine = { .target = instruction };
    enum unwind_result result = find_rules(&machine);
    /* A frame found by its frame pointer leads on even if it has moved the stack pointer into an
     * array of its own, above its other variables. */
    if (result == UNWIND_STEPPED && machine.rules.base_register == DWARF_FRAME_POINTER &&
        code_may_load_stack_pointer(machine.code, machine.code_size))
        result = UNWIND_UNKNOWN;
    return (struct unwind_recipe){ instruction, result, machine.rules };
}

static uintptr_t base_of(const struct frame_rules *rules, const struct frame *frame)
{
    bool is_stack_pointer = rules->base_register == DWARF_STACK_POINTER;
    return (is_stack_pointer ? frame->stack_pointer : frame->frame_pointer) +
           (uintptr_t)rules->base_offset;
}

/* The innermost function may have it in a register still, and have no frame at all. */
static bool find_return_address(const struct frame_rules *rules, struct frame *frame,
                                uintptr_t base, struct range readable)
{
    if (rules->return_address_offset)
        return base > frame->stack_pointer &&
               read_saved(base, rules->return_address_offset, readable, &frame->instruction);
    if (!frame->link || base < frame->stack_pointer)
        return false;
    frame->instruction = frame->link;
    return true;
}

static enum unwind_result follow(const struct unwind_recipe *recipe, struct frame *frame,
                                 struct range readable)
{
    const struct frame_rules *rules = &recipe->rules;
    if (recipe->result != UNWIND_STEPPED)
        return recipe->result;
    uintptr_t base = base_of(rules, frame);
    if (!find_return_address(rules, frame, base, readable) ||
        (rules->frame_pointer_offset &&
         !read_saved(base, rules->frame_pointer_offset, readable, &frame->frame_pointer)))
        return UNWIND_UNKNOWN;
    frame->instruction = return_address_unsigned(frame->instruction) - 1;
    frame->link = 0;
    frame->stack_pointer = base;
    return UNWIND_STEPPED;
}

enum unwind_result unwind_step_noting(struct frame *frame, struct range readable,
                                      uint64_t *saved_words)
{
    struct unwind_recipe recipe = find_recipe(frame->instruction);
    enum unwind_result result = follow(&recipe, frame, readable);
    if (result == UNWIND_STEPPED)
        *saved_words = recipe.rules.saved_words;
    return result;
}

enum unwind_result unwind_step_recalling(struct unwind_memory *memory, struct frame *frame,
                                         struct range readable)
{
    struct unwind_recipe *recipe = &memory->recipes[frame->instruction % COUNT_OF(memory->recipes)];
    if (recipe->instruction != frame->instruction || !frame->instruction)
        *recipe = find_recipe(frame->instruction);
    return follow(recipe, frame, readable);
}

enum unwind_result unwind_step(struct frame *frame, struct range readable)
{
    uint64_t saved_words;
    return unwind_step_noting(frame, readable, &saved_words);
}

enum unwind_result unwind_step_asking(struct frame *frame, bool (*is_readable)(uintptr_t address))
{
    struct machine machine = { .target = frame->instruction };
    enum unwind_result result = find_rules(&machine);
    const struct frame_rules *rules = &machine.rules;
    uintptr_t base = base_of(rules, frame);
    if (result == UNWIND_STEPPED && !(is_readable(base + (uintptr_t)rules->return_address_offset) &&
                                      (!rules->frame_pointer_offset ||
                                       is_readable(base + (uintptr_t)rules->frame_pointer_offset))))
        return UNWIND_UNKNOWN;
    return follow(&(struct unwind_recipe){ frame->instruction, result, *rules }, frame,
                  (struct range){ 0, UINTPTR_MAX });
}
