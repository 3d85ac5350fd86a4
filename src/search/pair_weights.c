#include "search/pair_weights.h"

#include "base/error.h"
#include "base/memory.h"
#include "layout/summary.h"

enum {
    NODES_PER_TASK = 1024, /* about 0.1 ms: fewer would even out the threads, at more overhead */
    SPLIT_NANOSECONDS = 5, /* for one weight */
};

/* The id of a row of the index, or SIZE_MAX if its point is removed or hidden. */
static size_t shown_id(const struct nz_search *search, size_t row) {
    const struct nz_changes *changes = search->index->changes;
    const size_t id = changes ? changes->ids[row] : row;
    const uint8_t *mask = search->options.mask;
    return (changes && !changes->live[row]) || (mask && !mask[id]) ? SIZE_MAX : id;
}

static double weight_of(const double *given, size_t id) {
    return id == SIZE_MAX ? 0 : given ? given[id] : 1;
}

/* Goes through the weights of the index's points, or else those of the queries. */
static nearz_status find_range(const struct nz_search *search, bool of_points, const double *given,
                               struct nz_weight_range *range) {
    const size_t rows = of_points ? search->index->cloud.count : search->queries.count;
    int lowest = DBL_MAX_EXP;
    double largest = 0;
    for (size_t row = 0; row < rows; row++) {
        const size_t id = of_points ? shown_id(search, row) : row;
        const double magnitude = fabs(weight_of(given, id));
        if (!isfinite(magnitude))
            return NZ_FAIL_AT(NEARZ_ERROR_VALUE, of_points ? "weights" : "other_weights", id,
                              NZ_NO_COLUMN, "is NaN or infinite");
        if (magnitude == 0)
            continue;
        int exponent = 0;
        nz_odd_part(magnitude, &exponent);
        range->ends[exponent - NZ_LEAST_EXPONENT] = true;
        lowest = exponent < lowest ? exponent : lowest;
        largest = magnitude > largest ? magnitude : largest;
    }
    range->lowest = largest > 0 ? lowest : 0;
    range->highest = largest > 0 ? ilogb(largest) + 1 : 0;
    return NEARZ_OK;
}

static struct nz_weight_format format_for(const struct nz_weight_range *range, unsigned limb_bits) {
    const size_t span = (size_t)(range->highest - range->lowest);
    const size_t bands =
        span <= 2 * (size_t)limb_bits ? 1 : nz_ceil_div(span, nz_band_bits(limb_bits));
    return (struct nz_weight_format){limb_bits, range->lowest, bands};
}

/* A sum of limbs over the points must fit in 63 bits, and a sum of products over pairs in 127. */
static unsigned limb_bits_for(size_t points, size_t queries) {
    return (unsigned)nz_min(62 - nz_bit_width(points | 1),
                            (125 - nz_bit_width(points) - nz_bit_width(queries)) / 2);
}

NZ_INLINE void store_weight(const struct nz_weights *weights, size_t position, double value) {
    const struct nz_weight weight = nz_split_weight(weights->format, value);
    weights->limbs[position] = weight.limbs;
    if (weights->bands)
        weights->bands[position] = (uint16_t)weight.band;
}

static void split_leaves(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct nz_weights weights = *(const struct nz_weights *)context;
    const struct nz_cloud *tree = &weights.search->index->cloud;
    const uint8_t *mask = weights.search->options.mask;
    const size_t end = nz_min((task + 1) * NODES_PER_TASK, tree->node_count);
    for (size_t node = task * NODES_PER_TASK; node < end; node++) {
        const struct nz_node leaf = tree->nodes[node];
        if (!nz_is_leaf(&leaf))
            continue;
        const uint32_t *ids = tree->ids + leaf.begin;
        uint32_t shown = tree->live ? tree->live[node] : nz_first_bits(leaf.count);
        shown = mask ? nz_shown_among(mask, ids, shown) : shown;
        /* Fetching them all first lets the cache misses overlap. */
        double values[NZ_LEAF];
        for (size_t i = 0; i < leaf.count; i++)
            values[i] = weight_of(weights.given, shown >> i & 1 ? ids[i] : SIZE_MAX);
        for (size_t i = 0; i < leaf.count; i++)
            store_weight(&weights, leaf.begin + i, values[i]);
    }
}

