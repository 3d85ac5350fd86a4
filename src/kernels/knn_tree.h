/* Runs queries against a tree: in packets where they share enough, and else in relays. */
#ifndef NZ_KNN_TREE_H
#define NZ_KNN_TREE_H

#include "kernels/knn_results.h"
#include "kernels/knn_single.h"
#include "kernels/table.h"

enum {
    FULL_TRUST = 3,
    REST = 16,
    RELAY_MOST_WANTED = 64, /* longer lists would push one another out of the cache */
    GUESS_FROM = 12,
};

struct tree_search {
    struct packet packet;
    const struct nz_job *job;
    struct nz_worker *worker;

    struct group *groups; /* NULL if packets are of no use */
    struct packet_results results;
    int trust; /* how many more packets may do badly before relays take over */
    int rest;  /* how many they then take before packets may try again */

    struct runner runners[RELAY];
    walk_stack *stacks;
    size_t runner_count;
    uint32_t nearest; /* to the last query */
    real guess;       /* at the next queries' last distance, or 0 */
};

NZ_INLINE size_t tree_search_carve(struct tree_search *search, const struct nz_job *job,
                                   void *memory) {
    struct scratch scratch = {memory, 0};
    if (!job->ordered) {
        shortlist_carve(&search->runners->list, &scratch, 2 * job->wanted);
        return scratch.used;
    }
    packet_carve(&search->packet, &scratch, job->space->dims);
    search->runner_count = job->wanted <= RELAY_MOST_WANTED ? RELAY : 1;
    for (size_t i = 0; i < search->runner_count; i++)
        shortlist_carve(&search->runners[i].list, &scratch, 2 * job->wanted);
    search->stacks = carve(&scratch, search->runner_count, sizeof *search->stacks);
    search->groups = NULL;
    if (job->wanted <= PACKET_MOST_WANTED) {
        search->groups = carve(&scratch, GROUPS, sizeof *search->groups);
        packet_results_carve(&search->results, &scratch, job->wanted);
    }
    return scratch.used;
}

static size_t knn_scratch(const struct nz_job *job) {
    struct tree_search search;
    return tree_search_carve(&search, job, NULL);
}

static void knn_rows(const struct nz_job *job, struct nz_worker *worker, size_t begin, size_t end) {
    struct tree_search search;
    tree_search_carve(&search, job, worker->scratch);
    struct shortlist *list = &search.runners->list;
    for (size_t row = begin; row < end && nz_worker_poll(worker); row++) {
        shortlist_start(list, job->wanted, (real)job->limit);
        worker->work += search_single(job, (const real *)job->rows + row * job->space->dims, list);
        take_roots(job->space, list->found.distances, list->count);
        write_row(job, row, list->found, list->count);
        worker->answered += 1;
    }
}

/* Answers the `count` queries that begin at `lanes`, and those up to `lanes[count]` that repeat
 * them. Returns how many have the same nearest point as the one before.
 *
 * Queries come in the curve's order, so for a large k the last one's radius is a good guess. Most
 * sorting is then saved; if too few turn up, the search runs again without it. */
static size_t run_relay(struct tree_search *search, const uint8_t *lanes, size_t count) {
    const struct nz_job *job = search->job;
    struct runner *runners = search->runners;
    bool guessing = search->guess > 0 && search->guess < job->limit;
    for (uint32_t running = nz_first_bits(count); running; guessing = false) {
        for (uint32_t left = running; left; left &= left - 1) {
            struct runner *runner = &runners[nz_lowest_bit(left)];
            runner->query = search->packet.coords + lanes[nz_lowest_bit(left)];
            shortlist_start(&runner->list, job->wanted,
                            guessing ? search->guess : (real)job->limit);
            runner->list.due *= guessing ? 2 : 1;
        }
        search->worker->work += search_relay(job, runners, search->stacks, running, PACKET_STRIDE);
        running = 0;
        for (size_t i = 0; guessing && i < count; i++)
            running |= (uint32_t)(runners[i].list.count < job->wanted) << i;
    }
    size_t shared = 0;
    for (size_t i = 0; i < count; i++) {
        const struct shortlist *list = &runners[i].list;
        take_roots(job->space, list->found.distances, list->count);
        for (size_t lane = lanes[i]; lane < lanes[i + 1]; lane++)
            write_row(job, search->packet.ids[lane], list->found, list->count);
        if (list->count) {
            shared += list->found.ids[0] == search->nearest;
            search->nearest = list->found.ids[0];
        }
    }
    if (job->wanted >= GUESS_FROM)
        search->guess = runners[count - 1].list.limit * (real)1.3;
    return shared;
}

