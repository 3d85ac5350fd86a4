/* How well a tree prunes depends on the dimension that the data really has, so it is tried: on a
 * sample, with a few of the points as queries. The costs below are fitted to timings of k = 10, in
 * nanoseconds; only their ratio matters. */
#include "api/engine.h"

#include "api/build.h"
#include "api/nearest.h"
#include "api/space.h"
#include "base/memory.h"

enum {
    TREE_DIMS = 7,      /* up to here, a tree always wins */
    LEAST_TRIED = 4096, /* with fewer points, a scan is never far behind */
    THINNING = 16, /* from the points to the last sample, and from each sample to the one before */
    LEAST_EARLY_SAMPLE = 1024,
    PROBES = 16,
    PROBE_K = 3,
    MEAN_LEAF = 22,
};

/* Copies `count` rows, spread over the input but out of step with any period in it. */
static nearz_points take_sample(const nearz_points *points, size_t count, void *to) {
    const size_t row_bytes = points->dims * nz_type_bytes(points->type);
    for (size_t i = 0; i < count; i++) {
        const size_t begin = i * points->count / count;
        const size_t size = (i + 1) * points->count / count - begin;
        uint64_t mixed = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
        const size_t row = begin + ((mixed >> 32) * size >> 32);
        memcpy((char *)to + i * row_bytes, (const char *)points->data + row * row_bytes, row_bytes);
    }
    return (nearz_points){to, count, points->dims, points->type};
}

/* Thinning can strip a tight cluster of the very neighbours that make it cheap, so the two
 * costliest probes are left out; the divisor is what makes up for them in ordinary data. 0 on
 * failure. */
static double typical_work(struct nz_search *search) {
    double distances[PROBE_K];
    int64_t ids[PROBE_K];
    const nearz_table table = {distances, ids, 1, PROBE_K, search->result_type};
    size_t total = 0;
    size_t most = 0;
    size_t second = 0;
    for (size_t probe = 0; probe < PROBES; probe++) {
        if (!nz_fill_table(search, NZ_SELF_UNKNOWN, probe, &table))
            return 0;
        const size_t work = search->workers->work;
        total += work;
        second = nz_max(second, nz_min(most, work));
        most = nz_max(most, work);
    }
    return (double)(total - most - second) / (PROBES - 3.5);
}

/* The leaves that a query visits in a tree of these points, or 0 on failure. */
static double leaves_visited(const nearz_points *points, const nearz_points *probes,
                             const nearz_build_options *options) {
    nearz_build_options trial = *options;
    trial.engine = NEARZ_ENGINE_ZCURVE;
    struct nz_watch watch;
    nz_watch_start(&watch, NULL, NULL, 0);
    nearz_index *index = NULL;
    struct nz_search search;
    double leaves = 0;
    if (!nz_index_make(points, &trial, (struct nz_making){0}, &watch, &index) &&
        !nz_search_start(&search, index, probes, NULL)) {
        leaves = typical_work(&search) / (double)(points->dims * NZ_LEAF);
        if (nz_search_end(&search, NEARZ_OK))
            leaves = 0;
    }
    nearz_index_free(index);
    return leaves;
}

/* With THINNING times the points. The more of the sample was visited, the faster the visits grow.
 */
static double more_leaves(double leaves, size_t sample) {
    const double share = fmin(leaves * MEAN_LEAF / (double)sample, 1);
    return leaves * (2.5 + 2.5 * share + 7 * pow(share, 8));
}

/* For one query, with its share of the build. Leaves cost more once they are out of cache. */
static double tree_cost(const nearz_points *points, double leaves) {
    const double row_bytes = (double)(points->dims * nz_type_bytes(points->type));
    const double bytes = row_bytes * (double)points->count;
    return leaves * (12 + 0.9 * row_bytes) *
               (bytes < 2e6    ? 0.35
                : bytes < 32e6 ? 1.35
                               : 3.2) +
           10 * row_bytes;
}

static double scan_cost(const nearz_points *points, const nearz_build_options *options) {
    const struct nz_space space = nz_space_of(options, points->dims);
    const double dims = (double)points->dims;
    const double row_bytes = dims * (double)nz_type_bytes(points->type);
    const double slowness = nz_build_kernels_for(points->type)->scan_slowness;
    const double each = space.norm == NZ_LP                        ? 0.012 * row_bytes
                        : space.norm == NZ_L2 && !options->periods ? 0.05 + 0.003 * dims * slowness
                                                                   : 0.035 + 0.004 * row_bytes;
    return 1000 + (double)points->count * each * slowness;
}

/* Smaller samples come first, so that hopeless data is dismissed cheaply. */
static bool tree_wins(const nearz_points *points, const nearz_build_options *options,
                      char *memory) {
    const nearz_points probes = take_sample(points, PROBES, memory);
    memory += PROBES * points->dims * nz_type_bytes(points->type);
    size_t thinning = THINNING;
    while (points->count / thinning / THINNING >= LEAST_EARLY_SAMPLE)
        thinning *= THINNING;
    for (; thinning > 1; thinning /= THINNING) {
        const nearz_points sample = take_sample(points, points->count / thinning, memory);
        const double leaves = more_leaves(leaves_visited(&sample, &probes, options), sample.count);
        if (leaves == 0 || tree_cost(points, leaves) > scan_cost(points, options))
            return false;
    }
    return true;
}

nearz_engine nz_choose_engine(const nearz_points *points, const nearz_build_options *options) {
    if (points->dims <= TREE_DIMS)
        return NEARZ_ENGINE_ZCURVE;
    if (points->count < LEAST_TRIED ||
        tree_cost(points, more_leaves(1, SIZE_MAX)) > scan_cost(points, options))
        return NEARZ_ENGINE_SCAN;
    char *memory =
        nz_alloc(points->count / THINNING + PROBES, points->dims * nz_type_bytes(points->type));
    const bool tree = memory && tree_wins(points, options, memory);
    nz_free(memory);
    return tree ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_SCAN;
}
