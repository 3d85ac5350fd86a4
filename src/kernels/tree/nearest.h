/* Finds nearest neighbours in a tree: in packets where the queries share enough of their leaves,
 * and otherwise in relays.
 *
 * Both compare plain sums. A query whose result shows that those cannot order its neighbours is
 * searched once more, with refined distances (geometry/refine.h). */
#ifndef NZ_KERNELS_TREE_NEAREST_H
#define NZ_KERNELS_TREE_NEAREST_H

#include "kernels/collect/table.h"
#include "kernels/tree/nearest_results.h"
#include "kernels/tree/nearest_single.h"

enum {
    /* Relays take over after this many packets in a row that cost more than relays would have, and
     * keep this many packets' queries before packets may try again. Low values adapt sooner to a
     * change in the data, but waste more on trials. */
    POOR_PACKETS = 3,
    RELAYED_PACKETS = 16,
    /* From this many dimensions on, a packet's box can be so loose that its queries take long to
     * find their own leaves. So relays go first, and a packet gives up once it has done this many
     * times their work, which it does about that much faster. Queries that visit few leaves stay in
     * relays. */
    LOOSE_DIMS = 8,
    PACKET_WORK_RATIO = 3,
    LEAST_SHARED_LEAVES = 12,
    RELAY_MOST_WANTED = 64, /* longer lists would push one another out of the cache */
    GUESS_FROM = 12,        /* for a smaller k, a guessed limit saves less than its misses cost */
};

struct nearest_search {
    struct packet packet;
    const struct nz_question *question;
    struct nz_worker *worker;
    size_t wanted;
    real limit; /* the question's, on plain sums */

    struct lane_group *groups; /* NULL if k is too large for packets */
    struct packet_results results;
    real packet_limit;        /* the largest in the last packet, kept only in a periodic box */
    int poor_packets_left;    /* 0 while relays are in use */
    int relayed_packets_left; /* before packets may try again */

    struct single_search relay[RELAY];
    walk_stack *stacks;
    size_t relay_size;
    size_t relay_work;     /* for each query of the last relays, where packets may be loose; or 0 */
    bool dense;            /* whether there are enough queries among the points for packets */
    uint32_t last_nearest; /* the point nearest to the last query */
    real guess;            /* at the next queries' k-th distance, or 0 */

    real *query; /* one of the packet's, for a refined search */
};

NZ_INLINE size_t nearest_search_carve(struct nearest_search *search,
                                      const struct nz_question *question, void *memory) {
    struct scratch scratch = {memory, 0};
    const size_t wanted = search->wanted = nearest_of(question)->wanted;
    if (!question->ordered) {
        shortlist_carve(&search->relay->list, &scratch, 2 * wanted);
        return scratch.used;
    }
    packet_carve(&search->packet, &scratch, question->space->dims);
    search->query = carve(&scratch, question->space->dims, sizeof *search->query);
    search->relay_size = wanted <= RELAY_MOST_WANTED ? RELAY : 1;
    for (size_t i = 0; i < search->relay_size; i++)
        shortlist_carve(&search->relay[i].list, &scratch, 2 * wanted);
    search->stacks = carve(&scratch, search->relay_size, sizeof *search->stacks);
    search->groups = NULL;
    if (wanted <= NZ_PACKET_MOST_WANTED) {
        search->groups = carve(&scratch, GROUPS, sizeof *search->groups);
        packet_results_carve(&search->results, &scratch, wanted);
    }
    return scratch.used;
}

static size_t nearest_scratch(const struct nz_question *question) {
    struct nearest_search search;
    return nearest_search_carve(&search, question, NULL);
}

/* Whether a sorted list of plain sums has some that must be refined. `self` is the id of the
 * query's own point, whose distance is known to be 0, or else UINT32_MAX. */
NZ_INLINE bool list_needs_refining(const struct nz_space *space, struct neighbours found,
                                   size_t count, uint32_t self) {
    if (!NZ_UNLIKELY(space->refine) || !count)
        return false;
    const size_t first = found.ids[0] == self;
    return (refines_tiny(space) && first < count && found.distances[first] < REAL_MIN) ||
           (space->refine & NZ_REFINE_ANTIPODAL && found.distances[count - 1] > ANTIPODAL_SUM);
}

