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
typedef void plain_hook(void);
typedef void object_hook(void *object);
typedef void object_pair_hook(void *first, void *second);
typedef void size_hook(size_t size);
typedef void event_hook(int event);
typedef void thread_event_hook(int event, void *thread);
typedef void abort_hook(const char *message);
typedef int stop_hook(void);
typedef int object_question(void *object);
typedef void type_describer(void *object, char *text);

/* What a mark procedure may push for itself, though the header keeps it opaque. */
struct mark_entry {
    uintptr_t start, descriptor;
};

typedef struct mark_entry *mark_procedure(void *object, struct mark_entry *top,
                                          struct mark_entry *limit, uintptr_t environment);

struct closure {
    finalizer_function *run;
    void *data;
};

struct time_limit {
    unsigned long milliseconds, nanoseconds;
};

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
    X(size_hook *, on_heap_resize, NULL)             \
    X(plain_hook *, push_other_roots, push_nothing)  \
    X(size_t, free_space_divisor, 3)                 \
    X(int, find_leak, 0)                             \
    X(int, finalize_on_demand, 0)                    \
    X(size_t, non_gc_bytes, 0)

/* The same for those that only tune libgc. They hold their value, and change nothing. */
#define HINTS(X)                 \
    X(int, dont_expand, 0)       \
    X(int, dont_precollect, 0)   \
    X(int, full_freq, 19)        \
    X(int, java_finalization, 1) \
    X(size_t, max_retries, 0)    \
    X(int, no_dls, 0)            \
    X(unsigned long, time_limit, 999999)

/* Those that have no variable. First the ones that act, and then the ones that only tune. */
#define HIDDEN_HOOKS(X)                           \
    X(plain_hook *, start_callback, NULL)         \
    X(event_hook *, on_collection_event, NULL)    \
    X(thread_event_hook *, on_thread_event, NULL) \
    X(object_question *, toggleref_func, NULL)    \
    X(stop_hook *, stop_func, never_stop)         \
    X(int, disable_automatic_collection, 0)       \
    X(int, force_unmap_on_gcollect, 0)

#define HIDDEN_HINTS(X)                          \
    X(size_t, allocd_bytes_per_finalizer, 10000) \
    X(int, manual_vdb_allowed, 0)                \
    X(int, max_prior_attempts, 1)                \
    X(size_t, min_bytes_allocd, 1)               \
    X(int, rate, 10)                             \
    X(object_pair_hook *, sp_corrector, NULL)

#define DECLARE_SETTING(type, name, initial) \
    extern type GC_##name;                   \
    DECLARE_ACCESSORS(type, name, initial)

#define DECLARE_ACCESSORS(type, name, initial) \
    type GC_get_##name(void);                  \
    void GC_set_##name(type value);

#pragma GCC visibility push(default)

/* settings.c */
HOOKS(DECLARE_SETTING)
HINTS(DECLARE_SETTING)
HIDDEN_HOOKS(DECLARE_ACCESSORS)
HIDDEN_HINTS(DECLARE_ACCESSORS)
DECLARE_ACCESSORS(struct time_limit, time_limit_tv, 0)
extern int GC_use_entire_heap;
int GC_incremental_protection_needs(void);
void GC_enable_incremental(void);
int GC_is_incremental_mode(void);
void GC_start_mark_threads(void);

/* pace.c */
int GC_expand_hp(size_t size);

/* executable.c */
DECLARE_ACCESSORS(int, pages_executable, 0)

/* internals.c */
extern uintptr_t GC_arrays[];
extern void **const GC_aobjfreelist_ptr, **const GC_objfreelist_ptr;
extern void **const GC_uobjfreelist_ptr, **const GC_auobjfreelist_ptr;

/* start.c */
extern void *GC_least_plausible_heap_addr, *GC_greatest_plausible_heap_addr;
extern int GC_parallel;
void GC_set_markers_count(unsigned count);
void GC_init(void);
void GC_deinit(void);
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
void *GC_malloc_stubborn(size_t size);
void *GC_malloc_kind(size_t size, int kind);
void *GC_malloc_kind_global(size_t size, int kind);
void *GC_generic_malloc(size_t size, int kind);
void *GC_generic_malloc_ignore_off_page(size_t size, int kind);
void *GC_generic_malloc_uncollectable(size_t size, int kind);
void *GC_generic_or_special_malloc(size_t size, int kind);
void GC_generic_malloc_many(size_t size, int kind, void **list);
void *GC_malloc_many(size_t size);
void *GC_memalign(size_t alignment, size_t size);
int GC_posix_memalign(void **result, size_t alignment, size_t size);
char *GC_strdup(const char *text);
char *GC_strndup(const char *text, size_t most);
void GC_set_max_heap_size(size_t size);

