/*
 * For gpupath-counting, which says at its exit how often gpupath's own code allocated or locked:
 * in the main thread, which prepares a test, and in the others, which post, relay and answer.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static atomic_ulong in_main, in_others;

static void count(void)
{
    atomic_fetch_add(gettid() == getpid() ? &in_main : &in_others, 1);
}

__attribute__((destructor)) static void tell_counts(void)
{
    fprintf(stderr, "counted: %lu in main, %lu in others\n", atomic_load(&in_main),
            atomic_load(&in_others));
}

__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
__typeof__(posix_memalign) __real_posix_memalign, __wrap_posix_memalign;
__typeof__(pthread_mutex_lock) __real_pthread_mutex_lock, __wrap_pthread_mutex_lock;

void *__wrap_malloc(size_t size)
{
    count();
    return __real_malloc(size);
}

void *__wrap_calloc(size_t items, size_t size)
{
    count();
    return __real_calloc(items, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    count();
    return __real_realloc(memory, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t size)
{
    count();
    return __real_posix_memalign(memory, alignment, size);
}

int __wrap_pthread_mutex_lock(pthread_mutex_t *mutex)
{
    count();
    return __real_pthread_mutex_lock(mutex);
}
