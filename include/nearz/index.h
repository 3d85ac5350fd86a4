/* Building an index, and asking what it holds. */
#ifndef NEARZ_INDEX_H
#define NEARZ_INDEX_H

#include <nearz/metrics.h>

NEARZ_BEGIN_DECLARATIONS

typedef struct nearz_index nearz_index;

typedef enum nearz_engine {
    NEARZ_ENGINE_AUTO = 0,
    NEARZ_ENGINE_ZCURVE, /* a tree cut along the Z-curve: the fastest in few dimensions */
    NEARZ_ENGINE_KDTREE, /* a tree cut at medians: slower to build, always balanced */
    NEARZ_ENGINE_SCAN,   /* no tree: for many dimensions */
} nearz_engine;

typedef enum nearz_device {
    NEARZ_DEVICE_CPU = 0,
    NEARZ_DEVICE_CUDA, /* see device.h */
} nearz_device;

typedef struct nearz_build_options {
    size_t size;
    nearz_metric metric;
    double p; /* for MINKOWSKI: from 1 to infinity */
    /* NULL, or the length of a periodic box on each axis, with 0 for an open axis. Points and
     * queries may lie anywhere, and the nearest image counts. Not for COSINE or HAVERSINE. */
    const double *periods;
    nearz_engine engine;
    /* The most threads for the build, and the default for searches. 0 stands for
     * nearz_default_threads(). */
    unsigned threads;
    nearz_progress progress; /* counts points */
    void *progress_context;
    int partial; /* the points are a shard of a larger set, so a tiny extent is no range error */
    nearz_device device;
    /* Which CUDA device. If negative, the one that holds the points, or else the current one. */
    int device_number;
    /* For HAVERSINE: the unit of distances and radii, as nearz_unit_name() lists. NULL is "m". */
    const char *unit;
    /* Makes a float64 index even of float32 points. A scan still stores them as float32. */
    int double_precision;
} nearz_build_options;

/* Fills options of `size` bytes with the defaults: Euclidean, open space, AUTO, on the CPU. */
NEARZ_API void nearz_build_options_init(nearz_build_options *options, size_t size);

/* Returns those defaults. */
static inline nearz_build_options nearz_build_defaults(void) {
    nearz_build_options options;
    nearz_build_options_init(&options, sizeof options);
    return options;
}

/* Builds an index of a copy of the points, of which there may be none. `options` may be NULL.
 *
 * Fails with NEARZ_ERROR_VALUE for a row that the metric cannot take, NEARZ_ERROR_RANGE if the
 * points' extent is out of their type's range, and NEARZ_ERROR_LIMIT past NEARZ_MAX_POINTS or
 * NEARZ_MAX_DIMS. On failure *index is NULL. */
NEARZ_API nearz_status nearz_index_build(const nearz_points *points,
                                         const nearz_build_options *options, nearz_index **index);

/* Frees an index. Accepts NULL. No search may be running. */
NEARZ_API void nearz_index_free(nearz_index *index);

/* Returns the number of points that the index holds now. */
NEARZ_API size_t nearz_index_count(const nearz_index *index);

/* Returns the number of ids given out so far: more than the count once points have been removed.
 * Masks, weights and results about the index's own points have this many rows, and it is the id of
 * a missing neighbour. */
NEARZ_API size_t nearz_index_id_count(const nearz_index *index);

/* Returns the number of values in a row. */
NEARZ_API size_t nearz_index_dims(const nearz_index *index);

/* Returns the type that the index computes in: NEARZ_FLOAT32 if the points were given so, without
 * double_precision, and otherwise NEARZ_FLOAT64. */
NEARZ_API nearz_type nearz_index_type(const nearz_index *index);

/* Returns the type that it stores the points in. A scan in open space keeps them as they were
 * given, until it is given one that this type cannot hold. Other indexes use nearz_index_type(). */
NEARZ_API nearz_type nearz_index_storage_type(const nearz_index *index);

/* Returns the engine that the index was built with, or last rebuilt with. It is never AUTO. */
NEARZ_API nearz_engine nearz_index_engine(const nearz_index *index);

/* Returns the memory that the index holds, a mapped file and a GPU's memory included. */
NEARZ_API size_t nearz_index_bytes(const nearz_index *index);

/* Fills options of `size` bytes with those that the index was built with, but with the engine, unit
 * and device in use, and no callback. Their pointers hold until the index changes. */
NEARZ_API void nearz_index_get_options(const nearz_index *index, nearz_build_options *options,
                                       size_t size);

/* Returns those options. */
static inline nearz_build_options nearz_index_options(const nearz_index *index) {
    nearz_build_options options;
    nearz_index_get_options(index, &options, sizeof options);
    return options;
}

/* Copies out the points, in the index's type and in order of id, and their ids. Either array may be
 * NULL. Periodic coordinates and longitudes may come back moved by whole periods. Only a GPU can
 * make this fail, with NEARZ_ERROR_DEVICE. */
NEARZ_API nearz_status nearz_index_points(const nearz_index *index, void *rows, int64_t *ids);

typedef struct nearz_node {
    int64_t depth;
    int64_t begin, count; /* its points, in `order` */
    int64_t children;     /* 0 for a leaf */
} nearz_node;

/* Describes the index's tree, depth first. `count` gets the number of nodes, `boxes` each node's
 * lower and then upper bounds (for haversine, three of each), and `order` the ids in the tree's
 * order. The three arrays may be NULL, so a first call can find their size.
 *
 * There are no nodes for a scan, an empty index, one on a GPU, or one with removals since it was
 * compacted. */
NEARZ_API nearz_status nearz_index_describe_tree(const nearz_index *index, size_t *count,
                                                 nearz_node *nodes, double *boxes, int64_t *order);

/* The same, returning the number of nodes. It cannot tell a failure from no nodes: both give 0. */
NEARZ_API size_t nearz_index_tree(const nearz_index *index, nearz_node *nodes, double *boxes,
                                  int64_t *order);

NEARZ_END_DECLARATIONS

#endif
