/* Counts or lists the points of a tree within a radius, for one query or a packet of them. */
#ifndef NZ_BALL_TREE_H
#define NZ_BALL_TREE_H

#include "kernels/ball.h"
#include "kernels/packet.h"

/* The lists of a packet's queries are gathered together as far as they fit in this many entries. */
enum { STAGED_NEIGHBOURS = 1 << 14, BALL_SLACK = NZ_LEAF + SORT_SLACK + 1 };

enum { QUEUED_LEAVES = 16 };

struct ball_search {
    struct packet packet;
    const struct nz_job *job;
    struct nz_worker *worker;
    struct ball balls[PACKET];
    struct neighbours staged, spare;
    size_t staged_room;
};

NZ_INLINE size_t ball_search_carve(struct ball_search *search, const struct nz_job *job,
                                   void *memory) {
    struct scratch scratch = {memory, 0};
    if (job->ordered)
        packet_carve(&search->packet, &scratch, job->space->dims);
    search->staged_room = job->wanted + BALL_SLACK;
    search->staged = search->spare = (struct neighbours){NULL, NULL};
    if (job->question == NZ_LIST) {
        if (job->ordered)
            search->staged_room = nz_max(search->staged_room, STAGED_NEIGHBOURS);
        search->staged = neighbours_carve(&scratch, search->staged_room);
        search->spare = neighbours_carve(&scratch, job->wanted);
    }
    return scratch.used;
}

static size_t ball_scratch(const struct nz_job *job) {
    struct ball_search search;
    return ball_search_carve(&search, job, NULL);
}

/* Of the queries that reach a box, those whose balls hold all of it. */
NZ_INLINE uint32_t enclosing(struct nz_space space, const struct packet *packet,
                             struct operand probe, real limit, struct operand box) {
    vreal farthest;
    if (packet) { /* Most boxes are wider than any ball, which one vector shows. */
        const struct operand high =
            stored_one((const coord *)box.at + space.dims * box.stride, box.stride);
        measure(space, high, stored_one(box.at, box.stride), 1, &farthest);
        return farthest[0] / 4 > limit ? 0 : packet_reach(packet, space, far_side(box));
    }
    measure(space, probe, far_side(box), 1, &farthest);
    return farthest[0] <= limit;
}

/* Counts all of a node for `lanes`. This and the next return the queries that have enough. */
NZ_INLINE uint32_t count_whole(struct ball *balls, const struct nz_job *job,
                               const struct nz_node *node, uint32_t lanes) {
    uint32_t full = 0;
    for (; lanes; lanes &= lanes - 1) {
        struct ball *ball = &balls[nz_lowest_bit(lanes)];
        ball->count += count_shown(job->points, job->shown, node);
        full |= (uint32_t)(ball->count >= ball->most) << nz_lowest_bit(lanes);
    }
    return full;
}

NZ_INLINE uint32_t offer_leaf(struct nz_space space, struct ball *balls, const struct nz_job *job,
                              const struct packet *packet, struct operand probe,
                              const struct nz_node *leaf, uint32_t lanes) {
    const struct operand points =
        stored_lanes(leaf_coords(job->points, space.dims, leaf), leaf->count);
    const uint32_t *ids = job->points->ids + leaf->begin;
    const uint32_t shown = shown_in_leaf(job, leaf, UINT32_MAX);
    uint32_t full = 0;
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        struct ball *ball = &balls[lane];
        vreal distances[LEAF_VECTORS];
        measure(space, packet ? packet_query(packet, lane) : probe, points, LEAF_VECTORS,
                distances);
        uint32_t inside =
            shown & lanes_within(distances, LEAF_VECTORS,
                                 packet ? packet_limit(packet, lane) : (real)space.horizon);
        if (job->self == NZ_SELF_PAIRED_BY_PLACE && ball->query >= leaf->begin)
            inside &= ~nz_first_bits(nz_min(ball->query + 1 - leaf->begin, NZ_LEAF));
        ball_offer(ball, job, distances, LEAF_VECTORS, ids, inside);
        full |= (uint32_t)(ball->count >= ball->most) << lane;
    }
    return full;
}

/* Leaves wait here while they are fetched, which a ball allows because it does not shrink. */
struct leaf_queue {
    size_t count;
    const struct nz_node *leaves[QUEUED_LEAVES];
    uint32_t reach[QUEUED_LEAVES];
};

/* Walks on until the queue is full or the walk is over. Returns the queries that are still open. A
 * node's tag has those that have not already counted the whole of it. */
