/* What an index holds. */
#ifndef NZ_INDEX_INDEX_H
#define NZ_INDEX_INDEX_H

#include "base/file.h"
#include "build/forest.h"
#include "space/metrics.h"
#include "space/range.h"

/* What an index needs once it has been changed. */
struct nz_changes {
    struct nz_cloud rows; /* flat, as they were given; the index's own flat clouds borrow them */
    uint32_t *ids;
    uint8_t *live;
    size_t removed;
    /* Added rows wait for the next search to take them into the cloud, so that a run of additions
     * is indexed once. This many rows are in it. */
    atomic_size_t indexed;
    atomic_bool indexing;    /* whether a thread is taking in the rest */
    struct nz_forest forest; /* for a tree */
};

/* Picks the engine for points that are about to be indexed. Choosing runs searches, so it lies
 * above this module, and an index is handed the function for its rebuilds. */
typedef nearz_engine nz_engine_chooser(const nearz_points *points,
                                       const nearz_build_options *options);

/* See companion.h. */
enum nz_companion { NZ_IN_DOUBLES, NZ_OTHER_ENGINE, NZ_COMPANIONS };

/* What the searches of an AUTO index have found out about its engines. Threads share it without a
 * lock, as a lost update only moves a comparison. */
struct nz_engine_choice {
    atomic_size_t asked; /* queries since the last verdict */
    atomic_size_t due;   /* the engines are not compared again before this many */
    atomic_bool uses_companion;
};

struct nearz_index {
    /* As the user gave them: */
    nearz_build_options options;      /* without the callback; its engine is never AUTO */
    nz_engine_chooser *choose_engine; /* NULL if the user named the engine */
    nearz_type type; /* float32 or float64: of its arithmetic, and of the points that it returns */
    nearz_type row_type; /* of the rows that it keeps, which in a scan may be narrower */
    size_t dims;

    /* As they are searched, after the metric's mapping: */
    struct nz_cloud cloud;
    nearz_type stored_type;
    enum nz_map map;
    struct nz_space space;
    struct nz_extent extent; /* the periods share the allocation of its box */

    /* The rows before the mapping, if the cloud cannot stand in for them. */
    struct nz_cloud given;
    /* Float points that the mapping rounded cannot answer double queries. The first such query
     * builds an index of the same points as doubles. */
    bool needs_double_index;
    _Atomic(nearz_index *) companions[NZ_COMPANIONS];
    struct nz_engine_choice choice;

    /* The points of an index on a GPU. Its `cloud` then has only the counts. */
    void *on_device;

    struct nz_changes *changes;
    struct nz_bytes file; /* what a loaded index borrows from */
    void *metadata;
    size_t metadata_bytes;
};

/* Allocates an index that has its space but no points yet. The options have been checked. */
nearz_index *nz_index_alloc(const nearz_points *points, const nearz_build_options *options);

/* These two leave out what is on a GPU. The first accepts NULL. */
void nz_index_free(nearz_index *index);
size_t nz_index_bytes(const nearz_index *index);

/* The points that remain. */
NZ_INLINE size_t nz_index_count(const nearz_index *index) {
    return index->cloud.count - (index->changes ? index->changes->removed : 0);
}

/* Whether its cloud is a flat one of the rows as they were given. */
NZ_INLINE bool nz_scans_given(const nearz_index *index) {
    return index->options.engine == NEARZ_ENGINE_SCAN &&
           (index->map == NZ_MAP_NONE || index->map == NZ_MAP_UNIT);
}

/* The rows of a scan as they were given, or as good as that. Removed ones are among them. */
NZ_INLINE nearz_points nz_given_rows(const nearz_index *scan) {
    const struct nz_cloud *rows = scan->given.coords ? &scan->given : &scan->cloud;
    return (nearz_points){rows->coords, rows->count, scan->dims, scan->row_type};
}

NZ_INLINE bool nz_has_narrow_rows(const nearz_index *index) {
    return index->row_type != index->type;
}

/* The rows as the builders of its flat cloud take them. */
NZ_INLINE struct nz_source nz_index_source(const nearz_index *index, const nearz_points *rows,
                                           struct nz_monitor *monitor) {
    struct nz_source source = nz_source_of(rows, index->options.threads, monitor);
    if (nz_has_narrow_rows(index))
        source.kernels = nz_kernels_of(index->type, index->type)->build;
    return source;
}

/* Whether its points are mapped to length 1, and so are always in range. */
NZ_INLINE bool nz_has_unit_vectors(const nearz_index *index) {
    return index->map == NZ_MAP_UNIT || index->map == NZ_MAP_SPHERE;
}

NZ_INLINE enum nz_cuts nz_cuts_of(const nearz_index *index) {
    return index->options.engine == NEARZ_ENGINE_ZCURVE ? NZ_CUT_CURVE : NZ_CUT_MEDIAN;
}

/* The bytes that a row of `type` takes once it is mapped. */
NZ_INLINE size_t nz_mapped_row_bytes(const nearz_index *index, nearz_type type) {
    return index->space.dims * nz_type_bytes(nz_result_type(index->stored_type, type));
}

/* The index's mapping, still without a place for its rows. */
NZ_INLINE struct nz_mapping nz_mapping_of(const nearz_index *index) {
    return (struct nz_mapping){.map = index->map, .periods = index->space.periods};
}

/* Checks mapped points that are to be indexed; `box` is as nz_check_points takes it. */
nearz_status nz_index_check_points(const nearz_index *index, const nearz_points *points,
                                   const double *box);

/* Takes the largest magnitude from the index's box. */
void nz_index_set_magnitude(nearz_index *index);

/* Copies out the remaining points, and their ids as integers of 4 or 8 bytes. Either may be NULL.
 */
void nz_index_copy_points(const nearz_index *index, void *rows, void *ids, size_t id_bytes);

/* Copies out only the rows, in a type that holds them exactly. A tree's come in its own type
 * only. */
void nz_index_copy_rows(const nearz_index *index, nearz_type type, void *rows);

/* Sets `live[i]` to whether the id `first + i` is a remaining point. */
void nz_index_mark_live(const nearz_index *index, size_t first, size_t count, uint8_t *live);

void nz_changes_free(struct nz_changes *changes);

/* As nearz_index_describe_tree(), for an index on the CPU. */
nearz_status nz_describe_tree(const nearz_index *index, size_t *count, nearz_node *nodes,
                              double *boxes, int64_t *order);

#endif
