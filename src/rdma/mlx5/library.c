#include "rdma/mlx5/library.h"

#include <pthread.h>

#include "base/library.h"

struct mlx5_library mlx5;

static struct error load_failure;

static void load_once(void)
{
    static const struct library_symbol symbols[] = {
        {"mlx5dv_is_supported", offsetof(struct mlx5_library, is_supported), false},
        {"mlx5dv_create_cq", offsetof(struct mlx5_library, create_cq), false},
        {"mlx5dv_init_obj", offsetof(struct mlx5_library, init_obj), false},
    };
    bool too_old;

    if (library_load("libmlx5.so.1", symbols, ARRAY_SIZE(symbols), &mlx5, &too_old, &load_failure))
        return;
    error_prefix(&load_failure, "libmlx5 is %s", too_old ? "too old" : "missing");
    error_set_fix(&load_failure, "install ibverbs-providers, from rdma-core 39 or later");
}

bool mlx5_load(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_once);
    if (load_failure.kind != ERROR_NONE)
        *error = load_failure;
    return load_failure.kind == ERROR_NONE;
}
