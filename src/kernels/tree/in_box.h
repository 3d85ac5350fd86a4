/* The points inside an axis-aligned box. */
#ifndef NZ_KERNELS_TREE_IN_BOX_H
#define NZ_KERNELS_TREE_IN_BOX_H

#include "kernels/collect/mask.h"
#include "kernels/geometry.h"
#include "kernels/tree/walk.h"
#include "layout/values.h"

/* Those of `lanes` that are inside, among `count` points that lie `step` apart. */
NZ_INLINE uint32_t inside_box(const struct nz_box_question *box, const void *points,
                              nearz_type type, size_t count, size_t step, size_t axis_stride,
                              uint32_t lanes) {
    for (size_t axis = 0; axis < box->question->points->dims && lanes; axis++) {
        const struct nz_period *periods = box->question->space->periods;
        const double period = periods ? periods[axis].length : INFINITY;
        uint32_t above = 0;
        uint32_t below = 0;
        for (size_t i = 0; i < count; i++) {
            const double stored = nz_read_value(points, type, axis * axis_stride + i * step);
            const double value = stored < period / 2 ? stored : stored - period; /* exactly */
            above |= (uint32_t)(value >= box->low[axis]) << i;
            below |= (uint32_t)(value <= box->high[axis]) << i;
        }
        lanes &= box->low[axis] <= box->high[axis] ? above & below : above | below;
    }
    return lanes;
}

NZ_INLINE size_t write_ids(int64_t *to, size_t room, size_t count, const uint32_t *ids,
                           uint32_t lanes) {
    for (; lanes && count < room; lanes &= lanes - 1)
        to[count++] = ids[nz_lowest_bit(lanes)];
    return count + nz_bit_count(lanes);
}

static size_t in_box_flat(const struct nz_box_question *box, int64_t *to, size_t room) {
    const struct nz_cloud *flat = box->question->points;
    const size_t row_bytes = flat->dims * nz_type_bytes(flat->row_type);
    size_t count = 0;
    for (size_t first = 0; first < flat->count; first += NZ_LEAF) {
        const size_t size = nz_min(NZ_LEAF, flat->count - first);
        uint32_t ids[NZ_LEAF] = {0};
        for (size_t i = 0; i < size; i++)
            ids[i] = (uint32_t)nz_row_id(flat, first + i);
        const uint32_t lanes =
            inside_box(box, (const char *)flat->coords + first * row_bytes, flat->row_type, size,
                       flat->dims, 1, shown_rows(box->question, first, size));
        count = write_ids(to, room, count, ids, lanes);
    }
    return count;
}

static size_t in_box(const struct nz_box_question *box, int64_t *to, size_t room) {
    const struct nz_cloud *tree = box->question->points;
    if (!tree->nodes)
        return in_box_flat(box, to, room);
    /* Boxes touch when no axis has a gap between them. */
    const struct nz_space space = {
        .dims = tree->dims, .norm = NZ_LINF, .periods = box->question->space->periods};
    const struct operand hull = as_box(query_one(box->hull, 1));
    size_t count = 0;
    walk_stack stack;
    struct walk walk = walk_start(stack, tree, space, hull);
    for (struct visit visit; walk_next(&walk, space, 0, false, &visit);) {
        const struct nz_node *node = visit.node;
        if (nz_is_leaf(node))
            count = write_ids(to, room, count, tree->ids + node->begin,
                              inside_box(box, leaf_coords(tree, tree->dims, node),
                                         NZ_COORD_BITS == 32 ? NEARZ_FLOAT32 : NEARZ_FLOAT64,
                                         node->count, 1, node->count,
                                         shown_in_leaf(box->question, node, UINT32_MAX)));
        else
            walk_open(&walk, space, hull, node->children, 0);
    }
    return count;
}

#endif
