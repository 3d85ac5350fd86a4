/* Copies input rows into a tree's leaves, and works out its boxes. */
#ifndef NZ_KERNELS_BUILD_FILL_H
#define NZ_KERNELS_BUILD_FILL_H

#include "kernels/build.h"
#include "simd/simd.h"

/* Copies `width` axes from `axis` on. */
NZ_INLINE void gather_axes(const struct nz_rows *rows, const uint32_t *ids, size_t count,
                           size_t axis, const size_t width, coord *restrict values, coord *box,
                           size_t box_stride) {
    const size_t dims = rows->dims;
    const coord *source = (const coord *)rows->data + axis;
    coord low[4];
    coord high[4];
    for (size_t a = 0; a < width; a++)
        low[a] = high[a] = source[ids[0] * dims + a];
    for (size_t i = 0; i < count; i++) {
        const coord *row = source + ids[i] * dims;
        /* The next leaf's rows, as the input's order is nothing like the tree's. */
        __builtin_prefetch(source + ids[i + NZ_LEAF] * dims);
        __builtin_prefetch(source + ids[i + NZ_LEAF] * dims + width - 1);
        for (size_t a = 0; a < width; a++) {
            values[(axis + a) * count + i] = row[a];
            low[a] = low[a] < row[a] ? low[a] : row[a];
            high[a] = high[a] > row[a] ? high[a] : row[a];
        }
    }
    for (size_t a = 0; a < width; a++) {
        box[(axis + a) * box_stride] = low[a];
        box[(dims + axis + a) * box_stride] = high[a];
    }
}

static void fill_leaf(const struct nz_rows *rows, const struct nz_cloud *tree, struct nz_node *leaf,
                      coord *box, size_t box_stride) {
    const size_t dims = rows->dims;
    const size_t count = leaf->count;
    const uint32_t *ids = tree->ids + leaf->begin;
    coord *values = (coord *)tree->coords + leaf->begin * dims;
    size_t axis = 0;
    for (; axis + 4 <= dims; axis += 4)
        gather_axes(rows, ids, count, axis, 4, values, box, box_stride);
    if (dims - axis == 3)
        gather_axes(rows, ids, count, axis, 3, values, box, box_stride);
    else if (dims - axis == 2)
        gather_axes(rows, ids, count, axis, 2, values, box, box_stride);
    else if (dims - axis == 1)
        gather_axes(rows, ids, count, axis, 1, values, box, box_stride);

    uint32_t least = UINT32_MAX;
    for (uint32_t i = 0; i < NZ_LEAF; i++) {
        const uint32_t id = ids[i] | (0U - (i >= leaf->count));
        least = id < least ? id : least;
    }
    leaf->least_id = least;
}

static void fill_parent(const struct nz_cloud *tree, struct nz_node *parent, coord *box,
                        size_t box_stride) {
    const size_t first = nz_family_first(parent->children);
    const size_t size = nz_family_size(parent->children);
    const size_t dims = tree->dims;
    const coord *lows = (const coord *)tree->boxes + first * 2 * dims;
    const coord *highs = lows + dims * size;
    for (size_t axis = 0; axis < dims; axis++, lows += size, highs += size) {
        coord low = lows[0];
        coord high = highs[0];
        for (size_t i = 1; i < size; i++) {
            low = low < lows[i] ? low : lows[i];
            high = high > highs[i] ? high : highs[i];
        }
        box[axis * box_stride] = low;
        box[(dims + axis) * box_stride] = high;
    }
    parent->least_id = UINT32_MAX;
    for (size_t i = 0; i < size; i++)
        parent->least_id = (uint32_t)nz_min(parent->least_id, tree->nodes[first + i].least_id);
}

static void fill_tree(const struct nz_rows *rows, const struct nz_cloud *tree, nz_family family,
                      size_t done) {
    const size_t first = nz_family_first(family);
    const size_t size = nz_family_size(family);
    coord *boxes = (coord *)tree->boxes + first * 2 * tree->dims;
    for (size_t i = 0; i < size; i++) {
        struct nz_node *node = &tree->nodes[first + i];
        if (nz_is_leaf(node)) {
            fill_leaf(rows, tree, node, boxes + i, size);
            continue;
        }
        if (nz_family_first(node->children) >= done)
            fill_tree(rows, tree, node->children, done);
        fill_parent(tree, node, boxes + i, size);
    }
}

#endif
