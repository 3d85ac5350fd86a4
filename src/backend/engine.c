/* How well a tree prunes depends on the dimension that the data really has, so it is tried: on a
 * sample, with a few of the points as queries. The costs below are fitted to timings of k = 10, in
 * nanoseconds; only their ratio matters. */
#include "backend/engine.h"

#include "base/memory.h"
#include "index/make.h"
#include "search/nearest.h"

enum {
    TREE_DIMS = 7, /* up to here, a tree always wins */
    THINNING = 16, /* from the points to the last sample, and from each sample to the one before */
    LEAST_EARLY_SAMPLE = 1024,
    /* Small tables are thinned less, or not at all: it would cost them their clusters. */
    SMALL_SAMPLE = 2048,
    SMALL_SAMPLE_BYTES = 256 << 10,
    PROBES = 16,
    LEAST_PROBE_K = 3,
    MOST_PROBE_K = 11, /* ten, and the probe itself */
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

/* For one query, with its share of the build. Leaves cost least while queries outnumber the points,
 * and more once they are out of cache. */
static double tree_cost(const nearz_points *points, double leaves) {
    const double count = (double)points->count;
    const double row_bytes = (double)(points->dims * nz_type_bytes(points->type));
    const double bytes = row_bytes * count;
    const double distance = bytes < 6e5 && count < 4000 ? 0.22
                            : bytes < 15e5              ? 0.45
                            : bytes < 8e6               ? 0.7
                            : bytes < 32e6              ? 1.35
                                                        : 3.2;
    return 60 + fmin(leaves, count / MEAN_LEAF + 1) * (12 + 0.9 * row_bytes) * distance +
           fmin(count / 5000, 10) * row_bytes;
}

static double scan_cost(const nearz_points *points, const nearz_build_options *options) {
    const struct nz_space space = nz_space_of(options, points->dims);
    const double count = (double)points->count;
    const double dims = (double)points->dims;
    const double row_bytes = dims * (double)nz_type_bytes(points->type);
    const double slowness = nz_kernels_of(points->type, points->type)->build->scan_slowness;
    const double each = space.norm == NZ_LP                        ? 0.012 * row_bytes
                        : space.norm == NZ_L2 && !options->periods ? 0.05 + 0.003 * dims * slowness
                                                                   : 0.035 + 0.004 * row_bytes;
    return fmin(150 + 1.1 * count, 1000) + count * each * slowness;
}

static size_t probe_k(size_t sample, size_t count) {
    return nz_max(MOST_PROBE_K * sample / count, LEAST_PROBE_K);
}

/* From the leaves that a probe visits in a sample to those for k = 10 among all the points. The
 * more of the sample was visited, the faster the visits grow. */
static double more_leaves(double leaves, size_t sample, size_t count) {
    const double share = fmin(leaves * MEAN_LEAF / (double)sample, 1);
    const double steps = fmin(log((double)count / (double)sample) / log(THINNING), 1);
    return leaves * cbrt(MOST_PROBE_K / (double)probe_k(sample, count)) *
           pow(1.7 + 1.7 * share + 4.7 * pow(share, 8), steps);
}

/* Thinning can strip a tight cluster of the very neighbours that make it cheap, so the two
 * costliest probes are left out; the divisor is what makes up for them in ordinary data. */
static bool probes_are_cheap(struct nz_search *search, const nearz_points *points, double budget) {
    const size_t sample = nz_index_count(search->index);
    double distances[MOST_PROBE_K];
    int64_t ids[MOST_PROBE_K];
    const nearz_table table = {distances, ids, 1, probe_k(sample, points->count),
                               search->result_type};
    size_t total = 0;
    size_t most = 0;
    size_t second = 0;
    for (size_t probe = 0; probe < PROBES; probe++) {
        if (!nz_fill_table(search, NZ_SELF_UNKNOWN, probe, &table))
            return false;
        const size_t work = search->workers->work;
        total += work;
        second = nz_max(second, nz_min(most, work));
        most = nz_max(most, work);
        const double leaves =
            (double)(total - most - second) / (PROBES - 3.5) / (double)(points->dims * NZ_LEAF);
        if (tree_cost(points, more_leaves(leaves, sample, points->count)) > budget)
            return false;
    }
    return true;
}

/* Also false if the trial fails. */
static bool sample_is_cheap(const nearz_points *sample, const nearz_points *probes,
                            const nearz_points *points, const nearz_build_options *options) {
    nearz_build_options trial = *options;
    trial.engine = NEARZ_ENGINE_ZCURVE;
    const nearz_search_options defaults = NZ_SEARCH_DEFAULTS;
    nearz_index *index = NULL;
    struct nz_search search;
    bool cheap = false;
    if (!nz_index_make(sample, &trial, (struct nz_make_options){0}, NULL, &index) &&
        !nz_search_start(&search, index, probes, &defaults)) {
        cheap = probes_are_cheap(&search, points, scan_cost(points, options));
        cheap &= !nz_search_end(&search, NEARZ_OK);
    }
    nz_index_free(index);
    return cheap;
}

/* Smaller samples come first, so that hopeless data is dismissed cheaply. */
static bool tree_wins(const nearz_points *points, const nearz_build_options *options) {
    const size_t row_bytes = points->dims * nz_type_bytes(points->type);
    const size_t least = nz_min(SMALL_SAMPLE, nz_ceil_div(SMALL_SAMPLE_BYTES, row_bytes));
    const size_t last = nz_min(nz_max(points->count / THINNING, least), points->count);
    char *memory = nz_alloc(PROBES + last, row_bytes);
    if (!memory)
        return false;
    const nearz_points probes = take_sample(points, PROBES, memory);
    size_t thinning = 1;
    while (last / thinning / THINNING >= LEAST_EARLY_SAMPLE)
        thinning *= THINNING;
    bool wins = true;
    for (; wins && thinning; thinning /= THINNING) {
        const nearz_points sample =
            take_sample(points, last / thinning, memory + PROBES * row_bytes);
        wins = sample_is_cheap(&sample, &probes, points, options);
    }
    nz_free(memory);
    return wins;
}

nearz_engine nz_choose_engine(const nearz_points *points, const nearz_build_options *options) {
    if (points->dims <= TREE_DIMS)
        return NEARZ_ENGINE_ZCURVE;
    /* No trial is needed where even the best or the worst case settles it. */
    const double budget = scan_cost(points, options);
    const bool tree = points->count && tree_cost(points, 3) <= budget &&
                      (tree_cost(points, INFINITY) <= budget || tree_wins(points, options));
    return tree ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_SCAN;
}