NZ_NOINLINE void search_refined(const struct nz_question *question, struct nz_worker *worker,
                                const real *query, struct shortlist *list) {
    shortlist_start(list, nearest_of(question)->wanted, (real)question->limit);
    list->sorting = sorting_for(question->space);
    search_single(question, question->space, worker, query, list);
}

/* On a sphere, whether all the points lie on the far half from the query. Plain bounds prune badly
 * there, so the search may as well be refined from the start. */
NZ_INLINE bool is_far_on_sphere(const struct nz_question *question, struct operand query) {
    if (!NZ_UNLIKELY(question->space->refine & NZ_REFINE_ANTIPODAL))
        return false;
    walk_stack stack;
    const struct walk walk = walk_start(stack, question->points, euclidean(3), query);
    return !(walk.top->pending & lanes_within(walk.top->bounds, FAMILY_VECTORS, 3));
}

static void nearest_rows(const struct nz_question *question, struct nz_worker *worker, size_t begin,
                         size_t end) {
    const struct nz_space *space = question->space;
    struct nz_space plain;
    if (NZ_UNLIKELY(space->refine))
        plain = unrefined(*space);
    struct nearest_search search;
    nearest_search_carve(&search, question, worker->scratch);
    struct shortlist *list = &search.relay->list;
    for (size_t row = begin; row < end && nz_worker_poll(worker); row++) {
        const real *query = (const real *)question->rows + row * space->dims;
        const bool far = is_far_on_sphere(question, query_one(query, 1));
        shortlist_start(list, search.wanted, plain_limit(space, (real)question->limit));
        if (!far)
            search_single(question, space->refine ? &plain : space, worker, query, list);
        if (far || list_needs_refining(space, list->found, list->count, UINT32_MAX))
            search_refined(question, worker, query, list);
        report_distances(space, list->found.distances, list->count);
        write_row(question, worker->sink, row, list->found, list->count);
        worker->answered += 1;
    }
}

/* Writes one list as the result of the packet's lanes from `lane` up to `end`. */
NZ_INLINE void write_lanes(const struct nearest_search *search, size_t lane, size_t end,
                           const struct shortlist *list) {
    report_distances(search->question->space, list->found.distances, list->count);
    for (; lane < end; lane++)
        write_row(search->question, search->worker->sink, search->packet.ids[lane], list->found,
                  list->count);
}

NZ_NOINLINE void answer_refined(const struct nearest_search *search, size_t lane, size_t end,
                                struct shortlist *list) {
    for (size_t axis = 0; axis < search->question->space->dims; axis++)
        search->query[axis] = search->packet.coords[axis * PACKET_STRIDE + lane];
    search_refined(search->question, search->worker, search->query, list);
    write_lanes(search, lane, end, list);
}

NZ_INLINE uint32_t own_id(const struct nearest_search *search, size_t lane) {
    return search->question->self == NZ_SELF_UNKNOWN ? UINT32_MAX : search->packet.ids[lane];
}

/* Fills the relay's lists for `count` queries, which are in those lanes.
 *
 * Queries come in the curve's order, so for a large k the last one's limit is a good guess. It
 * saves most of the sorting. Queries that find too few points within it are searched again without
 * it. */
NZ_INLINE void fill_relay(struct nearest_search *search, const uint8_t *lanes, size_t count) {
    struct single_search *relay = search->relay;
    bool guessing = search->guess > 0 && search->guess < search->limit;
    for (uint32_t running = nz_first_bits(count); running; guessing = false) {
        for (uint32_t left = running; left; left &= left - 1) {
            struct single_search *single = &relay[nz_lowest_bit(left)];
            single->query = search->packet.coords + lanes[nz_lowest_bit(left)];
            shortlist_start(&single->list, search->wanted,
                            guessing ? search->guess : search->limit);
            single->list.due *= guessing ? 2 : 1;
        }
        search_relay(search->question, search->worker, relay, search->stacks, running,
                     PACKET_STRIDE);
        running = 0;
        for (size_t i = 0; guessing && i < count; i++)
            running |= (uint32_t)(relay[i].list.count < search->wanted) << i;
    }
    if (search->wanted >= GUESS_FROM)
        search->guess = relay[count - 1].list.limit * (real)1.3;
}

