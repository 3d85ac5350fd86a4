/* For searches across shards: which boxes each query reaches. It compares plain sums, which can
 * only let a query reach more. */
#ifndef NZ_KERNELS_TREE_REACH_H
#define NZ_KERNELS_TREE_REACH_H

#include "kernels/geometry.h"
#include "kernels/geometry/report.h"
#include "kernels/tree/packet.h"

struct reach {
    struct packet packet;
    real *hull;       /* the box around all the queries */
    size_t *in_range; /* the boxes that the hull reaches */
};

static size_t reach_carve(struct reach *reach, const struct nz_reach_question *question,
                          void *memory) {
    struct scratch scratch = {memory, 0};
    packet_carve(&reach->packet, &scratch, question->space->dims);
    reach->hull = carve(&scratch, 2 * question->space->dims, sizeof *reach->hull);
    reach->in_range = carve(&scratch, question->box_count, sizeof *reach->in_range);
    return scratch.used;
}

static size_t reach_scratch(const struct nz_reach_question *question) {
    struct reach reach;
    return reach_carve(&reach, question, NULL);
}

static void reach_load(const struct nz_reach_question *question, size_t first,
                       struct packet *packet) {
    const size_t dims = question->space->dims;
    packet->count = nz_min(PACKET, question->count - first);
    packet_set_limits(packet, plain_limit(question->space, (real)question->limit));
    for (size_t lane = 0; lane < packet->count; lane++)
        for (size_t axis = 0; axis < dims; axis++)
            packet->coords[axis * PACKET_STRIDE + lane] =
                ((const real *)question->rows)[(first + lane) * dims + axis];
    if (question->limits) {
        real own[PACKET] = {0};
        for (size_t lane = 0; lane < packet->count; lane++)
            own[lane] =
                plain_limit(question->space, ((const real *)question->limits)[first + lane]);
        for (size_t v = 0; v < PACKET_VECTORS; v++)
            packet->limits[v] = v_min(packet->limits[v], v_load(own + v * LANES));
    }
    packet_seal(packet, dims);
}

NZ_INLINE struct operand reach_box(const struct nz_reach_question *question, size_t box) {
    return as_box(query_one((const real *)question->boxes + box * 2 * question->space->dims, 1));
}

/* Most boxes are far from all of a shard's queries, and one test rules each of those out. */
static size_t boxes_in_range(const struct nz_reach_question *question, struct reach *reach) {
    const size_t dims = question->space->dims;
    real largest = 0;
    for (size_t first = 0; first < question->count; first += PACKET) {
        reach_load(question, first, &reach->packet);
        const real limit = packet_largest_limit(&reach->packet);
        largest = limit > largest ? limit : largest;
        for (size_t i = 0; i < 2 * dims; i++) {
            const real side = reach->packet.box[i];
            if (first == 0 || (i < dims ? side < reach->hull[i] : side > reach->hull[i]))
                reach->hull[i] = side;
        }
    }
    size_t count = 0;
    for (size_t box = 0; question->count && box < question->box_count; box++) {
        vreal bound;
        measure(unrefined(*question->space), as_box(query_one(reach->hull, 1)),
                reach_box(question, box), 1, &bound);
        if (bound[0] <= largest)
            reach->in_range[count++] = box;
    }
    return count;
}

static void reach_boxes(const struct nz_reach_question *question, void *scratch) {
    struct reach reach;
    reach_carve(&reach, question, scratch);
    const size_t boxes = boxes_in_range(question, &reach);
    for (size_t box = 0; box < question->box_count; box++)
        question->reached[box] = 0;
    for (size_t first = 0; first < question->count; first += PACKET) {
        reach_load(question, first, &reach.packet);
        uint32_t reaching = 0;
        for (size_t i = 0; i < boxes; i++) {
            const size_t box = reach.in_range[i];
            const uint32_t lanes =
                packet_reach(&reach.packet, unrefined(*question->space), reach_box(question, box));
            question->reached[box] |= lanes != 0;
            reaching |= lanes;
        }
        for (size_t lane = 0; lane < reach.packet.count; lane++)
            question->reaching[first + lane] = reaching >> lane & 1;
    }
}

#endif
