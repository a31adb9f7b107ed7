/* stdio reads and writes through libc's internal names, which cannot be interposed. The stop signal
 * restarts those calls, except on a socket with a timeout, where they fail with EINTR. So when a
 * program first sets such a timeout, the two entries of stdio's method table that make the calls
 * are replaced with ones that make them in a safe region. */
#include "glibc/loaded_object.h"
#include "interpose/interpose.h"
#include "os/signal_mask.h"
#include "roots/kernel_held.h"
#include "world/stop_signal.h"

#include <pthread.h>
#include <sys/socket.h>

/* Set before the table names the methods below. */
static word_function *_Atomic libc_read_method;
static word_function *_Atomic libc_write_method;

static long read_method(long stream, long buffer, long size)
{
    return safe_region_call(&(struct word_call){ libc_read_method, { stream, buffer, size } });
}

static long write_method(long stream, long buffer, long size)
{
    return safe_region_call(&(struct word_call){ libc_write_method, { stream, buffer, size } });
}

static void replace_methods(const struct loaded_object *libc, const char *table_name)
{
    const Elf64_Sym *symbol = loaded_object_symbol(libc, table_name);
    if (!symbol)
        return;
    _Atomic uintptr_t *methods = loaded_object_address(libc, table_name);
    struct range table = { (uintptr_t)methods, (uintptr_t)methods + symbol->st_size };
    if (!loaded_object_set_writable(libc, table, true))
        return;
    for (size_t index = 0; index < symbol->st_size / sizeof *methods; index++) {
        if (methods[index] == (uintptr_t)libc_read_method)
            methods[index] = (uintptr_t)read_method;
        else if (methods[index] == (uintptr_t)libc_write_method)
            methods[index] = (uintptr_t)write_method;
    }
    loaded_object_set_writable(libc, table, false);
}

static void replace_all_methods(void)
{
    struct loaded_object libc;
    if (!loaded_object_find_libc(&libc))
        return;
    libc_read_method = (word_function *)loaded_object_address(&libc, "_IO_file_read");
    libc_write_method = (word_function *)loaded_object_address(&libc, "_IO_file_write");
    if (!libc_read_method || !libc_write_method)
        return;
    replace_methods(&libc, "_IO_file_jumps");
    replace_methods(&libc, "_IO_wfile_jumps");
}

/* Every caller waits for it, since each may use stdio next. One in a signal handler must not find
 * its own thread half way through. */
static void shield_stdio(void)
{
    static pthread_once_t shielded = PTHREAD_ONCE_INIT;
    static atomic_bool shield_is_up; /* only saves the system calls below */
    if (shield_is_up)
        return;
    uint64_t mask = signal_mask_block_all_but(STOP_SIGNAL);
    pthread_once(&shielded, replace_all_methods);
    signal_mask_restore(mask);
    shield_is_up = true;
}

static long handle_setsockopt(struct call *call)
{
    int option = call_int(call, 2);
    if (call_int(call, 1) == SOL_SOCKET && (option == SO_RCVTIMEO || option == SO_SNDTIMEO) &&
        call->reaches_libc && kernel_held_is_recording())
        shield_stdio();
    return call_directly(call);
}

INTERPOSE(setsockopt, handle_setsockopt);