/* Answers `count` queries. Query i is in lanes[i], and the lanes up to lanes[i + 1] repeat it.
 * Returns how many have the same nearest point as the one before. */
static size_t run_relay(struct nearest_search *search, const uint8_t *lanes, size_t count) {
    fill_relay(search, lanes, count);
    size_t shared = 0;
    for (size_t i = 0; i < count; i++) {
        struct shortlist *list = &search->relay[i].list;
        const uint32_t self = lanes[i + 1] == lanes[i] + 1 ? own_id(search, lanes[i]) : UINT32_MAX;
        if (list_needs_refining(search->question->space, list->found, list->count, self))
            answer_refined(search, lanes[i], lanes[i + 1], list);
        else
            write_lanes(search, lanes[i], lanes[i + 1], list);
        if (list->count) {
            shared += list->found.ids[0] == search->last_nearest;
            search->last_nearest = list->found.ids[0];
        }
    }
    return shared;
}

/* The tree's own points start in their own leaves. */
NZ_INLINE bool may_be_loose(const struct nz_question *question) {
    return question->space->dims >= LOOSE_DIMS && question->ordered != question->points;
}

/* `distinct` has a bit for each of the packet's queries that does not repeat the one before. */
static void answer_in_relays(struct nearest_search *search, uint32_t distinct) {
    uint8_t lanes[PACKET + 1];
    size_t count = 0;
    for (; distinct; distinct &= distinct - 1)
        lanes[count++] = (uint8_t)nz_lowest_bit(distinct);
    lanes[count] = (uint8_t)search->packet.count;
    size_t shared = 0;
    const size_t work = search->worker->work;
    for (size_t i = 0; i < count && nz_worker_poll(search->worker); i += search->relay_size)
        shared += run_relay(search, lanes + i, nz_min(search->relay_size, count - i));
    const size_t dims = search->question->space->dims;
    /* Even a few queries gain from packets if they are bunched, or all far from the same corner. */
    bool promising = shared > 2;
    if (may_be_loose(search->question)) {
        search->relay_work = (search->worker->work - work) / count;
        promising = (promising || search->dense) &&
                    search->relay_work > dims * NZ_LEAF * LEAST_SHARED_LEAVES;
    }
    if (!search->poor_packets_left && --search->relayed_packets_left <= 0)
        search->poor_packets_left = promising;
}

/* Returns the number of lanes that ties made it sort one by one. */
static size_t write_packet(struct nearest_search *search) {
    const struct nz_question *question = search->question;
    const struct packet *packet = &search->packet;
    const size_t wanted = search->wanted;
    const size_t sorted = read_packet(&search->results, packet, search->groups, wanted);
    const struct neighbours found = search->results.found;
    size_t counts[PACKET];
    uint32_t refined = 0;
    for (size_t lane = 0; lane < packet->count; lane++) {
        size_t count = wanted;
        while (count && NZ_UNLIKELY(found.distances[lane * wanted + count - 1] > search->limit))
            count--;
        counts[lane] = count;
    }
    for (size_t lane = 0; question->space->refine && lane < packet->count; lane++)
        refined |=
            (uint32_t)list_needs_refining(question->space, neighbours_from(found, lane * wanted),
                                          counts[lane], own_id(search, lane))
            << lane;
    report_distances(question->space, found.distances, packet->count * wanted);
    struct nz_sink *sink = search->worker->sink;
    for (size_t lane = 0; lane < packet->count; lane++) {
        if (NZ_UNLIKELY(refined >> lane & 1))
            answer_refined(search, lane, lane + 1, &search->relay->list);
        else
            write_row(question, sink, packet->ids[lane], neighbours_from(found, lane * wanted),
                      counts[lane]);
    }
    return sorted;
}

