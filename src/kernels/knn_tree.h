/* Runs queries against a tree, in packets where that pays and else one by one. */
#ifndef NZ_KNN_TREE_H
#define NZ_KNN_TREE_H

#include "kernels/knn_packet.h"
#include "kernels/knn_single.h"
#include "kernels/table.h"

/* With more points than this to each query, a packet's queries share too few leaves. */
enum { SPARSEST = 32 };

struct tree_search {
    struct packet packet;
    const struct nz_job *job;
    struct nz_worker *worker;
    struct shortlist list;
    struct group *groups;     /* NULL if packets are of no use */
    struct neighbours staged; /* a packet's results, lane after lane */
    real guess;               /* at the next query's last distance, or 0 */
};

NZ_INLINE size_t tree_search_carve(struct tree_search *search, const struct nz_job *job,
                                   void *memory) {
    struct scratch scratch = {memory, 0};
    size_t room = 2 * job->wanted;
    search->groups = NULL;
    if (job->ordered) {
        packet_carve(&search->packet, &scratch, job->space->dims);
        if (job->wanted <= PACKET_MOST_WANTED && job->count * SPARSEST >= job->points->count) {
            search->groups = carve(&scratch, GROUPS, sizeof *search->groups);
            search->staged = neighbours_carve(&scratch, PACKET * job->wanted);
            room = SLOTS;
        }
    }
    shortlist_carve(&search->list, &scratch, room);
    return scratch.used;
}

static size_t knn_scratch(const struct nz_job *job) {
    struct tree_search search;
    return tree_search_carve(&search, job, NULL);
}

static void knn_rows(const struct nz_job *job, struct nz_worker *worker, size_t begin, size_t end) {
    struct tree_search search;
    tree_search_carve(&search, job, worker->scratch);
    struct shortlist *list = &search.list;
    for (size_t row = begin; row < end && nz_worker_poll(worker); row++) {
        shortlist_start(list, job->wanted, (real)job->limit);
        worker->work +=
            search_single(job, (const real *)job->rows + row * job->space->dims, 1, list);
        take_roots(job->space, list->found.distances, list->count);
        write_row(job, row, list->found, list->count);
        worker->answered += 1;
    }
}

/* Queries come in the curve's order, so for a large k the last one's radius is a good guess. Most
 * sorting is then saved; if too few turn up, the search runs again without it. */
static void search_lane(struct tree_search *search, size_t lane) {
    enum { GUESS_FROM = 12 };
    const struct nz_job *job = search->job;
    struct shortlist *list = &search->list;
    const real *query = search->packet.coords + lane;
    const bool guessing = search->guess > 0 && search->guess < job->limit;
    if (guessing) {
        shortlist_start(list, job->wanted, search->guess);
        list->due = 2 * job->wanted;
        search->worker->work += search_single(job, query, PACKET_STRIDE, list);
    }
    if (!guessing || list->count < job->wanted) {
        shortlist_start(list, job->wanted, (real)job->limit);
        search->worker->work += search_single(job, query, PACKET_STRIDE, list);
    }
    if (job->wanted >= GUESS_FROM)
        search->guess = list->limit * (real)1.3;
    take_roots(job->space, list->found.distances, list->count);
}

NZ_INLINE bool repeats_last_lane(const struct packet *packet, size_t dims, size_t lane) {
    size_t axis = 0;
    while (axis < dims && packet->coords[axis * PACKET_STRIDE + lane] ==
                              packet->coords[axis * PACKET_STRIDE + lane - 1])
        axis++;
    return axis == dims;
}

static void answer_one_by_one(struct tree_search *search) {
    const struct packet *packet = &search->packet;
    struct shortlist *list = &search->list;
    for (size_t lane = 0; lane < packet->count && nz_worker_poll(search->worker); lane++) {
        if (lane == 0 || !repeats_last_lane(packet, search->job->space->dims, lane))
            search_lane(search, lane);
        write_row(search->job, packet->ids[lane], list->found, list->count);
    }
}

static void write_packet(struct tree_search *search) {
    const struct nz_job *job = search->job;
    const struct packet *packet = &search->packet;
    const size_t wanted = job->wanted;
    vint tied = {0};
    size_t counts[PACKET];
    for (size_t lane = 0; lane < packet->count; lane++) {
        const struct neighbours staged = neighbours_from(search->staged, lane * wanted);
        const struct group *group = &search->groups[lane / INT_LANES];
        size_t count = wanted;
        if (lane % INT_LANES == 0)
            tied = find_ties(group, wanted);
        if (NZ_UNLIKELY(tied[lane % INT_LANES])) {
            shortlist_start(&search->list, wanted, packet_limit(packet, lane));
            read_slots(group, lane % INT_LANES, &search->list);
            count = search->list.count;
            copy_neighbours(search->list.found, staged, count);
        } else {
            read_keys(group, lane % INT_LANES, wanted, staged);
            while (count && NZ_UNLIKELY(staged.distances[count - 1] > (real)job->limit))
                count--;
        }
        counts[lane] = count;
    }
    take_roots(job->space, search->staged.distances, packet->count * wanted);
    for (size_t lane = 0; lane < packet->count; lane++)
        write_row(job, packet->ids[lane], neighbours_from(search->staged, lane * wanted),
                  counts[lane]);
}

static bool answer_together(struct tree_search *search) {
    const struct nz_job *job = search->job;
    struct packet *packet = &search->packet;
    if (!search->groups || packet->count < 3)
        return false;
    vreal extent;
    measure(*job->space, query_one(packet->box, 1), query_one(packet->box + job->space->dims, 1), 1,
            &extent);
    if (extent[0] == 0) /* Equal queries need one search between them. */
        return false;
    for (size_t number = 0; number * INT_LANES < packet->count; number++)
        group_start(&search->groups[number], job->wanted, extent[0]);
    packet_set_limits(packet, (real)job->limit);
    if (!search_packet(job, packet, search->groups, &search->worker->work))
        return false;
    write_packet(search);
    return true;
}

static void knn_leaves(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                       size_t end) {
    struct tree_search search = {.job = job, .worker = worker};
    tree_search_carve(&search, job, worker->scratch);
    struct packer packer = packer_start(job, begin, end);

    while (nz_worker_poll(worker) && next_packet(&packer, &search.packet)) {
        for (size_t lane = 0; lane < search.packet.count; lane++)
            prefetch_row(job, search.packet.ids[lane]);
        if (!answer_together(&search))
            answer_one_by_one(&search);
        worker->answered += search.packet.count;
    }
}

#endif
