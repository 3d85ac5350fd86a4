/* The walk that fills balls: one query's, or those of a packet. A query's bit in a set of lanes is
 * its lane in the packet, or bit 0 if it is alone. */
#ifndef NZ_KERNELS_TREE_RADIUS_WALK_H
#define NZ_KERNELS_TREE_RADIUS_WALK_H

#include "kernels/collect/ball.h"
#include "kernels/tree/packet.h"

/* Leaves wait in a queue while their points are fetched, which is possible because a ball does not
 * shrink. A longer queue hides more latency, but a capped count stops later. */
enum { QUEUED_LEAVES = 16 };

struct ball_walk {
    struct nz_question question; /* a copy, which stores to the lists cannot alias */
    bool listing;
    struct ball *balls;
    const struct packet *packet; /* NULL for one query */
    struct operand probe;        /* that query, or the packet's box */
    real limit;                  /* the largest of the queries' */
};

struct leaf_queue {
    size_t count;
    const struct nz_node *leaves[QUEUED_LEAVES];
    uint32_t reach[QUEUED_LEAVES]; /* the queries that each leaf is for */
};

/* Of the queries that reach a box, those whose balls hold all of it. */
NZ_INLINE uint32_t enclosing(struct nz_space space, const struct ball_walk *search,
                             struct operand box) {
    vreal farthest;
    if (!search->packet) {
        measure(space, search->probe, far_side(box), 1, &farthest);
        return farthest[0] <= search->limit;
    }
    /* Most boxes are wider than any ball, which their diagonal shows in a single vector. */
    const struct operand high =
        stored_one((const coord *)box.at + space.dims * box.stride, box.stride);
    measure(open_space(space), high, stored_one(box.at, box.stride), 1, &farthest);
    if (farthest[0] / 4 > plain_limit(&space, search->limit))
        return 0;
    return packet_reach(search->packet, space, far_side(box));
}

/* Counts all of a node for `lanes`. Returns the queries that now have enough. */
NZ_INLINE uint32_t count_whole(const struct ball_walk *search, const struct nz_node *node,
                               uint32_t lanes) {
    uint32_t full = 0;
    for (; lanes; lanes &= lanes - 1) {
        struct ball *ball = &search->balls[nz_lowest_bit(lanes)];
        ball->count += count_shown(&search->question, node);
        full |= (uint32_t)(ball->count >= ball->most) << nz_lowest_bit(lanes);
    }
    return full;
}

/* Offers a leaf's points to `lanes`. Returns the queries that now have enough. */
NZ_INLINE uint32_t offer_leaf(struct nz_space space, const struct ball_walk *search,
                              const struct nz_node *leaf, uint32_t lanes, const bool listing) {
    const struct nz_question *question = &search->question;
    const struct packet *packet = search->packet;
    const struct operand points =
        stored_lanes(leaf_coords(question->points, space.dims, leaf), leaf->count);
    const uint32_t *ids = question->points->ids + leaf->begin;
    const uint32_t shown = shown_in_leaf(question, leaf, UINT32_MAX);
    uint32_t full = 0;
    for (; lanes; lanes &= lanes - 1) {
        const unsigned lane = nz_lowest_bit(lanes);
        struct ball *ball = &search->balls[lane];
        vreal distances[LEAF_VECTORS];
        measure(space, packet ? packet_query(packet, lane) : search->probe, points, LEAF_VECTORS,
                distances);
        uint32_t inside = shown & lanes_within(distances, LEAF_VECTORS,
                                               packet ? packet_limit(packet, lane) : search->limit);
        if (question->self == NZ_SELF_PAIRED_BY_POSITION && ball->query >= leaf->begin)
            inside &= ~nz_first_bits(nz_min(ball->query + 1 - leaf->begin, NZ_LEAF));
        ball_offer(ball, question->self, listing, distances, LEAF_VECTORS, ids, inside);
        full |= (uint32_t)(!listing && ball->count >= ball->most) << lane;
    }
    return full;
}

