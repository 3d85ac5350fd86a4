/* From a metric, as users name it, to a mapping of the points and a norm. */
#ifndef NZ_SPACE_H
#define NZ_SPACE_H

#include "api/index.h"

nearz_status nz_check_metric(const nearz_build_options *options, const nearz_points *points);

/* Without its periods. */
struct nz_space nz_space_of(const nearz_build_options *options, size_t dims);

/* Allocates an index that has its space but no points yet. */
nearz_index *nz_index_alloc(const nearz_points *points, const nearz_build_options *options);

/* The bytes that a row of `type` takes once it is mapped. */
NZ_INLINE size_t nz_mapped_row_bytes(const nearz_index *index, nearz_type type) {
    return index->space.dims * nz_type_bytes(index->map == NZ_MAP_SPHERE ? NEARZ_FLOAT64 : type);
}

/* Maps rows into `mapping->to`, which they then stand for. `what` names them in an error. */
nearz_status nz_map_points(const nearz_index *index, const struct nz_source *source,
                           struct nz_mapping *mapping, const char *what, nearz_points *points);

#endif
