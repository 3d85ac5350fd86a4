/* A back end: where an index keeps its points and runs its searches. Arguments have been checked.
 */
#ifndef NZ_BACKEND_BACKEND_H
#define NZ_BACKEND_BACKEND_H

#include "index/index.h"

#include <nearz/nearest.h>

struct nz_backend {
    /* On failure *index is NULL. */
    nearz_status (*build)(const nearz_points *points, const nearz_build_options *options,
                          struct nz_monitor *monitor, nearz_index **index);
    /* `queries` is NULL for the index's own points from `first` on. */
    nearz_status (*nearest)(const nearz_index *index, const nearz_points *queries,
                            enum nz_self self, size_t first, const nearz_search_options *options,
                            const nearz_table *table);
    nearz_status (*copy_rows)(const nearz_index *index, void *rows);
    size_t (*bytes)(const nearz_index *index);
    void (*free)(nearz_index *index);
    /* Everything else is written for the CPU alone. Any other back end fails here, and names `what`
     * in its message. */
    nearz_status (*require_cpu)(const char *what);
};

extern const struct nz_backend nz_backend_cpu, nz_backend_cuda;

/* NULL if there is no such device. */
NZ_INLINE const struct nz_backend *nz_backend_for(nearz_device device) {
    return device == NEARZ_DEVICE_CPU    ? &nz_backend_cpu
           : device == NEARZ_DEVICE_CUDA ? &nz_backend_cuda
                                         : NULL;
}

NZ_INLINE const struct nz_backend *nz_backend_of(const nearz_index *index) {
    return index->options.device == NEARZ_DEVICE_CPU ? &nz_backend_cpu : &nz_backend_cuda;
}

/* As nearz_device_alloc(), nearz_device_free() and nearz_device_copy(). */
nearz_status nz_cuda_alloc(int device_number, size_t bytes, void **memory);
void nz_cuda_free(void *memory);
nearz_status nz_cuda_copy(void *to, const void *from, size_t bytes);

#endif
