/* nearz: exact nearest neighbours.
 *
 * Build an index once, then search it from any number of threads. Neighbours come in order of
 * distance, and then of id; a point's id is its row number. Every engine, instruction set, thread
 * count and batch size gives the same bits. docs/exactness.md has the whole contract.
 *
 * Functions that can fail return a status, and leave a sentence for nearz_error_message(). */
#ifndef NEARZ_NEARZ_H
#define NEARZ_NEARZ_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NEARZ_VERSION "0.1.0"

#define NEARZ_MAX_POINTS 2147483647 /* ids that one index can ever give out */
#define NEARZ_MAX_DIMS 16777216
#define NEARZ_CUDA_MAX_K 1024

#ifndef NEARZ_API
#define NEARZ_API __attribute__((visibility("default")))
#endif

/* ---- Errors ---- */

typedef enum nearz_status {
    NEARZ_OK = 0,
    NEARZ_ERROR_ARGUMENT, /* a null pointer, a wrong shape or type, or a bad option */
    NEARZ_ERROR_VALUE,    /* a row holds NaN, infinity or a value that the metric cannot take */
    NEARZ_ERROR_RANGE,    /* distances would overflow or underflow the type */
    NEARZ_ERROR_LIMIT,    /* too many points, dimensions or result slots */
    NEARZ_ERROR_MEMORY,
    NEARZ_CANCELLED,    /* the progress callback asked to stop; outputs hold no meaningful values */
    NEARZ_ERROR_IO,     /* the operating system refused; errno says why */
    NEARZ_ERROR_FORMAT, /* a file is foreign, truncated or damaged */
    NEARZ_ERROR_VERSION, /* a file is from a later release */
    NEARZ_ERROR_DEVICE,  /* no CUDA in this build, no driver or no device, or the device failed */
} nearz_status;

/* Why this thread's last failed call failed. Valid until its next failure. */
NEARZ_API const char *nearz_error_message(void);

/* ---- Points ---- */

typedef enum nearz_type { NEARZ_FLOAT32 = 1, NEARZ_FLOAT64 } nearz_type;

/* `count` rows of `dims` values each, with nothing between the rows. nearz never changes them, and
 * is done with them when the call returns. */
typedef struct nearz_points {
    const void *data;
    size_t count;
    size_t dims;
    nearz_type type;
} nearz_points;

/* Called on the calling thread only: when work starts, about every 20 ms, and with done == total at
 * the end. Return nonzero to cancel. */
typedef int (*nearz_progress)(void *context, size_t done, size_t total);

/* ---- Building ---- */

typedef enum nearz_engine {
    NEARZ_ENGINE_AUTO = 0,
    NEARZ_ENGINE_ZCURVE, /* a tree cut along the Z-curve: the fastest in few dimensions */
    NEARZ_ENGINE_KDTREE, /* a tree cut at medians: slower to build, always balanced */
    NEARZ_ENGINE_SCAN,   /* no tree: for many dimensions */
} nearz_engine;

typedef enum nearz_metric {
    NEARZ_METRIC_EUCLIDEAN = 0,
    NEARZ_METRIC_MANHATTAN,
    NEARZ_METRIC_CHEBYSHEV,
    NEARZ_METRIC_MINKOWSKI,
    NEARZ_METRIC_COSINE,    /* 1 - cos(angle); a zero vector is an error */
    NEARZ_METRIC_HAVERSINE, /* (latitude, longitude) in degrees; metres on a sphere of 6,371,008.8 m
                             */
} nearz_metric;

typedef enum nearz_device {
    NEARZ_DEVICE_CPU = 0,
    NEARZ_DEVICE_CUDA, /* see "On a GPU" below */
} nearz_device;

/* Start from nearz_build_defaults(), and change what you need. */
typedef struct nearz_build_options {
    size_t size; /* of this struct, so that later versions can add to it */
    nearz_metric metric;
    double p; /* for MINKOWSKI: from 1 to infinity */
    /* NULL, or the length of a periodic box on each axis, with 0 for an open axis. Points and
     * queries are wrapped into it. Not for COSINE or HAVERSINE. */
    const double *periods;
    nearz_engine engine;
    /* The most threads for the build, and the default for searches. 0 is as many as the calling
     * thread's affinity and the cgroup's quota allow. */
    unsigned threads;
    nearz_progress progress; /* counts points */
    void *progress_context;
    int partial; /* the points are a shard of a larger set, so a tiny extent is no range error */
    nearz_device device;
    /* Which CUDA device. If negative, the one that holds the points, or else the current one. */
    int device_number;
} nearz_build_options;

