/* For searches across shards: which boxes a query reaches, and reporting what was merged. */
#ifndef NZ_SHARDS_H
#define NZ_SHARDS_H

#include "kernels/packet.h"
#include "kernels/report.h"

static void report_values(const struct nz_space *space, const void *unrooted, size_t count,
                          void *reported) {
    enum { AT_ONCE = 64 };
    for (size_t first = 0; first < count; first += AT_ONCE) {
        const real *from = (const real *)unrooted + first;
        const size_t size = nz_min(AT_ONCE, count - first);
        real block[AT_ONCE] = {0};
        memcpy(block, from, size * sizeof *from);
        take_roots(space, block, size);
        for (size_t i = 0; i < size; i++) /* An arc would be finite for a missing neighbour too. */
            ((real *)reported)[first + i] = from[i] < INFINITY ? block[i] : INFINITY;
    }
}

struct reach {
    struct packet packet;
    real *hull;       /* the box around all the queries */
    size_t *in_range; /* the boxes that the hull reaches */
};

static size_t reach_carve(struct reach *reach, const struct nz_reach_job *job, void *memory) {
    struct scratch scratch = {memory, 0};
    packet_carve(&reach->packet, &scratch, job->space->dims);
    reach->hull = carve(&scratch, 2 * job->space->dims, sizeof *reach->hull);
    reach->in_range = carve(&scratch, job->box_count, sizeof *reach->in_range);
    return scratch.used;
}

static size_t reach_scratch(const struct nz_reach_job *job) {
    struct reach reach;
    return reach_carve(&reach, job, NULL);
}

static void reach_load(const struct nz_reach_job *job, size_t first, struct packet *packet) {
    const size_t dims = job->space->dims;
    packet->count = nz_min(PACKET, job->count - first);
    packet_set_limits(packet, (real)job->limit);
    for (size_t lane = 0; lane < packet->count; lane++)
        for (size_t axis = 0; axis < dims; axis++)
            packet->coords[axis * PACKET_STRIDE + lane] =
                ((const real *)job->rows)[(first + lane) * dims + axis];
    if (job->limits) {
        real own[PACKET] = {0};
        memcpy(own, (const real *)job->limits + first, packet->count * sizeof *own);
        for (size_t v = 0; v < PACKET_VECTORS; v++)
            packet->limits[v] = v_min(packet->limits[v], v_load(own + v * LANES));
    }
    packet_seal(packet, dims);
}

NZ_INLINE struct operand reach_box(const struct nz_reach_job *job, size_t box) {
    return as_box(query_one((const real *)job->boxes + box * 2 * job->space->dims, 1));
}

/* Most boxes are far from all of a shard's queries, and one test rules each of those out. */
static size_t boxes_in_range(const struct nz_reach_job *job, struct reach *reach) {
    const size_t dims = job->space->dims;
    real largest = 0;
    for (size_t first = 0; first < job->count; first += PACKET) {
        reach_load(job, first, &reach->packet);
        const real limit = packet_largest_limit(&reach->packet);
        largest = limit > largest ? limit : largest;
        for (size_t i = 0; i < 2 * dims; i++) {
            const real side = reach->packet.box[i];
            if (first == 0 || (i < dims ? side < reach->hull[i] : side > reach->hull[i]))
                reach->hull[i] = side;
        }
    }
    size_t count = 0;
    for (size_t box = 0; job->count && box < job->box_count; box++) {
        vreal bound;
        measure(*job->space, as_box(query_one(reach->hull, 1)), reach_box(job, box), 1, &bound);
        if (bound[0] <= largest)
            reach->in_range[count++] = box;
    }
    return count;
}

static void reach_boxes(const struct nz_reach_job *job, void *scratch) {
    struct reach reach;
    reach_carve(&reach, job, scratch);
    const size_t boxes = boxes_in_range(job, &reach);
    for (size_t box = 0; box < job->box_count; box++)
        job->reached[box] = 0;
    for (size_t first = 0; first < job->count; first += PACKET) {
        reach_load(job, first, &reach.packet);
        uint32_t reaching = 0;
        for (size_t i = 0; i < boxes; i++) {
            const size_t box = reach.in_range[i];
            const uint32_t lanes = packet_reach(&reach.packet, *job->space, reach_box(job, box));
            job->reached[box] |= lanes != 0;
            reaching |= lanes;
        }
        for (size_t lane = 0; lane < reach.packet.count; lane++)
            job->reaching[first + lane] = reaching >> lane & 1;
    }
}

#endif
