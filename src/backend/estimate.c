#include "backend/estimate.h"

#include "base/memory.h"
#include "index/make.h"
#include "search/nearest.h"
#include "search/within.h"

enum {
    MEAN_LEAF = 22,   /* points */
    FEW_POINTS = 128, /* a tree of these has too few leaves to skip many */
    LEAST_PROBES = 3, /* before a tree is judged hopeless */
};

/* As they are measured, which for narrow types is in doubles. */
static double row_bytes(const nearz_points *points) {
    return (double)(points->dims * nz_type_bytes(nz_result_type(points->type, points->type)));
}

double nz_scan_query_cost(const nearz_points *points, const nearz_build_options *options) {
    const struct nz_space space = nz_space_of(options, points->dims);
    const bool filtered = space.norm == NZ_L2 && !options->periods;
    const double slowness = nz_kernels_of(points->type, points->type)->build->scan_slowness;
    /* The filter reads a byte for each coordinate, and other scans read all its bytes. */
    const double bytes =
        filtered ? (double)points->dims : row_bytes(points) * (space.norm == NZ_LP ? 3 : 1);
    return 500 + (double)points->count * (bytes + 16) / 256 * slowness;
}

double nz_build_cost(const nearz_points *points, nearz_engine engine) {
    const double each =
        engine == NEARZ_ENGINE_SCAN ? 0.15 * row_bytes(points) : 10 + 0.2 * row_bytes(points);
    return (double)points->count * each;
}

nearz_points nz_sample_rows(const nearz_points *points, size_t count, void *to) {
    const size_t bytes = points->dims * nz_type_bytes(points->type);
    for (size_t i = 0; i < count; i++) {
        const size_t begin = i * points->count / count;
        const size_t size = (i + 1) * points->count / count - begin;
        uint64_t mixed = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
        mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
        const size_t row = begin + ((mixed >> 32) * size >> 32);
        memcpy((char *)to + i * bytes, (const char *)points->data + row * bytes, bytes);
    }
    return (nearz_points){to, count, points->dims, points->type};
}

/* Known radii are those of a real call, where a tree that looks promising is then timed. So there a
 * leaf is charged as little as it can cost, which is in a packet and in the cache. */
static double cost_of_leaves(const nearz_points *points, double leaves, bool known_radii) {
    return 60 + leaves * (10 + (known_radii ? 0.1 : 0.4) * row_bytes(points));
}

/* Returns 0 if the search fails. */
static double leaves_visited(struct nz_search *search, size_t probe, const double *radii) {
    double distances[2];
    int64_t ids[2];
    const nearz_table table = {distances, ids, 1, 2, search->result_type};
    const bool done =
        radii ? nz_fill_counts(search, (nearz_radii){radii + probe, 1}, probe, 1, SIZE_MAX, ids)
              : nz_fill_table(search, NZ_SELF_UNKNOWN, probe, &table);
    return done ? (double)search->workers->work / (double)(search->space.dims * NZ_LEAF) : 0;
}

static size_t count_leaves(const struct nz_cloud *tree) {
    size_t count = 0;
    for (size_t node = 0; node < tree->node_count; node++)
        count += nz_is_leaf(&tree->nodes[node]);
    return count;
}

/* A query that visits N^a of a sample's N leaves is taken to visit that power of the whole tree's.
 * The geometric mean over the probes keeps a few costly ones from deciding. */
static double extrapolate(struct nz_search *search, const nearz_points *points, const double *radii,
                          double bound) {
    const double sampled = log(2 + (double)search->index->cloud.count / MEAN_LEAF);
    const double all = log(2 + (double)points->count / MEAN_LEAF);
    /* A sample of long rows has only a few leaves, and a probe that visits them all shows no sign
     * of pruning, whatever the logarithms say. */
    const double nearly_all = 0.9 * (double)count_leaves(&search->index->cloud);
    double powers = 0;
    double cost = INFINITY;
    for (size_t probe = 0; probe < search->queries.count; probe++) {
        const double leaves = leaves_visited(search, probe, radii);
        if (leaves == 0)
            return INFINITY;
        powers += leaves >= nearly_all ? 1 : fmin(log(fmax(leaves - 1, 1)) / sampled, 1);
        cost = cost_of_leaves(points, exp(all * powers / (double)(probe + 1)), radii);
        if (probe + 1 >= LEAST_PROBES && cost > 4 * bound)
            return INFINITY;
    }
    return cost;
}

double nz_tree_query_cost(const nearz_points *points, const nearz_build_options *options,
                          size_t sample, const nearz_points *probes, const double *radii,
                          double bound) {
    const double worst = cost_of_leaves(points, 1 + (double)points->count / MEAN_LEAF, radii);
    if (worst <= bound || points->count <= FEW_POINTS)
        return worst;
    void *memory = nz_alloc(sample, points->dims * nz_type_bytes(points->type));
    if (!memory)
        return INFINITY;
    const nearz_points rows = nz_sample_rows(points, sample, memory);
    nearz_build_options as_tree = *options;
    as_tree.engine = NEARZ_ENGINE_ZCURVE;
    as_tree.partial = true;
    const nearz_search_options defaults = NZ_SEARCH_DEFAULTS;
    nearz_index *tree = NULL;
    struct nz_search search;
    double cost = INFINITY;
    if (!nz_index_make(&rows, &as_tree, (struct nz_make_options){0}, NULL, &tree) &&
        !nz_search_start(&search, tree, probes, &defaults)) {
        cost = extrapolate(&search, points, radii, bound);
        (void)nz_search_end(&search, NEARZ_OK);
    }
    nz_index_free(tree);
    nz_free(memory);
    /* A tree that visits most of its leaves is only a slower scan. It can seem quicker than a brief
     * timing of the real one, which runs with cold caches. */
    return radii && cost > worst / 2 ? INFINITY : cost;
}