/* objects.c */
void *GC_realloc(void *block, size_t size);
void GC_free(void *block);
void *GC_base(void *address);
int GC_is_heap_ptr(const void *address);
size_t GC_size(const void *block);
int GC_get_kind_and_size(const void *block, size_t *size);
size_t GC_get_size_map_at(int size);

/* kinds.c */
extern int GC_gcj_kind, GC_gcj_debug_kind;
void **GC_new_free_list(void);
void **GC_new_free_list_inner(void);
unsigned GC_new_kind(void **free_lists, uintptr_t descriptor, int adds_size, int clears);
unsigned GC_new_kind_inner(void **free_lists, uintptr_t descriptor, int adds_size, int clears);
void GC_register_describe_type_fn(int kind, type_describer *describe);
void GC_init_gcj_malloc(int index, void *procedure);
void *GC_gcj_malloc(size_t size, void *type);
void *GC_gcj_malloc_ignore_off_page(size_t size, void *type);

/* descriptors.c */
unsigned GC_new_proc(mark_procedure *procedure);
unsigned GC_new_proc_inner(mark_procedure *procedure);
uintptr_t GC_make_descriptor(const uint64_t *bits, size_t count);

/* typed.c */
void *GC_malloc_explicitly_typed(size_t size, uintptr_t descriptor);
void *GC_malloc_explicitly_typed_ignore_off_page(size_t size, uintptr_t descriptor);
void *GC_calloc_explicitly_typed(size_t count, size_t size, uintptr_t descriptor);

/* disclaim.c */
void GC_register_disclaim_proc(int kind, object_question *disclaim, int protects_referents);
void GC_init_finalized_malloc(void);
void *GC_finalized_malloc(size_t size, const struct closure *closure);

/* marks.c */
struct mark_entry *GC_mark_and_push(void *object, struct mark_entry *top, struct mark_entry *limit,
                                    void **source);
void GC_push_all(void *start, void *end);
void GC_push_all_eager(void *start, void *end);
void GC_push_conditional(void *start, void *end, int all);
void GC_push_finalizer_structures(void);
int GC_is_marked(const void *object);
void GC_set_mark_bit(const void *object);
void GC_clear_mark_bit(const void *object);
void GC_enumerate_reachable_objects_inner(void (*visit)(void *object, size_t size, void *data),
                                          void *data);

/* roots.c */
void GC_add_roots(void *start, void *end);
void GC_remove_roots(void *start, void *end);
void GC_clear_roots(void);
void GC_exclude_static_roots(void *start, void *end);
void GC_clear_exclusion_table(void);
void GC_register_has_static_roots_callback(int (*filter)(const char *, void *, size_t));
int GC_is_tmp_root(void *address);
void *GC_clear_stack(void *result);

/* toggles.c */
int GC_toggleref_add(void *object, int is_strong);

/* events.c */
void GC_start_performance_measurement(void);
unsigned long GC_get_full_gc_total_time(void);

/* debug.c */
extern const size_t GC_debug_header_size;
size_t GC_get_debug_header_size(void);
void *GC_debug_malloc(size_t size, const char *file, int line);
void *GC_debug_malloc_atomic(size_t size, const char *file, int line);
void *GC_debug_malloc_ignore_off_page(size_t size, const char *file, int line);
void *GC_debug_malloc_atomic_ignore_off_page(size_t size, const char *file, int line);
void *GC_debug_malloc_uncollectable(size_t size, const char *file, int line);
void *GC_debug_malloc_atomic_uncollectable(size_t size, const char *file, int line);
void *GC_debug_malloc_stubborn(size_t size, const char *file, int line);
void *GC_debug_generic_or_special_malloc(size_t size, int kind, const char *file, int line);
void *GC_debug_gcj_malloc(size_t size, void *type, const char *file, int line);
char *GC_debug_strdup(const char *text, const char *file, int line);
char *GC_debug_strndup(const char *text, size_t most, const char *file, int line);
void *GC_debug_realloc(void *object, size_t size, const char *file, int line);
void *GC_debug_malloc_replacement(size_t size);
void *GC_debug_realloc_replacement(void *object, size_t size);
void GC_debug_free(void *object);
void GC_debug_register_displacement(size_t offset);
void GC_debug_change_stubborn(const void *object);
void GC_debug_end_stubborn_change(const void *object);
void GC_debug_ptr_store_and_dirty(void *slot, const void *value);