static inline nearz_build_options nearz_build_defaults(void) {
    const nearz_build_options options = {sizeof options,
                                         NEARZ_METRIC_EUCLIDEAN,
                                         2,
                                         NULL,
                                         NEARZ_ENGINE_AUTO,
                                         0,
                                         NULL,
                                         NULL,
                                         0,
                                         NEARZ_DEVICE_CPU,
                                         -1};
    return options;
}

typedef struct nearz_index nearz_index;

/* Copies the points, of which there may be none. `options` may be NULL. On failure *index is NULL.
 */
NEARZ_API nearz_status nearz_index_build(const nearz_points *points,
                                         const nearz_build_options *options, nearz_index **index);

/* Accepts NULL. No search may be running. */
NEARZ_API void nearz_index_free(nearz_index *index);

NEARZ_API size_t nearz_index_count(const nearz_index *index);
/* The ids given out so far: more than the count once points have been removed. Masks, weights and
 * results about the index's own points go by this, and it marks a missing neighbour. */
NEARZ_API size_t nearz_index_id_count(const nearz_index *index);
NEARZ_API size_t nearz_index_dims(const nearz_index *index);
NEARZ_API nearz_type nearz_index_type(const nearz_index *index);
NEARZ_API nearz_engine nearz_index_engine(const nearz_index *index); /* never AUTO */
NEARZ_API size_t nearz_index_bytes(const nearz_index *index);

/* As it was built, but with the engine and device in use and no callback. Valid until the index
 * changes. */
NEARZ_API nearz_build_options nearz_index_options(const nearz_index *index);

/* Copies out the points, in the index's type and in order of id, and their ids. Either may be NULL.
 * Periodic coordinates and longitudes may come back wrapped. Only a GPU can make this fail. */
NEARZ_API nearz_status nearz_index_points(const nearz_index *index, void *rows, int64_t *ids);

typedef struct nearz_node {
    int64_t depth;
    int64_t begin, count; /* its points, in `order` */
    int64_t children;     /* 0 for a leaf */
} nearz_node;

/* Describes a tree, depth first, and returns its number of nodes: 0 for a scan, an empty index, one
 * on a GPU or one with removals since it was compacted. `boxes` gets each node's lower and then
 * upper bounds (for haversine, three of each), and `order` the ids in the tree's order. Each array
 * may be NULL.
 */
NEARZ_API size_t nearz_index_tree(const nearz_index *index, nearz_node *nodes, double *boxes,
                                  int64_t *order);

/* ---- Changing ----
 *
 * After any changes, searches give what a fresh index of the remaining points would, and ids never
 * change. A change that fails leaves the index as it was. While one runs, no other call may use the
 * index: guard it with a read-write lock if threads share it. */

/* The new points get consecutive ids from nearz_index_id_count() on. A float32 index takes float64
 * points only if none of them needs rounding. The next search or removal indexes all the points
 * added since the last, so that one may allocate. */
NEARZ_API nearz_status nearz_index_add(nearz_index *index, const nearz_points *points);

/* An id that is unknown, already removed or given twice is an error. */
NEARZ_API nearz_status nearz_index_remove(nearz_index *index, const int64_t *ids, size_t count);

/* Rebuilds a changed index now, so that it searches as fast as a fresh one. Changes do this by
 * themselves once enough of the points are new or gone. */
NEARZ_API nearz_status nearz_index_compact(nearz_index *index);

/* ---- Saving and loading ----
 *
 * A saved index opens on any machine and in any later release. docs/file-format.md has the format.
 */

/* Start from nearz_file_defaults(), for which NULL also stands. */
typedef struct nearz_file_options {
    size_t size;
    const void *metadata; /* to save: any bytes, for nearz_index_metadata() to give back */
    size_t metadata_bytes;
    /* To load: use the file's pages rather than a copy, so that processes share them. All of the
     * file is verified just the same. It may then be deleted or saved over, but not written into.
     */
    int map;
    unsigned threads;        /* to load: as in nearz_build_options */
    nearz_progress progress; /* counts bytes */
    void *progress_context;
} nearz_file_options;

