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

#define NEARZ_MAX_POINTS 2147483647
#define NEARZ_MAX_DIMS 16777216

#ifndef NEARZ_API
#define NEARZ_API __attribute__((visibility("default")))
#endif

/* ---- Errors ---- */

typedef enum nearz_status {
    NEARZ_OK = 0,
    NEARZ_ERROR_ARGUMENT, /* a null pointer, a wrong shape or type, or a bad option */
    NEARZ_ERROR_VALUE,    /* a row holds NaN or infinity */
    NEARZ_ERROR_RANGE,    /* distances would overflow or underflow the type */
    NEARZ_ERROR_LIMIT,    /* too many points, dimensions or result slots */
    NEARZ_ERROR_MEMORY,
    NEARZ_CANCELLED, /* the progress callback asked to stop; outputs hold no meaningful values */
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

/* Start from nearz_build_defaults(), and change what you need. */
typedef struct nearz_build_options {
    size_t size; /* of this struct, so that later versions can add to it */
    nearz_engine engine;
    /* The most threads for the build, and the default for searches. 0 is as many as the calling
     * thread's affinity and the cgroup's quota allow. */
    unsigned threads;
    nearz_progress progress; /* counts points */
    void *progress_context;
} nearz_build_options;

static inline nearz_build_options nearz_build_defaults(void) {
    const nearz_build_options options = {sizeof options, NEARZ_ENGINE_AUTO, 0, NULL, NULL};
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
NEARZ_API size_t nearz_index_dims(const nearz_index *index);
NEARZ_API nearz_type nearz_index_type(const nearz_index *index);
NEARZ_API nearz_engine nearz_index_engine(const nearz_index *index); /* never AUTO */
NEARZ_API size_t nearz_index_bytes(const nearz_index *index);

/* ---- Searching ---- */

/* Start from nearz_search_defaults(). Every search also accepts NULL for the defaults. */
typedef struct nearz_search_options {
    size_t size;
    double max_distance;     /* for nearest neighbours; inclusive */
    unsigned threads;        /* 0 is the index's setting */
    nearz_progress progress; /* counts queries */
    void *progress_context;
} nearz_search_options;

static inline nearz_search_options nearz_search_defaults(void) {
    const nearz_search_options options = {sizeof options, INFINITY, 0, NULL, NULL};
    return options;
}

/* The caller's arrays for a result: `rows` rows of `k` slots each, nearest first. A slot with no
 * neighbour gets the distance infinity and the id nearz_index_count(). */
typedef struct nearz_table {
    void *distances;
    int64_t *ids;
    size_t rows;
    size_t k;
    nearz_type type; /* of the distances: FLOAT32 if index and queries both are, else FLOAT64 */
} nearz_table;

/* Finds the k nearest points to each query; `result->rows` must be the number of queries.
 * One query on a tree with k up to 64 allocates nothing, unless it is a float32 query of more than
 * 512 dimensions on a float64 index. */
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

/* ---- The library ---- */

NEARZ_API const char *nearz_version(void);

/* "avx512", "avx2", "sse2" or "neon". The environment variable NEARZ_ISA forces one; if that one is
 * not available this returns NULL, and building fails. */
NEARZ_API const char *nearz_instruction_set(void);

#ifdef __cplusplus
}
#endif

#endif
