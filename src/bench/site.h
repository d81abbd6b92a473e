/* Where the far end of a test lives: in this process, or behind a server. */
#pragma once

#include "rdma/end.h"

struct site {
    const struct site_ops *ops;
    char machine[MACHINE_NAME_SIZE];
    bool embedded;                 /* in this process, and so with this end's GPU */
    struct stream_source *streams; /* the near end's */
    struct gpu_identity gpu;       /* after use_gpu */
    bool has_kernels;              /* after use_gpu: whether a kernel can post there */
};

struct site_ops {
    /* Has the site open a GPU for its ends. `selector` may be NULL. */
    bool (*use_gpu)(struct site *self, const char *selector, struct error *error);

    /* One end at a time. */
    struct end *(*open_end)(struct site *self, const struct end_config *config,
                            struct error *error);

    /*
     * Called often during a run, and once after a failure. It does not wait. It tells the site that
     * we live, and fails once the site is known to be gone or has been silent for too long.
     */
    bool (*keep_alive)(struct site *self, struct error *error);

    void (*close)(struct site *self);
};

/* `gpu` may be NULL, and must outlive the site. */
struct site *site_embed(struct gpu *gpu, struct error *error);
