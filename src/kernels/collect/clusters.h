/* The scan's collector for DBSCAN. It is offered only core points, and either joins a core query to
 * them or keeps the lowest of their labels for any other query. */
#ifndef NZ_KERNELS_COLLECT_CLUSTERS_H
#define NZ_KERNELS_COLLECT_CLUSTERS_H

#include "kernels/clusters.h"
#include "kernels/geometry/refine.h"

struct links {
    size_t count;
    struct {
        size_t id;
        int64_t label;
    } of[];
};

static size_t links_scratch(const struct nz_question *question, size_t queries) {
    (void)question;
    const struct links *links = NULL;
    return sizeof *links + queries * sizeof *links->of;
}

static void links_start(const struct nz_question *question, void *state, const size_t *ids,
                        size_t queries, double *limits) {
    const struct nz_clusters *clusters = nz_clusters_of(question);
    struct links *links = state;
    links->count = queries;
    for (size_t q = 0; q < queries; q++) {
        links->of[q].id = ids[q];
        links->of[q].label = -1;
        const bool is_core = question->mask[ids[q]];
        const bool asks = clusters->step == NZ_LINK_CORES
                              ? is_core
                              : !is_core && (!clusters->shown || clusters->shown[ids[q]]);
        limits[q] = asks ? question->limit : NO_POINTS;
    }
}

static void keep_lowest(int64_t *label, int64_t other) {
    *label = nz_label_precedes(other, *label) ? other : *label;
}

static struct nz_limit links_offer(const struct nz_question *question, void *state, size_t query,
                                   const void *distances, const uint32_t *ids, uint32_t lanes) {
    (void)distances;
    const struct nz_clusters *clusters = nz_clusters_of(question);
    struct links *links = state;
    const size_t id = links->of[query].id;
    for (; lanes; lanes &= lanes - 1) {
        const uint32_t other = ids[nz_lowest_bit(lanes)];
        if (clusters->step == NZ_LABEL_BORDERS)
            keep_lowest(&links->of[query].label, clusters->labels[other]);
        else if (other < id) /* The later point of a pair links it. */
            nz_sets_join(clusters->parents, (uint32_t)id, other);
    }
    return (struct nz_limit){question->limit, false};
}

static void links_merge(const struct nz_question *question, void *state, void *other) {
    (void)question;
    struct links *links = state;
    for (size_t q = 0; q < links->count; q++)
        keep_lowest(&links->of[q].label, ((const struct links *)other)->of[q].label);
}

static void links_finish(const struct nz_question *question, void *state,
                         struct nz_worker *worker) {
    (void)worker;
    const struct links *links = state;
    for (size_t q = 0; q < links->count; q++)
        if (links->of[q].label >= 0)
            nz_clusters_of(question)->labels[links->of[q].id] = links->of[q].label;
}

#endif