NZ_INLINE uint32_t queue_leaves(struct nz_space space, struct ball *balls, const struct nz_job *job,
                                const struct packet *packet, struct operand probe,
                                struct walk *walk, uint32_t open, struct leaf_queue *queue) {
    const real limit = (real)space.horizon;
    const bool wholesale =
        job->question == NZ_COUNT && job->self < NZ_SELF_PAIRED && knows_shown_counts(job);
    const size_t first_place =
        packet && job->self == NZ_SELF_PAIRED_BY_PLACE ? packet->ids[0] + 1 : 0;
    queue->count = 0;
    for (struct visit visit;
         open && queue->count < QUEUED_LEAVES && walk_next(walk, space, limit, false, &visit);) {
        const struct nz_node *node = visit.node;
        if (node->begin + node->count <= first_place || all_hidden(job, node))
            continue;
        uint32_t reach = open & visit.tag & (packet ? packet_reach(packet, space, visit.box) : 1);
        if (reach && wholesale &&
            (!packet || !nz_is_leaf(node) || nz_bit_count(reach) > PACKET / 4)) {
            const uint32_t whole = reach & enclosing(space, packet, probe, limit, visit.box);
            open &= ~count_whole(balls, job, node, whole);
            reach ^= whole;
        }
        if (!reach)
            continue;
        if (nz_is_leaf(node)) {
            prefetch_leaf(job->points, space.dims, node);
            queue->leaves[queue->count] = node;
            queue->reach[queue->count++] = reach;
        } else {
            walk_open(walk, space, probe, node->children, reach);
        }
    }
    return open;
}

/* `open` has a bit for each query to search for. Without a packet, the probe is the only query. */
NZ_INLINE void search_balls(struct nz_space space, struct ball_search *search,
                            const struct packet *packet, struct operand probe, real limit,
                            uint32_t open) {
    const struct nz_job job = *search->job;
    size_t work = 1;
    space.horizon = limit;
    walk_stack stack;
    struct walk walk = walk_start(stack, job.points, space, probe);
    struct leaf_queue queue;
    do {
        open = queue_leaves(space, search->balls, &job, packet, probe, &walk, open, &queue);
        for (size_t i = 0; i < queue.count; i++) {
            const uint32_t reach = open & queue.reach[i];
            open &= ~offer_leaf(space, search->balls, &job, packet, probe, queue.leaves[i], reach);
            work += nz_bit_count(reach);
        }
    } while (queue.count == QUEUED_LEAVES);
    search->worker->work += work * NZ_LEAF * space.dims;
}

NZ_INLINE void search_one_ball_in(struct nz_space space, struct ball_search *search,
                                  const real *query, real limit) {
    search_balls(space, search, NULL, query_one(query, 1), limit, 1);
}

static void ball_rows(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                      size_t end) {
    struct ball_search search;
    search.job = job;
    search.worker = worker;
    ball_search_carve(&search, job, worker->scratch);
    search.balls->found = search.staged;
    for (size_t row = begin; row < end && nz_worker_poll(worker); row++) {
        const real limit = ball_start(search.balls, job, row);
        SPECIALISE(search_one_ball_in, *job->space, &search,
                   (const real *)job->rows + row * job->space->dims, limit);
        ball_finish(search.balls, job, search.spare, worker);
        worker->answered += 1;
    }
}

NZ_NOINLINE void search_packet_balls(struct ball_search *search, uint32_t lanes) {
    const struct packet *packet = &search->packet;
    SPECIALISE(search_balls, *search->job->space, search, packet, packet_box(packet),
               packet_largest_limit(packet), lanes);
}

/* Starts the queries from lane `first` on, as many as have room. Returns the lane after them. */
NZ_INLINE size_t start_balls(struct ball_search *search, size_t first) {
    const struct nz_job *job = search->job;
    struct packet *packet = &search->packet;
    size_t lane = first;
    for (size_t i = first; job->question == NZ_LIST && i < packet->count; i++)
        __builtin_prefetch(job->offsets + result_row(job, packet->ids[i]));
    packet_set_limits(packet, -1);
    for (size_t staged = 0; lane < packet->count; lane++) {
        if (job->question == NZ_LIST) {
            search->balls[lane].found = neighbours_from(search->staged, staged);
            staged += listed_length(job, packet->ids[lane]) + BALL_SLACK;
            if (staged > search->staged_room)
                break;
        }
        prefetch_ball(job, packet->ids[lane]);
        ((real *)packet->limits)[lane] = ball_start(&search->balls[lane], job, packet->ids[lane]);
    }
    return lane;
}

static void ball_leaves(const struct nz_job *job, struct nz_worker *worker, size_t begin,
                        size_t end) {
    struct ball_search search = {.job = job, .worker = worker};
    ball_search_carve(&search, job, worker->scratch);
    struct packer packer = packer_start(job, begin, end);

    while (nz_worker_poll(worker) && next_packet(&packer, &search.packet)) {
        for (size_t lane = 0; job->self == NZ_SELF_PAIRED_BY_PLACE && lane < search.packet.count;
             lane++)
            search.packet.ids[lane] = (uint32_t)(search.packet.end - search.packet.count + lane);
        for (size_t lane = 0; lane < search.packet.count && nz_worker_poll(worker);) {
            const size_t stop = start_balls(&search, lane);
            search_packet_balls(&search, nz_first_bits(stop) & ~nz_first_bits(lane));
            for (; lane < stop; lane++)
                ball_finish(&search.balls[lane], job, search.spare, worker);
        }
        worker->answered += search.packet.count;
    }
}

#endif
