#include "rdma/verbs/library.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/library.h"
#include "base/text.h"
#include "base/units.h"

struct verbs_library ibv;
struct cm_library cm;

static struct error verbs_failure, cm_failure;

static void explain_failed_load(const char *library, const char *packages, bool too_old,
                                struct error *error)
{
    error_prefix(error, "%s is %s", library, too_old ? "too old" : "missing");
    error_set_fix(error, "install %s, from rdma-core 39 or later", packages);
}

static void load_verbs(void)
{
#define SYMBOL(member, symbol, optional)                                                           \
    {#symbol, offsetof(struct verbs_library, member), optional},
    static const struct library_symbol symbols[] = {VERBS_CALLS(SYMBOL)};
#undef SYMBOL
    struct error *error = &verbs_failure;
    bool too_old;

    if (!library_load("libibverbs.so.1", symbols, ARRAY_SIZE(symbols), &ibv, &too_old, error))
        explain_failed_load("libibverbs", "libibverbs1 and ibverbs-providers", too_old, error);
}

static void load_cm(void)
{
#define SYMBOL(member, symbol, optional) {#symbol, offsetof(struct cm_library, member), optional},
    static const struct library_symbol symbols[] = {CM_CALLS(SYMBOL)};
#undef SYMBOL
    bool too_old;

    if (!library_load("librdmacm.so.1", symbols, ARRAY_SIZE(symbols), &cm, &too_old, &cm_failure))
        explain_failed_load("librdmacm", "librdmacm1", too_old, &cm_failure);
}

static bool loaded(const struct error *failure, struct error *error)
{
    if (failure->kind != ERROR_NONE)
        *error = *failure;
    return failure->kind == ERROR_NONE;
}

bool verbs_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_verbs);
    return loaded(&verbs_failure, error);
}

bool cm_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_cm);
    return loaded(&cm_failure, error);
}

void verbs_explain_refusal(struct error *error, const char *format, ...)
{
    const int cause = errno;
    char doing[256];
    struct rlimit limit;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(doing, sizeof(doing), format, arguments);
    va_end(arguments);
    errno = cause;
    error_set_errno(error, ERROR_UNAVAILABLE, "%s", doing);
    /* A limit of zero gives EPERM. */
    if ((cause != ENOMEM && cause != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ||
        limit.rlim_cur == RLIM_INFINITY)
        return;
    TEXT_APPEND(error->message, "; the locked-memory limit is %s",
                phrase_size(limit.rlim_cur).text);
    error_set_fix(error, "raise it: ulimit -l unlimited, memlock in /etc/security/limits.conf, or "
                         "--ulimit memlock=-1 for a container");
}