/* Fills the packet's groups, in that space. Returns what search_packet does. */
NZ_INLINE bool fill_groups(struct nearest_search *search, const struct nz_space *space) {
    struct packet *packet = &search->packet;
    vreal extent;
    measure(open_space(*space), query_one(packet->box, 1), query_one(packet->box + space->dims, 1),
            1, &extent);
    for (size_t number = 0; number * INT_LANES < packet->count; number++)
        group_start(&search->groups[number], search->wanted, extent[0]);
    packet_set_limits(packet, search->limit);
    const size_t most_work =
        search->relay_work
            ? search->worker->work + PACKET_WORK_RATIO * packet->count * search->relay_work
            : SIZE_MAX;
    return search_packet(search->question, space, search->worker, most_work, packet,
                         search->groups);
}

NZ_INLINE bool reaches_seam(const struct nearest_search *search, real limit) {
    const struct nz_question *question = search->question;
    return space_around(*question->space, question->points, packet_box(&search->packet), limit)
               .periods != NULL;
}

/* In a periodic box, a packet is first searched in open space if the last one's limit suggests that
 * it will not reach a seam. Its own limit then shows whether that was so. */
NZ_NOINLINE bool fill_periodic_groups(struct nearest_search *search) {
    const struct nz_space *space = search->question->space;
    const struct nz_space open = open_space(*space);
    const bool tries_open = !reaches_seam(search, search->packet_limit * (real)1.3);
    bool found = fill_groups(search, tries_open ? &open : space);
    if (found && tries_open && reaches_seam(search, packet_largest_limit(&search->packet)))
        found = fill_groups(search, space);
    search->packet_limit = packet_largest_limit(&search->packet);
    return found;
}

/* Returns false, having written nothing, if relays have to answer instead. */
static bool answer_as_packet(struct nearest_search *search, size_t distinct) {
    const struct nz_question *question = search->question;
    const size_t dims = question->space->dims;
    struct packet *packet = &search->packet;
    if (!search->groups || !search->poor_packets_left || distinct < 3)
        return false;
    const size_t groups = nz_ceil_div(packet->count, INT_LANES);
    const bool found = question->space->periods ? fill_periodic_groups(search)
                                                : fill_groups(search, question->space);
    /* A packet's time goes by its candidates, and by the lists that ties make it sort. */
    size_t cost = found ? write_packet(search) * search->wanted / 2 : 0;
    for (size_t number = 0; number < groups; number++)
        cost += search->groups[number].count * INT_LANES / 16;
    const size_t relay_cost = distinct * (8 + dims + search->wanted);
    search->poor_packets_left =
        found && cost <= relay_cost ? POOR_PACKETS : search->poor_packets_left - 1;
    search->relayed_packets_left = RELAYED_PACKETS;
    return found;
}

static void nearest_leaves(const struct nz_question *question, struct nz_worker *worker,
                           size_t begin, size_t end) {
    const size_t dims = question->space->dims;
    struct nearest_search search;
    search.question = question;
    search.worker = worker;
    search.limit = plain_limit(question->space, (real)question->limit);
    search.last_nearest = UINT32_MAX;
    search.guess = 0;
    search.packet_limit = REAL_MAX;
    /* With more points than this to each query, a packet's queries share too few leaves. */
    const size_t sparsest = 4 + nz_min(dims * dims, 36);
    search.dense = question->count * sparsest >= question->points->count;
    search.poor_packets_left = search.dense && !may_be_loose(question) ? POOR_PACKETS : 0;
    search.relay_work = 0;
    search.relayed_packets_left = 0;
    nearest_search_carve(&search, question, worker->scratch);
    struct packet *packet = &search.packet;
    struct packer packer = packer_start(question, begin, end);

    while (nz_worker_poll(worker) && next_packet(&packer, packet)) {
        for (size_t lane = 0; !worker->sink && lane < packet->count; lane++)
            prefetch_row(question, packet->ids[lane]);
        const uint32_t distinct = packet_distinct(packet, dims);
        if (is_far_on_sphere(question, packet_box(packet))) {
            for (size_t lane = 0; lane < packet->count; lane++)
                answer_refined(&search, lane, lane + 1, &search.relay->list);
        } else if (!answer_as_packet(&search, nz_bit_count(distinct))) {
            answer_in_relays(&search, distinct);
        }
        worker->answered += packet->count;
    }
}

#endif
