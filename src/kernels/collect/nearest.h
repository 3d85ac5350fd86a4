/* The scan's collector for nearest neighbours: a shortlist for each query. */
#ifndef NZ_KERNELS_COLLECT_NEAREST_H
#define NZ_KERNELS_COLLECT_NEAREST_H

#include "kernels/collect/offer.h"
#include "kernels/collect/shortlist.h"
#include "kernels/collect/table.h"

struct shortlists {
    size_t count;
    const size_t *ids;
    struct shortlist lists[];
};

NZ_INLINE size_t shortlists_carve(const struct nz_question *question, size_t queries, void *state) {
    struct scratch scratch = {state, 0};
    struct shortlists *all = carve(&scratch, 1, sizeof *all + queries * sizeof *all->lists);
    for (size_t q = 0; q < queries; q++) {
        struct shortlist measured;
        shortlist_carve(all ? &all->lists[q] : &measured, &scratch,
                        2 * nearest_of(question)->wanted);
    }
    return scratch.used;
}

static size_t shortlists_scratch(const struct nz_question *question, size_t queries) {
    return shortlists_carve(question, queries, NULL);
}

static void shortlists_start(const struct nz_question *question, void *state, const size_t *ids,
                             size_t queries, double *limits) {
    struct shortlists *all = state;
    all->count = queries;
    all->ids = ids;
    shortlists_carve(question, queries, state);
    for (size_t q = 0; q < queries; q++) {
        shortlist_start(&all->lists[q], nearest_of(question)->wanted, (real)question->limit);
        all->lists[q].sorting = sorting_for(question->space);
        limits[q] = question->limit;
    }
}

NZ_INLINE struct nz_limit limit_of(const struct shortlist *list) {
    return (struct nz_limit){list->limit, list->sorted == list->wanted};
}

static struct nz_limit shortlists_offer(const struct nz_question *question, void *state,
                                        size_t query, const void *distances, const uint32_t *ids,
                                        uint32_t lanes) {
    (void)question;
    struct shortlist *list = &((struct shortlists *)state)->lists[query];
    shortlist_offer(list, distances, OFFER_VECTORS, ids, lanes);
    return limit_of(list);
}

static struct nz_limit shortlists_tighten(void *state, size_t query) {
    struct shortlist *list = &((struct shortlists *)state)->lists[query];
    shortlist_trim(list);
    return limit_of(list);
}

static void shortlists_merge(const struct nz_question *question, void *state, void *other) {
    (void)question;
    struct shortlists *all = state;
    for (size_t q = 0; q < all->count; q++) {
        shortlists_tighten(state, q);
        shortlists_tighten(other, q);
        struct shortlist *list = &all->lists[q];
        const struct shortlist *more = &((struct shortlists *)other)->lists[q];
        copy_neighbours(more->found, neighbours_from(list->found, list->count), more->count);
        list->count += more->count;
    }
}

static void shortlists_finish(const struct nz_question *question, void *state,
                              struct nz_worker *worker) {
    struct shortlists *all = state;
    for (size_t q = 0; q < all->count; q++) {
        const struct shortlist *list = &all->lists[q];
        shortlists_tighten(state, q);
        report_distances(question->space, list->found.distances, list->count);
        write_row(question, worker->sink, all->ids[q], list->found, list->count);
    }
}

#endif
