/* What src/backend/cuda.c asks of the CUDA back end. Arguments have been checked, and any array may
 * be in the host's memory or the device's. */
#ifndef NZ_CUDA_ENTRY_POINTS_H
#define NZ_CUDA_ENTRY_POINTS_H

#include "base/common.h"

#include <nearz/nearz.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NZ_CUDA_TREE_DIMS = 8 };

/* An index's points and tree, on one device. */
struct nz_cuda_cloud;

/* Rows are checked by the box around them, so that they need not come to the host. */
struct nz_cuda_gate {
    double *box; /* gets lower bounds, then upper bounds; not finite if some value is not */
    bool (*admits)(void *context); /* if not, the call ends with NEARZ_ERROR_VALUE */
    void *context;
};

/* One block of a search, of at least one row. */
struct nz_cuda_job {
    nearz_points queries; /* no data for the cloud's own points, with ids from `first_id` on */
    size_t first_id;
    bool self_first;
    double limit; /* unrooted, inclusive and finite */
    const uint8_t *mask;
    nearz_table table;
    struct nz_cuda_gate gate;
};

struct nz_cuda {
    /* A negative *device is replaced by the points' device, or else the thread's current one. */
    nearz_status (*build)(const nearz_points *points, bool tree, struct nz_cuda_gate gate,
                          int *device, struct nz_cuda_cloud **cloud);
    nearz_status (*search)(const struct nz_cuda_cloud *cloud, const struct nz_cuda_job *job);
    nearz_status (*rows)(const struct nz_cuda_cloud *cloud, void *rows);
    size_t (*bytes)(const struct nz_cuda_cloud *cloud);
    void (*destroy)(struct nz_cuda_cloud *cloud);

    nearz_status (*alloc)(int device, size_t bytes, void **memory);
    void (*free)(void *memory);
    nearz_status (*copy)(void *to, const void *from, size_t bytes);

    /* Why this thread's last call failed. */
    const char *(*message)(void);
};

/* NULL in a build without CUDA. */
extern const struct nz_cuda *const nz_cuda_backend;

#ifdef __cplusplus
}
#endif

#endif
