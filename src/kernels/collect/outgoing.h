/* The scan's collector for edges out of components. A scan costs about the same whatever the limit,
 * so each query ignores its component's bound and finds its own edge, which later rounds can use.
 */
#ifndef NZ_KERNELS_COLLECT_OUTGOING_H
#define NZ_KERNELS_COLLECT_OUTGOING_H

#include "kernels/collect/lightest.h"

struct edges {
    size_t count;
    struct lightest best[];
};

static size_t edges_scratch(const struct nz_question *question, size_t queries) {
    (void)question;
    return sizeof(struct edges) + queries * sizeof(struct lightest);
}

static void edges_start(const struct nz_question *question, void *state, const size_t *ids,
                        size_t queries, double *limits) {
    struct edges *edges = state;
    edges->count = queries;
    for (size_t q = 0; q < queries; q++) {
        edges->best[q] = lightest_start(question, (uint32_t)ids[q], INFINITY);
        limits[q] = edges->best[q].limit;
    }
}

static struct nz_limit edges_offer(const struct nz_question *question, void *state, size_t query,
                                   const void *distances, const uint32_t *ids, uint32_t lanes) {
    struct lightest *best = &((struct edges *)state)->best[query];
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        if (outgoing_of(question)->components[ids[lane]] != best->component)
            lightest_offer(question, best, ((const real *)distances)[lane], ids[lane]);
    }
    return (struct nz_limit){best->limit, best->partner != NZ_NO_SLOT};
}

static void edges_merge(const struct nz_question *question, void *state, void *other) {
    (void)question;
    struct edges *edges = state;
    for (size_t q = 0; q < edges->count; q++) {
        struct lightest *best = &edges->best[q];
        const struct lightest *rival = &((struct edges *)other)->best[q];
        if (NZ_PRECEDES(rival->weight, rival->partner_id, best->weight, best->partner_id))
            *best = *rival;
    }
}

static void edges_finish(const struct nz_question *question, void *state,
                         struct nz_worker *worker) {
    (void)worker;
    const struct edges *edges = state;
    for (size_t q = 0; q < edges->count; q++)
        lightest_finish(outgoing_of(question), &edges->best[q]);
}

#endif