static inline nearz_file_options nearz_file_defaults(void) {
    const nearz_file_options options = {sizeof options, NULL, 0, 0, 0, NULL, NULL};
    return options;
}

/* Writes a temporary file beside `path`, syncs it and renames it. Whatever happens, `path` is the
 * whole old file or the whole new one. */
NEARZ_API nearz_status nearz_index_save(const nearz_index *index, const char *path,
                                        const nearz_file_options *options);

/* Verifies every checksum and the tree's structure. On failure *index is NULL. */
NEARZ_API nearz_status nearz_index_load(const char *path, const nearz_file_options *options,
                                        nearz_index **index);

/* The same in memory. Give *bytes to nearz_free(). Loading copies them. */
NEARZ_API nearz_status nearz_index_save_bytes(const nearz_index *index,
                                              const nearz_file_options *options, void **bytes,
                                              size_t *count);
NEARZ_API nearz_status nearz_index_load_bytes(const void *bytes, size_t count,
                                              const nearz_file_options *options,
                                              nearz_index **index);

/* What was saved with a loaded index. */
NEARZ_API const void *nearz_index_metadata(const nearz_index *index, size_t *bytes);

/* ---- Searching ---- */

typedef enum nearz_order {
    NEARZ_ORDER_DISTANCE = 0, /* nearest first, and then by id */
    NEARZ_ORDER_ID,
    NEARZ_ORDER_ANY, /* the fastest; it depends on the engine and the threads */
} nearz_order;

/* Start from nearz_search_defaults(). Every search also accepts NULL for the defaults. */
typedef struct nearz_search_options {
    size_t size;
    const uint8_t *mask; /* NULL, or a byte per id; a zero hides that point */
    size_t mask_count;
    double max_distance;     /* for nearest neighbours; inclusive */
    size_t max_count;        /* for nearz_count(), which stops counting there */
    nearz_order order;       /* within each list */
    int omit_distances;      /* from lists */
    unsigned threads;        /* 0 is the index's setting */
    nearz_progress progress; /* counts queries */
    void *progress_context;
} nearz_search_options;

static inline nearz_search_options nearz_search_defaults(void) {
    const nearz_search_options options = {sizeof options,       NULL, 0, INFINITY, SIZE_MAX,
                                          NEARZ_ORDER_DISTANCE, 0,    0, NULL,     NULL};
    return options;
}

/* ---- Nearest neighbours ---- */

/* The caller's arrays for a result: `rows` rows of `k` slots each, nearest first. A slot with no
 * neighbour gets the distance infinity and the id nearz_index_id_count(). */
typedef struct nearz_table {
    void *distances;
    int64_t *ids;
    size_t rows;
    size_t k;
    nearz_type type; /* of the distances: FLOAT32 if index and queries both are, else FLOAT64 */
} nearz_table;

/* Finds the k nearest points to each query; `result->rows` must be the number of queries.
 * One query on a tree with k up to 64 allocates nothing. (Past 512 dimensions it does if the
 * query must be widened, wrapped or normalised.) */
NEARZ_API nearz_status nearz_query(const nearz_index *index, const nearz_points *queries,
                                   const nearz_search_options *options, const nearz_table *result);

typedef enum nearz_self {
    NEARZ_SELF_LEFT_OUT = 0,
    NEARZ_SELF_FIRST, /* as one of the k */
} nearz_self;

/* Finds the k nearest points to each of the index's own points with ids from `first` on, as many as
 * `result` has rows. Self is known by id: equal points are ordinary neighbours at distance 0. */
NEARZ_API nearz_status nearz_graph(const nearz_index *index, nearz_self self, size_t first,
                                   const nearz_search_options *options, const nearz_table *result);

/* ---- Radius searches ----
 *
 * A point is inside when its distance, as reported, is at most the radius. `queries` may be NULL,
 * which stands for the index's own points, each leaving itself out. */

/* One radius for all queries, or one for each. */
typedef struct nearz_radii {
    const double *values;
    size_t count;
} nearz_radii;

/* Counts the points inside for each query, without listing them. */
NEARZ_API nearz_status nearz_count(const nearz_index *index, const nearz_points *queries,
                                   nearz_radii radii, const nearz_search_options *options,
                                   int64_t *counts);

