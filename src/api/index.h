/* What an index holds. */
#ifndef NZ_INDEX_H
#define NZ_INDEX_H

#include "base/file.h"
#include "index/forest.h"
#include "index/mapping.h"

#include <nearz/nearz.h>
#include <string.h>

/* What an index needs once it has been changed. */
struct nz_changes {
    struct nz_cloud rows; /* flat, as they were given; the index's own flat clouds borrow them */
    uint32_t *ids;
    uint8_t *live;
    size_t removed;
    /* Added rows wait for the next search to take them into the cloud, so a run of additions is
     * indexed once. */
    atomic_size_t indexed;
    atomic_int indexer;      /* the process in which a thread is doing that, or 0 */
    struct nz_forest forest; /* for a tree */
};

struct nearz_index {             /* As the user gave them. */
    nearz_build_options options; /* without the callback; its engine is never AUTO */
    bool automatic;              /* whether it was AUTO */
    nearz_type type;
    size_t dims;

    /* As they are searched: after the metric's mapping. */
    struct nz_cloud cloud;
    nearz_type stored_type;
    enum nz_map map;
    struct nz_space space; /* with periods of double */
    const float *single_periods;
    double *box;      /* lower bounds, then upper bounds; the periods share its allocation */
    double magnitude; /* of the largest coordinate */

    /* The rows before the mapping, if the cloud cannot stand in for them. */
    struct nz_cloud given;
    /* Float points that the mapping rounded cannot answer double queries. The first such query
     * builds an index of the same points as doubles. */
    bool needs_twin;
    _Atomic(nearz_index *) twin;

    /* If not NULL, `cloud` has only its counts. */
    struct nz_cuda_cloud *on_device;

    struct nz_changes *changes;
    struct nz_bytes file; /* what a loaded index borrows from */
    void *metadata;
    size_t metadata_bytes;
};

NZ_INLINE const struct nz_build_kernels *nz_build_kernels_for(nearz_type type) {
    return &nz_kernels_for(type == NEARZ_FLOAT32 ? NZ_SINGLE : NZ_DOUBLE)->build;
}

NZ_INLINE size_t nz_type_bytes(nearz_type type) {
    return type == NEARZ_FLOAT32 ? sizeof(float) : sizeof(double);
}

NZ_INLINE double nz_value_at(const nearz_points *points, size_t at) {
    return points->type == NEARZ_FLOAT32 ? ((const float *)points->data)[at]
                                         : ((const double *)points->data)[at];
}

NZ_INLINE nearz_points nz_points_from(const nearz_points *points, size_t first, size_t count) {
    const size_t skip = first * points->dims * nz_type_bytes(points->type);
    return (nearz_points){skip ? (const char *)points->data + skip : points->data, count,
                          points->dims, points->type};
}

NZ_INLINE void nz_widen(const float *from, size_t count, double *to) {
    for (size_t i = 0; i < count; i++)
        to[i] = from[i];
}

/* `to` may be the same memory as `from`. */
NZ_INLINE void nz_narrow(const double *from, size_t count, void *to) {
    for (size_t i = 0; i < count; i++) {
        const float value = (float)from[i];
        memcpy((char *)to + i * sizeof value, &value, sizeof value);
    }
}

/* The points, with as many of `threads` as a few passes over them can use. */
NZ_INLINE struct nz_source nz_source_of(const nearz_points *points, unsigned threads,
                                        struct nz_watch *watch) {
    return (struct nz_source){
        .rows = {points->data, points->count, points->dims},
        .kernels = nz_build_kernels_for(points->type),
        .team = {nz_threads_for(threads, points->count * (8 + 2 * points->dims)), watch},
    };
}

/* Whether its cloud is a flat one of the rows as they were given. */
NZ_INLINE bool nz_scans_given(const nearz_index *index) {
    return index->options.engine == NEARZ_ENGINE_SCAN &&
           (index->map == NZ_MAP_NONE || index->map == NZ_MAP_UNIT);
}

NZ_INLINE enum nz_cuts nz_cuts_of(const nearz_index *index) {
    return index->options.engine == NEARZ_ENGINE_ZCURVE ? NZ_CUT_CURVE : NZ_CUT_MEDIAN;
}

/* Copies out the remaining points and their ids. Either may be NULL. */
void nz_index_copy_points(const nearz_index *index, void *rows, uint32_t *ids);

/* Sets `live[i]` to whether the id `first + i` is a remaining point. */
void nz_index_mark_live(const nearz_index *index, size_t first, size_t count, uint8_t *live);

void nz_changes_free(struct nz_changes *changes);

#endif
