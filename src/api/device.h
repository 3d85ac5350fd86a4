/* Indexes on a GPU. The work is done in cuda/. */
#ifndef NZ_DEVICE_H
#define NZ_DEVICE_H

#include "api/index.h"

/* The request has passed nz_check_build. */
nearz_status nz_device_build(const nearz_points *points, const nearz_build_options *options,
                             struct nz_watch *watch, nearz_index **index);

/* `queries` is NULL for the index's own points from `first` on. */
nearz_status nz_device_nearest(const nearz_index *index, const nearz_points *queries,
                               enum nz_self self, size_t first, const nearz_search_options *options,
                               const nearz_table *table);

nearz_status nz_device_rows(const nearz_index *index, void *rows);
size_t nz_device_bytes(const nearz_index *index);
void nz_device_free(nearz_index *index);

/* Fails, saying that a GPU's index does not cover `what`. */
nearz_status nz_device_lacks(const char *what);

#endif