/* Walks on until the queue is full or the walk is over. Returns the queries that still need points.
 * A family is opened only for the queries that have not already counted the whole of it. */
NZ_INLINE uint32_t queue_leaves(struct nz_space space, const struct ball_walk *search,
                                struct walk *walk, uint32_t open, struct leaf_queue *queue) {
    const struct nz_question *question = &search->question;
    const struct packet *packet = search->packet;
    const bool counts_nodes =
        !search->listing && question->self < NZ_SELF_PAIRED && knows_shown_counts(question);
    const size_t first_position =
        packet && question->self == NZ_SELF_PAIRED_BY_POSITION ? packet->ids[0] + 1 : 0;
    queue->count = 0;
    for (struct visit visit; open && queue->count < QUEUED_LEAVES &&
                             walk_next(walk, space, search->limit, false, &visit);) {
        const struct nz_node *node = visit.node;
        if (node->begin + node->count <= first_position || all_hidden(question, node))
            continue;
        uint32_t reach = open & (packet ? visit_reach(packet, space, &visit) : 1);
        /* For a leaf that few queries reach, measuring its points is as quick as testing its box.
         */
        if (reach && counts_nodes &&
            (!packet || !nz_is_leaf(node) || nz_bit_count(reach) > PACKET / 4)) {
            const uint32_t whole = reach & enclosing(space, search, visit.box);
            open &= ~count_whole(search, node, whole);
            reach ^= whole;
        }
        if (!reach)
            continue;
        if (nz_is_leaf(node)) {
            prefetch_leaf(question->points, space.dims, node);
            queue->leaves[queue->count] = node;
            queue->reach[queue->count++] = reach;
        } else if (packet) {
            packet_open(walk, space, packet, node->children, reach);
        } else {
            walk_open(walk, space, search->probe, node->children, 0);
        }
    }
    return open;
}

/* `open` has a bit for each query to search for. */
NZ_INLINE void search_balls(struct nz_space space, const struct ball_walk *search,
                            struct nz_worker *worker, uint32_t open) {
    walk_stack stack;
    struct walk walk = walk_start(stack, search->question.points, space, search->probe);
    struct leaf_queue queue;
    do {
        size_t leaves = 1;
        open = queue_leaves(space, search, &walk, open, &queue);
        for (size_t i = 0; i < queue.count; i++) {
            const uint32_t reach = open & queue.reach[i];
            open &= search->listing ? ~offer_leaf(space, search, queue.leaves[i], reach, true)
                                    : ~offer_leaf(space, search, queue.leaves[i], reach, false);
            leaves += nz_bit_count(reach);
        }
        worker->work += leaves * NZ_LEAF * space.dims;
    } while (queue.count == QUEUED_LEAVES && nz_worker_poll(worker));
}

NZ_NOINLINE void search_one_ball(const struct nz_question *question, struct nz_worker *worker,
                                 struct ball *ball, const real *query, real limit) {
    const struct ball_walk search = {*question, !radius_of(question)->counts, ball,
                                     NULL,      query_one(query, 1),          limit};
    const struct nz_space space =
        space_around(space_within(*question->space, limit), question->points, search.probe, limit);
    SPECIALISE(search_balls, space, &search, worker, 1);
}

NZ_NOINLINE __attribute__((nonnull)) void
search_packet_balls(const struct nz_question *question, struct nz_worker *worker,
                    struct ball *balls, const struct packet *packet, uint32_t lanes) {
    const struct ball_walk search = {
        *question, !radius_of(question)->counts, balls,
        packet,    packet_box(packet),           packet_largest_limit(packet)};
    const struct nz_space space = space_around(space_within(*question->space, search.limit),
                                               question->points, search.probe, search.limit);
    SPECIALISE(search_balls, space, &search, worker, lanes);
}

#endif