static void answer_apart(struct tree_search *search, uint32_t distinct) {
    uint8_t lanes[PACKET + 1];
    size_t count = 0;
    for (; distinct; distinct &= distinct - 1)
        lanes[count++] = (uint8_t)nz_lowest_bit(distinct);
    lanes[count] = (uint8_t)search->packet.count;
    size_t shared = 0;
    for (size_t i = 0; i < count && nz_worker_poll(search->worker); i += search->runner_count)
        shared += run_relay(search, lanes + i, nz_min(search->runner_count, count - i));
    /* However few the queries are, they may be bunched, or all far from the same corner. */
    if (!search->trust && --search->rest <= 0)
        search->trust = shared > 2;
}

/* Returns what read_packet does. */
static size_t write_packet(struct tree_search *search) {
    const struct nz_job *job = search->job;
    const struct packet *packet = &search->packet;
    const size_t wanted = job->wanted;
    const size_t sorted = read_packet(&search->results, packet, search->groups, wanted);
    const struct neighbours found = search->results.found;
    size_t counts[PACKET];
    for (size_t lane = 0; lane < packet->count; lane++) {
        size_t count = wanted;
        while (count && NZ_UNLIKELY(found.distances[lane * wanted + count - 1] > (real)job->limit))
            count--;
        counts[lane] = count;
    }
    take_roots(job->space, found.distances, packet->count * wanted);
    for (size_t lane = 0; lane < packet->count; lane++)
        write_row(job, packet->ids[lane], neighbours_from(found, lane * wanted), counts[lane]);
    return sorted;
}

static bool answer_together(struct tree_search *search, size_t distinct) {
    const struct nz_job *job = search->job;
    struct packet *packet = &search->packet;
    if (!search->groups || !search->trust || distinct < 3)
        return false;
    vreal extent;
    measure(*job->space, query_one(packet->box, 1), query_one(packet->box + job->space->dims, 1), 1,
            &extent);

    const size_t groups = nz_ceil_div(packet->count, INT_LANES);
    for (size_t number = 0; number < groups; number++)
        group_start(&search->groups[number], job->wanted, extent[0]);
    packet_set_limits(packet, (real)job->limit);
    const bool found = search_packet(job, packet, search->groups, &search->worker->work);
    /* A packet's time goes by its slots, and by the lists that ties make it sort. */
    size_t cost = found ? write_packet(search) * job->wanted / 2 : 0;
    for (size_t number = 0; number < groups; number++)
        cost += search->groups[number].count * INT_LANES / 16;
    const size_t relay_cost = distinct * (8 + job->space->dims + job->wanted);
    search->trust = found && cost <= relay_cost ? FULL_TRUST : search->trust - 1;
    search->rest = REST;
    return found;
}

static void knn_leaves(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                       size_t end) {
    struct tree_search search;
    search.job = job;
    search.worker = worker;
    search.nearest = UINT32_MAX;
    search.guess = 0;
    /* With more points than this to each query, a packet's queries share too few leaves. */
    const size_t sparsest = 4 + nz_min(job->space->dims * job->space->dims, 36);
    search.trust = job->count * sparsest >= job->points->count ? FULL_TRUST : 0;
    search.rest = 0;
    tree_search_carve(&search, job, worker->scratch);
    struct packer packer = packer_start(job, begin, end);

    while (nz_worker_poll(worker) && next_packet(&packer, &search.packet)) {
        for (size_t lane = 0; lane < search.packet.count; lane++)
            prefetch_row(job, search.packet.ids[lane]);
        const uint32_t distinct = packet_distinct(&search.packet, job->space->dims);
        if (!answer_together(&search, nz_bit_count(distinct)))
            answer_apart(&search, distinct);
        worker->answered += search.packet.count;
    }
}

#endif