/* checks.c */
extern object_pair_hook *GC_same_obj_print_proc;
extern object_hook *GC_is_valid_displacement_print_proc, *GC_is_visible_print_proc;
void GC_register_displacement(size_t offset);
void *GC_same_obj(void *first, void *second);
void *GC_pre_incr(void **pointer, ptrdiff_t step);
void *GC_post_incr(void **pointer, ptrdiff_t step);
void *GC_is_visible(void *address);
void *GC_is_valid_displacement(void *address);

/* dumps.c */
void GC_dump(void);
void GC_dump_named(const char *name);
void GC_dump_regions(void);
void GC_dump_finalization(void);
void GC_print_free_list(int kind, size_t granules);

/* collection.c */
extern int GC_dont_gc;
void GC_gcollect(void);
void GC_gcollect_and_unmap(void);
int GC_try_to_collect(int (*should_stop)(void));
int GC_collect_a_little(void);
void GC_disable(void);
void GC_enable(void);
int GC_is_disabled(void);
void GC_start_incremental_collection(void);
void GC_change_stubborn(const void *block);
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
void GC_register_finalizer_unreachable(void *block, finalizer_function *run, void *data,
                                       finalizer_function **old_run, void **old_data);
void GC_debug_register_finalizer(void *object, finalizer_function *run, void *data,
                                 finalizer_function **old_run, void **old_data);
void GC_debug_register_finalizer_ignore_self(void *object, finalizer_function *run, void *data,
                                             finalizer_function **old_run, void **old_data);
void GC_debug_register_finalizer_no_order(void *object, finalizer_function *run, void *data,
                                          finalizer_function **old_run, void **old_data);
void GC_debug_register_finalizer_unreachable(void *object, finalizer_function *run, void *data,
                                             finalizer_function **old_run, void **old_data);
DECLARE_ACCESSORS(object_hook *, await_finalize_proc, NULL)
void GC_finalize_all(void);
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
extern abort_hook *GC_on_abort;
DECLARE_ACCESSORS(abort_hook *, abort_func, NULL)
void GC_set_log_fd(int descriptor);
__attribute__((format(printf, 1, 2))) void GC_printf(const char *format, ...);
__attribute__((format(printf, 1, 2))) void GC_err_printf(const char *format, ...);
__attribute__((format(printf, 1, 2))) void GC_log_printf(const char *format, ...);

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
size_t GC_get_prof_stats_unsafe(void *out, size_t size);
void GC_incr_bytes_allocd(size_t size);
void GC_incr_bytes_freed(size_t size);
int GC_get_parallel(void);

/* threads.c */
int GC_pthread_cancel(pthread_t thread);
void GC_pthread_exit(void *result);
int GC_pthread_sigmask(int how, const sigset_t *set, sigset_t *old);
void *GC_dlopen(const char *path, int flags);
int GC_get_suspend_signal(void);
int GC_get_thr_restart_signal(void);
void GC_set_suspend_signal(int number);
void GC_set_thr_restart_signal(int number);
void GC_allow_register_threads(void);
void GC_register_altstack(void *stack, size_t stack_size, void *alternate, size_t alternate_size);
int GC_get_stack_base(struct stack_base *base);
void *GC_call_with_stack_base(void *(*function)(struct stack_base *base, void *data), void *data);
void *GC_do_blocking(callback *function, void *data);
void *GC_call_with_gc_active(callback *function, void *data);
void GC_set_handle_fork(int mode);
void GC_atfork_prepare(void);
void GC_atfork_parent(void);
void GC_atfork_child(void);

/* members.c */
extern char *GC_stackbottom;
int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, callback *function,
                      void *data);
int GC_pthread_join(pthread_t thread, void **result);
int GC_pthread_detach(pthread_t thread);
int GC_register_my_thread(const struct stack_base *base);
int GC_unregister_my_thread(void);
int GC_thread_is_registered(void);
void *GC_get_my_stackbottom(struct stack_base *base);
void GC_set_stackbottom(void *handle, const struct stack_base *base);
void GC_suspend_thread(pthread_t thread);
void GC_resume_thread(pthread_t thread);
int GC_is_thread_suspended(pthread_t thread);
void GC_stop_world_external(void);
void GC_start_world_external(void);

#pragma GCC visibility pop

#endif
