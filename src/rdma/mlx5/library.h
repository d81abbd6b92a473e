/* libmlx5, opened at run time: the calls that lay a ConnectX's queues open. */
#pragma once

#include <infiniband/mlx5dv.h>

#include "base/error.h"

struct mlx5_library {
    __typeof__(mlx5dv_is_supported) *is_supported;
    __typeof__(mlx5dv_create_cq) *create_cq;
    __typeof__(mlx5dv_init_obj) *init_obj;
};

/* Valid once mlx5_load has succeeded. */
extern struct mlx5_library mlx5;

/* Later calls repeat the first one's answer. */
bool mlx5_load(struct error *error);
