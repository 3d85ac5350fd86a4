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

enum nz_cuda_verdict {
    NZ_CUDA_INVALID, /* ends the call with NEARZ_ERROR_VALUE */
    NZ_CUDA_ORDINARY,
    NZ_CUDA_TINY, /* valid, but squared differences may underflow */
};

/* The host validates rows from a summary, so that the rows themselves can stay on the device. */
struct nz_cuda_validator {
    /* Gets the rows' lower bounds and then their upper bounds. Some bound is not finite if some
     * value is not. */
    double *box;
    /* Also takes the smallest magnitude other than 0, or 1 if that is smaller. */
    enum nz_cuda_verdict (*validate)(void *context, double least_magnitude);
    void *context;
};

/* One batch of a search's queries. It has at least one. */
struct nz_cuda_batch {
    nearz_points queries; /* no data for the cloud's own points, with ids from `first_id` on */
    size_t first_id;
    bool self_first;
    bool tiny_points; /* whether the points alone make it necessary to refine tiny distances */
    /* Unrooted, inclusive and finite. The second is for a search that refines. */
    double limit, refined_limit;
    const uint8_t *mask;
    nearz_table table;
    struct nz_cuda_validator validator;
};

struct nz_cuda {
    /* A negative *device is replaced by the points' device, or else the thread's current one. */
    nearz_status (*build)(const nearz_points *points, bool tree, struct nz_cuda_validator validator,
                          int *device, struct nz_cuda_cloud **cloud);
    nearz_status (*search)(const struct nz_cuda_cloud *cloud, const struct nz_cuda_batch *batch);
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