/* Row r has the entries from offsets[r] up to offsets[r + 1]. The library allocates the arrays;
 * give each to nearz_free(), or the whole to nearz_lists_free(). After a failure there are none. */
typedef struct nearz_lists {
    size_t rows;
    int64_t *offsets;
    int64_t *ids;
    void *distances; /* NULL if they were omitted */
    nearz_type type; /* as in nearz_table */
} nearz_lists;

/* Lists the points inside for each query. A result beyond the free memory is refused with
 * NEARZ_ERROR_MEMORY before it is allocated. */
NEARZ_API nearz_status nearz_within(const nearz_index *index, const nearz_points *queries,
                                    nearz_radii radii, const nearz_search_options *options,
                                    nearz_lists *result);

/* The same in chunks: lists the queries from `first` on, as many as fit in `max_bytes` but at least
 * one. `counts` is what nearz_count() gave for all the queries, with the same radii and mask.
 *
 *     for (size_t first = 0; first < queries.count; first += rows) {
 *         if (nearz_within_chunk(index, &queries, radii, counts, first, budget, NULL, &lists)) ...
 *         rows = lists.rows;
 *         ...
 *         nearz_lists_free(&lists);
 *     }
 */
NEARZ_API nearz_status nearz_within_chunk(const nearz_index *index, const nearz_points *queries,
                                          nearz_radii radii, const int64_t *counts, size_t first,
                                          size_t max_bytes, const nearz_search_options *options,
                                          nearz_lists *result);

/* Allocated as nearz_lists are. */
typedef struct nearz_pair_list {
    size_t count;
    int64_t *first;
    int64_t *second;
    void *distances;
    nearz_type type;
} nearz_pair_list;

/* Lists each pair of the index's points within `radius` once, with first < second, in order of
 * first and then of second (unless the order is ANY). A mask must show both. */
NEARZ_API nearz_status nearz_pairs(const nearz_index *index, double radius,
                                   const nearz_search_options *options, nearz_pair_list *result);

/* For each radius, in any order, counts the pairs within it: between the index and `others` (for a
 * second index, see nearz_index_points) or, if that is NULL, the pairs that nearz_pairs() lists. */
NEARZ_API nearz_status nearz_count_pairs(const nearz_index *index, const nearz_points *others,
                                         nearz_radii radii, const nearz_search_options *options,
                                         int64_t *counts);

/* The same, with each pair counting as the product of its points' weights. Either array may be NULL
 * for weights of 1; `other_weights` goes with `others`. A weight is first rounded to about 2^-61 of
 * the sum of its array's magnitudes; from there on, sums are exact until they are returned. */
NEARZ_API nearz_status nearz_weigh_pairs(const nearz_index *index, const double *weights,
                                         const nearz_points *others, const double *other_weights,
                                         nearz_radii radii, const nearz_search_options *options,
                                         double *sums);

/* Finds the points whose coordinates are from `low` to `high` on every axis, inclusive, as one row
 * of rising ids without distances. Bounds may be infinite. On a periodic axis and for longitudes
 * they are wrapped, and `low` may exceed `high` to cross the seam. */
NEARZ_API nearz_status nearz_in_box(const nearz_index *index, const double *low, const double *high,
                                    const nearz_search_options *options, nearz_lists *result);

NEARZ_API void nearz_free(void *array);
NEARZ_API void nearz_lists_free(nearz_lists *lists);
NEARZ_API void nearz_pair_list_free(nearz_pair_list *pairs);

/* ---- Prediction ----
 *
 * Each query's neighbours vote on its class, or average their values. `queries` may be NULL, which
 * predicts each of the index's own points from the others. Work goes in blocks of queries, so the
 * neighbours of all of them are never held at once. A bad label, value or sample weight is an error
 * when a prediction comes to use it. */

typedef enum nearz_weighting {
    NEARZ_WEIGHT_UNIFORM = 0,
    NEARZ_WEIGHT_DISTANCE, /* 1 / distance; exact matches, if any, share all the weight */
} nearz_weighting;

typedef enum nearz_ties {
    NEARZ_TIES_NEAREST = 0, /* the tied class with the nearest voter; renaming changes nothing */
    NEARZ_TIES_SMALLEST,
} nearz_ties;

