/*
 * For gpupath-counting, which says at its exit how often gpupath's own code allocated or locked:
 * in crews, whose threads post, relay and answer, and elsewhere.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/crew.h"

#define MOST_CREWS 1024

struct errand {
    crew_work *work;
    void *context;
};

static _Thread_local bool is_crew_member;
static atomic_ulong in_crews, elsewhere;

static void count(void)
{
    atomic_fetch_add(is_crew_member ? &in_crews : &elsewhere, 1);
}

__attribute__((destructor)) static void tell_counts(void)
{
    fprintf(stderr, "counted: %lu in crews, %lu elsewhere\n", atomic_load(&in_crews),
            atomic_load(&elsewhere));
}

__typeof__(crew_start) __real_crew_start, __wrap_crew_start;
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

static void work_as_member(struct crew *crew, unsigned member, void *context)
{
    const struct errand *errand = context;

    is_crew_member = true;
    errand->work(crew, member, errand->context);
}

bool __wrap_crew_start(struct crew *crew, unsigned size, crew_work *work, void *context,
                       struct error *error)
{
    static struct errand errands[MOST_CREWS];
    static atomic_uint started;
    struct errand *errand = &errands[atomic_fetch_add(&started, 1) % MOST_CREWS];

    *errand = (struct errand){work, context};
    return __real_crew_start(crew, size, work_as_member, errand, error);
}
