/* What libgc.so.1 exports, with the binary interface of libgc 8.2. docs/libgc.md is the manual.
 * A program may hold its own copy of a variable, so they are never bound inside the library. */
#ifndef BESOM_LIBGC_EXPORTS_H
#define BESOM_LIBGC_EXPORTS_H

#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>

typedef void *out_of_memory_hook(size_t size);
typedef void warning_hook(char *format, uintptr_t argument);
typedef void finalizer_function(void *block, void *data);
typedef void notifier_function(void);
typedef void *callback(void *data);

struct stack_base {
    void *top;
};

enum status {
    STATUS_SUCCESS,
    STATUS_DUPLICATE,
    STATUS_NO_MEMORY,
    STATUS_UNKNOWN,
    STATUS_NOT_FOUND
};

/* A variable with a getter and a setter: X(type, name, initial value). */
#define HOOKS(X)                                     \
    X(out_of_memory_hook *, oom_fn, return_null)     \
    X(notifier_function *, finalizer_notifier, NULL) \
    X(int, finalize_on_demand, 0)                    \
    X(size_t, non_gc_bytes, 0)

/* The same for those that only tune libgc. They hold their value, and change nothing. */
#define HINTS(X)                     \
    X(int, dont_expand, 0)           \
    X(int, dont_precollect, 0)       \
    X(size_t, free_space_divisor, 3) \
    X(int, full_freq, 19)            \
    X(int, java_finalization, 1)     \
    X(size_t, max_retries, 0)        \
    X(int, no_dls, 0)                \
    X(unsigned long, time_limit, 999999)

#define DECLARE_SETTING(type, name, initial) \
    extern type GC_##name;                   \
    type GC_get_##name(void);                \
    void GC_set_##name(type value);

#pragma GCC visibility push(default)

/* settings.c */
HOOKS(DECLARE_SETTING)
HINTS(DECLARE_SETTING)
void GC_enable_incremental(void);
int GC_is_incremental_mode(void);
void GC_exclude_static_roots(void *start, void *end);
int GC_expand_hp(size_t size);
void GC_register_displacement(size_t offset);
void GC_set_allocd_bytes_per_finalizer(size_t size);
void GC_set_force_unmap_on_gcollect(int enabled);
void GC_set_markers_count(unsigned count);
void GC_set_min_bytes_allocd(size_t size);
void GC_start_mark_threads(void);

/* start.c */
void GC_init(void);
int GC_is_init_called(void);
unsigned GC_get_version(void);

/* allocation.c */
DECLARE_SETTING(int, all_interior_pointers, 1)
void *GC_malloc(size_t size);
void *GC_malloc_atomic(size_t size);
void *GC_malloc_ignore_off_page(size_t size);
void *GC_malloc_atomic_ignore_off_page(size_t size);
void *GC_malloc_uncollectable(size_t size);
void *GC_malloc_atomic_uncollectable(size_t size);
void *GC_malloc_many(size_t size);
void *GC_memalign(size_t alignment, size_t size);
int GC_posix_memalign(void **result, size_t alignment, size_t size);
char *GC_strdup(const char *text);
char *GC_strndup(const char *text, size_t most);
void *GC_realloc(void *block, size_t size);
void GC_free(void *block);
void *GC_base(void *address);
int GC_is_heap_ptr(const void *address);
size_t GC_size(const void *block);
void GC_set_max_heap_size(size_t size);

/* collection.c */
extern int GC_dont_gc;
void GC_gcollect(void);
void GC_gcollect_and_unmap(void);
int GC_try_to_collect(int (*should_stop)(void));
int GC_collect_a_little(void);
void GC_disable(void);
void GC_enable(void);
int GC_is_disabled(void);
void GC_add_roots(void *start, void *end);
void GC_remove_roots(void *start, void *end);
void GC_clear_roots(void);
void GC_end_stubborn_change(const void *block);
void GC_ptr_store_and_dirty(void *slot, const void *value);
void GC_noop1(uintptr_t word);

/* finalizers.c */
void GC_register_finalizer(void *block, finalizer_function *run, void *data,
                           finalizer_function **old_run, void **old_data);
void GC_register_finalizer_ignore_self(void *block, finalizer_function *run, void *data,
                                       finalizer_function **old_run, void **old_data);
void GC_register_finalizer_no_order(void *block, finalizer_function *run, void *data,
                                    finalizer_function **old_run, void **old_data);
int GC_should_invoke_finalizers(void);
int GC_invoke_finalizers(void);

/* links.c */
int GC_register_disappearing_link(void **link);
int GC_general_register_disappearing_link(void **link, const void *block);
int GC_move_disappearing_link(void **link, void **destination);
int GC_unregister_disappearing_link(void **link);
int GC_register_long_link(void **link, const void *block);
int GC_move_long_link(void **link, void **destination);
int GC_unregister_long_link(void **link);

/* allocation_lock.c */
void GC_alloc_lock(void);
void GC_alloc_unlock(void);
void *GC_call_with_alloc_lock(callback *function, void *data);

/* warnings.c */
void GC_set_warn_proc(warning_hook *hook);
warning_hook *GC_get_warn_proc(void);
void GC_ignore_warn_proc(char *format, uintptr_t argument);
void GC_abort_on_oom(void);

/* statistics.c */
extern size_t GC_gc_no;
size_t GC_get_gc_no(void);
size_t GC_get_heap_size(void);
size_t GC_get_free_bytes(void);
size_t GC_get_unmapped_bytes(void);
size_t GC_get_obtained_from_os_bytes(void);
size_t GC_get_memory_use(void);
size_t GC_get_total_bytes(void);
size_t GC_get_bytes_since_gc(void);
size_t GC_get_expl_freed_bytes_since_gc(void);
void GC_get_heap_usage_safe(size_t *heap_size, size_t *free_bytes, size_t *unmapped,
                            size_t *since_collection, size_t *total);
size_t GC_get_prof_stats(void *out, size_t size);
int GC_get_parallel(void);

/* threads.c */
int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, callback *function,
                      void *data);
int GC_pthread_join(pthread_t thread, void **result);
int GC_pthread_detach(pthread_t thread);
int GC_pthread_cancel(pthread_t thread);
void GC_pthread_exit(void *result);
int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old);
void *GC_dlopen(const char *path, int flags);
int GC_get_suspend_signal(void);
int GC_get_thr_restart_signal(void);
void GC_set_suspend_signal(int number);
void GC_set_thr_restart_signal(int number);
void GC_allow_register_threads(void);
int GC_register_my_thread(const struct stack_base *base);
int GC_unregister_my_thread(void);
int GC_thread_is_registered(void);
int GC_get_stack_base(struct stack_base *base);
void *GC_call_with_stack_base(void *(*function)(struct stack_base *base, void *data), void *data);
void *GC_do_blocking(callback *function, void *data);
void *GC_call_with_gc_active(callback *function, void *data);
void GC_set_handle_fork(int mode);
void GC_atfork_prepare(void);
void GC_atfork_parent(void);
void GC_atfork_child(void);

#pragma GCC visibility pop

#endif