/* Start from nearz_voting_defaults(), for which NULL also stands. */
typedef struct nearz_voting {
    size_t size;
    /* The k nearest vote or, with 0, all. Either way the search's max_distance limits them. */
    size_t k;
    nearz_weighting weighting;
    nearz_ties ties;
    /* NULL, or a finite factor of 0 or more on each point's vote. A point of weight 0 has no vote
     * but is still one of the k: a mask hides it altogether. */
    const double *sample_weights;
    size_t block_bytes; /* about the most memory for one block's neighbours; 0 lets nearz choose */
} nearz_voting;

static inline nearz_voting nearz_voting_defaults(void) {
    const nearz_voting voting = {sizeof voting,      5,    NEARZ_WEIGHT_UNIFORM,
                                 NEARZ_TIES_NEAREST, NULL, 0};
    return voting;
}

/* For each id, a row of `outputs` class numbers from 0 to classes - 1. Outputs are independent. */
typedef struct nearz_labels {
    const int32_t *data;
    size_t count;
    size_t outputs;
    size_t classes;
} nearz_labels;

/* For each id, a row of `outputs` finite values. */
typedef struct nearz_targets {
    const double *data;
    size_t count;
    size_t outputs;
} nearz_targets;

/* Writes the winning class for each query and output, or -1 where nobody voted. `probabilities` has
 * `classes` shares of the vote for each of those, all 0 where nobody voted. Either may be NULL. */
NEARZ_API nearz_status nearz_classify(const nearz_index *index, const nearz_points *queries,
                                      nearz_labels labels, const nearz_voting *voting,
                                      const nearz_search_options *options, int32_t *winners,
                                      double *probabilities);

/* Writes the weighted mean for each query and output, or NaN where nobody voted. */
NEARZ_API nearz_status nearz_regress(const nearz_index *index, const nearz_points *queries,
                                     nearz_targets targets, const nearz_voting *voting,
                                     const nearz_search_options *options, double *means);

/* For choosing k: from one search, the leave-one-out score of every k from 1 to voting->k, as a row
 * of `outputs` scores each. A score is a mean over the points, weighted by their sample weights;
 * those that are hidden or have no neighbour at all are left out, and a mean of none is NaN. */
NEARZ_API nearz_status nearz_score_labels(const nearz_index *index, nearz_labels labels,
                                          const nearz_voting *voting,
                                          const nearz_search_options *options, double *accuracies);
NEARZ_API nearz_status nearz_score_targets(const nearz_index *index, nearz_targets targets,
                                           const nearz_voting *voting,
                                           const nearz_search_options *options,
                                           double *squared_errors);

/* ---- Shards ----
 *
 * The steps of a search over points that are split among several indexes, with the same bits as one
 * index of them all. Moving data between the shards is the caller's part.
 *
 * Two distances can differ and yet share a root, so shards give "unrooted" distances, which are
 * merged and only then reported. Boxes lie in the "mapped" space where the metric is a plain norm.
 * Both have the index's type, except under haversine, where they are FLOAT64 and a mapped row has
 * three values. Give points and queries the same type. `space` is any index with the shards' type,
 * dimensions and metric; an empty one will do. */

typedef struct nearz_shard {
    const nearz_index *index; /* built with `partial` set */
    const int64_t *ids;       /* each point's global id; they must rise */
    int64_t missing;          /* the global id for a slot with no neighbour */
} nearz_shard;

/* As nearz_query(), with unrooted distances and global ids. NULL `queries` are the shard's own
 * points, each leaving itself out. */
NEARZ_API nearz_status nearz_shard_nearest(nearz_shard shard, const nearz_points *queries,
                                           const nearz_search_options *options,
                                           const nearz_table *result);

/* Merges row i of `more` into row `rows[i]` of `best`, or into row i if `rows` is NULL. */
NEARZ_API nearz_status nearz_shard_merge(const nearz_table *best, const nearz_table *more,
                                         const int64_t *rows);

/* Turns unrooted distances into the ones that searches report, in the index's type. */
NEARZ_API nearz_status nearz_shard_report(const nearz_index *space, const void *unrooted,
                                          size_t count, void *distances);

/* Checks rows as queries are checked, and writes them as mapped. `mapped` may be NULL where
 * mapping changes nothing: with no periods, and neither cosine nor haversine. */
NEARZ_API nearz_status nearz_shard_map(const nearz_index *space, const nearz_points *points,
                                       void *mapped);