static bool split_weights(struct nz_weights *weights) {
    struct nz_search *search = weights->search;
    const struct nz_cloud *cloud = &search->index->cloud;
    if (!(weights->limbs = nz_alloc(cloud->count + NZ_LEAF, sizeof *weights->limbs)) ||
        (weights->format.bands > 1 &&
         !(weights->bands = nz_alloc(cloud->count, sizeof *weights->bands))))
        return false;
    if (!cloud->nodes) {
        for (size_t row = 0; row < cloud->count; row++)
            store_weight(weights, row, weight_of(weights->given, shown_id(search, row)));
        return true;
    }
    return (weights->nodes = nz_alloc(cloud->node_count, sizeof *weights->nodes)) &&
           nz_parallel(nz_search_team(search, cloud->count * SPLIT_NANOSECONDS),
                       nz_ceil_div(cloud->node_count, NODES_PER_TASK), split_leaves, weights);
}

nearz_status nz_weights_prepare(struct nz_weights *weights, struct nz_search *search,
                                const double *of_points, const double *of_queries) {
    struct nz_weight_range query_range = {0};
    nearz_status status = find_range(search, true, of_points, &weights->range);
    if (status || (!search->own && (status = find_range(search, false, of_queries, &query_range))))
        return status;
    const size_t points = search->index->cloud.count;
    const unsigned limb_bits = limb_bits_for(points, search->own ? points : search->queries.count);
    weights->search = search;
    weights->given = of_points;
    weights->format = format_for(&weights->range, limb_bits);
    const bool split = split_weights(weights);
    weights->for_kernels = (struct nz_pair_weights){
        .limbs = weights->limbs,
        .bands = weights->bands,
        .nodes = weights->nodes,
        .queries = search->own ? of_points : of_queries,
        .query_format = search->own ? weights->format : format_for(&query_range, limb_bits)};
    return nz_search_step(search, split);
}

bool nz_weights_have_band(const struct nz_weights *weights, size_t band) {
    const size_t size = nz_band_bits(weights->format.limb_bits);
    const size_t first = (size_t)(weights->format.exponent - NZ_LEAST_EXPONENT) + band * size;
    /* The first band starts at the lowest weight. If all are 0, it stands for them. */
    return !band || memchr(weights->range.ends + first, true, nz_min(size, NZ_EXPONENTS - first));
}

static void summarise_leaf(void *context, const struct nz_cloud *tree, size_t node) {
    const struct nz_weights *weights = context;
    const struct nz_node leaf = tree->nodes[node];
    struct nz_node_weight summary = {{0, 0}, 0};
    for (size_t i = 0; i < leaf.count; i++) {
        if (weights->bands && weights->bands[leaf.begin + i] != weights->for_kernels.band)
            continue;
        const struct nz_limbs limbs = weights->limbs[leaf.begin + i];
        nz_add_limbs(&summary.sum, limbs);
        summary.members |= (uint32_t)((limbs.low | limbs.high) != 0) << i;
    }
    weights->nodes[node] = summary;
}

static void summarise_parent(void *context, const struct nz_cloud *tree, size_t node, size_t first,
                             size_t count) {
    (void)tree;
    struct nz_node_weight *nodes = ((const struct nz_weights *)context)->nodes;
    nodes[node] = (struct nz_node_weight){{0, 0}, 0};
    for (size_t child = first; child < first + count; child++) {
        nz_add_limbs(&nodes[node].sum, nodes[child].sum);
        nodes[node].members |= nodes[child].members;
    }
}

void nz_weights_choose_band(struct nz_weights *weights, size_t band) {
    weights->for_kernels.band = band;
    nz_summarise(&weights->search->index->cloud,
                 (struct nz_summariser){summarise_leaf, summarise_parent}, weights);
}

void nz_weights_free(struct nz_weights *weights) {
    nz_free(weights->limbs);
    nz_free(weights->bands);
    nz_free(weights->nodes);
}