/* Writes the box around the rows once they are mapped: lower bounds, then upper bounds. For no rows
 * they are infinity and minus infinity. */
NEARZ_API nearz_status nearz_shard_box(const nearz_index *space, const nearz_points *points,
                                       double *box);

/* A k-d tree of `count` + 1 shards. Among n shards from number f on, cut f + n / 2 - 1 parts the
 * first n / 2 from the rest. A row goes with those if it is below the cut's pivot: on the cut's
 * axis, then on the following axes in turn, and at last by id. So even equal points are parted. */
typedef struct nearz_cuts {
    size_t count;
    const int64_t *axes;
    const double *pivots; /* a mapped row for each cut */
    const int64_t *ids;
} nearz_cuts;

/* Writes the shard of each mapped row. Their ids count up from `first_id`. */
NEARZ_API nearz_status nearz_shard_assign(const nearz_points *mapped, int64_t first_id,
                                          nearz_cuts cuts, int32_t *shards);

typedef struct nearz_reach {
    const void *boxes; /* for each, a mapped row of lower bounds and then one of upper bounds */
    size_t box_count;
    const void *limits; /* NULL, or an unrooted distance for each query */
    double radius;      /* a reported distance that limits every query; may be infinite */
    uint8_t *reaching;  /* result: for each query, whether it reaches any box */
    uint8_t *reached;   /* result: for each box, whether any query reaches it */
} nearz_reach;

/* A query reaches a box unless all of the box is beyond its limit, rounding included. */
NEARZ_API nearz_status nearz_shard_reach(const nearz_index *space, const nearz_points *mapped,
                                         const nearz_reach *reach);

/* ---- On a GPU ----
 *
 * An index built for NEARZ_DEVICE_CUDA answers nearz_query() and nearz_graph(), by Euclidean
 * distance, with the CPU's bits. Other searches, changes and saving are refused. docs/gpu.md has
 * more.
 *
 * For such an index, the points, queries, masks and tables may each be in the host's memory or in
 * its device's, and nearz finds out which. Work goes on the legacy default stream, and is complete
 * when a call returns. An index on the CPU takes the host's memory only. */

/* Memory on a device, for programs that do not call CUDA themselves. A negative number stands for
 * the current device. No bytes give NULL. */
NEARZ_API nearz_status nearz_device_alloc(int device_number, size_t bytes, void **memory);

/* Accepts NULL. Waits for all of the device's work, on any stream. */
NEARZ_API void nearz_device_free(void *memory);

/* In either direction. */
NEARZ_API nearz_status nearz_device_copy(void *to, const void *from, size_t bytes);

/* ---- Z-values (Morton keys) ----
 *
 * A key interleaves the bits of a row's coordinates, the first axis most significant. It is packed
 * densely and right-aligned in nearz_morton_words() words, the most significant word first. */

typedef enum nearz_number {
    NEARZ_UNSIGNED = 1,
    NEARZ_SIGNED,
    NEARZ_FLOATING, /* IEEE 754; -0 comes just before +0, and NaN is an error */
} nearz_number;

typedef struct nearz_morton_format {
    size_t dims;
    nearz_number number;
    unsigned bytes; /* of a coordinate in memory: 1, 2, 4 or 8 */
    /* Of a coordinate in the key, from 1 to 64. An integer that does not fit is an error; a float
     * keeps its leading bits. */
    unsigned bits;
} nearz_morton_format;

NEARZ_API size_t nearz_morton_words(nearz_morton_format format);
NEARZ_API nearz_status nearz_morton_encode(nearz_morton_format format, const void *rows,
                                           size_t count, uint64_t *keys);
NEARZ_API nearz_status nearz_morton_decode(nearz_morton_format format, const uint64_t *keys,
                                           size_t count, void *rows);
/* The row numbers in the order of their keys; equal keys keep their order. */
NEARZ_API nearz_status nearz_morton_argsort(nearz_morton_format format, const void *rows,
                                            size_t count, int64_t *order);

/* ---- The library ---- */

NEARZ_API const char *nearz_version(void);

/* "avx512", "avx2", "sse2" or "neon". The environment variable NEARZ_ISA forces one; if that one is
 * not available this returns NULL, and building fails. */
NEARZ_API const char *nearz_instruction_set(void);

#ifdef __cplusplus
}
#endif

#endif
