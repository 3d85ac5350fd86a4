/* The one tree traversal: depth first, measuring all of a node's children at once.
 *
 *     walk_start(&walk, ...);
 *     while (walk_next(&walk, limit, ..., &visit))
 *         if (nz_is_leaf(visit.node)) ...; else walk_open(&walk, ..., visit.node->children, tag);
 *
 * The probe is one query, or the box around a packet of them. */
#ifndef NZ_KERNELS_TREE_WALK_H
#define NZ_KERNELS_TREE_WALK_H

#include "kernels/geometry/measure.h"

enum { FAMILY_VECTORS = NZ_FANOUT / LANES, LEAF_VECTORS = NZ_LEAF / LANES };

/* One family on the way down. */
struct frame {
    vreal bounds[FAMILY_VECTORS];
    uint32_t pending; /* a bit per child */
    nz_family family;
    uint32_t tag; /* the caller's, handed back with each child */
    /* If the tag is 0, packet_open has left here the lanes that reach each child. */
    uint32_t reach[NZ_FANOUT];
};

struct walk {
    const struct nz_cloud *tree;
    struct frame *frames, *top; /* frames[0] is unused */
};

typedef struct frame walk_stack[NZ_MAX_DEPTH + 1];

struct visit {
    const struct nz_node *node;
    struct operand box;
    uint32_t tag;
    const uint32_t *reach; /* its entry in its frame */
    /* Only when going nearest first: */
    real bound;
    bool least_of_ties; /* siblings are as far away, and none of them has a lower id */
};

NZ_INLINE const coord *family_boxes(const struct nz_cloud *tree, size_t dims, nz_family family) {
    return (const coord *)tree->boxes + nz_family_first(family) * 2 * dims;
}

NZ_INLINE const coord *leaf_coords(const struct nz_cloud *tree, size_t dims,
                                   const struct nz_node *leaf) {
    return (const coord *)tree->coords + leaf->begin * dims;
}

/* Fetches as many values as a typical leaf has. Of long rows it fetches only enough to start the
 * processor's own prefetching. */
NZ_INLINE void prefetch_leaf(const struct nz_cloud *tree, size_t dims, const struct nz_node *leaf) {
    for (size_t i = 0; i < nz_min(dims, 8) * NZ_LEAF * 3 / 4; i += NZ_LINE / sizeof(coord))
        __builtin_prefetch(leaf_coords(tree, dims, leaf) + i);
    __builtin_prefetch(tree->ids + leaf->begin);
}

/* Likewise for a leaf or a family, without a branch that a relay would mispredict. */
NZ_INLINE void prefetch_node(const struct nz_cloud *tree, size_t dims, const struct nz_node *node) {
    const bool leaf = nz_is_leaf(node);
    const size_t first = nz_family_first(node->children);
    const coord *values =
        leaf ? leaf_coords(tree, dims, node) : family_boxes(tree, dims, node->children);
    const char *links =
        leaf ? (const char *)(tree->ids + node->begin) : (const char *)(tree->nodes + first);
    for (size_t i = 0; i < nz_min(dims, 8) * NZ_LEAF * 7 / 8; i += NZ_LINE / sizeof(coord))
        __builtin_prefetch(values + i);
    for (size_t i = 0; i < 3; i++)
        __builtin_prefetch(links + i * NZ_LINE);
    if (tree->live)
        __builtin_prefetch(tree->live + first);
}

NZ_INLINE void prefetch_sibling(const struct walk *walk, size_t dims) {
    const struct frame *frame = walk->top;
    if (frame->pending)
        prefetch_node(walk->tree, dims,
                      walk->tree->nodes + nz_family_first(frame->family) +
                          nz_lowest_bit(frame->pending));
}

NZ_INLINE struct operand family_lanes(const struct walk *walk, size_t dims, nz_family family) {
    const struct nz_node *children = walk->tree->nodes + nz_family_first(family);
    for (size_t i = 0; i < NZ_FANOUT; i += NZ_LINE / sizeof *children)
        __builtin_prefetch(children + i);
    return as_box(stored_lanes(family_boxes(walk->tree, dims, family), nz_family_size(family)));
}

NZ_INLINE struct frame *walk_push(struct walk *walk, nz_family family, const vreal *bounds,
                                  uint32_t tag) {
    struct frame *frame = ++walk->top;
    NZ_UNROLL
    for (size_t v = 0; v < FAMILY_VECTORS; v++)
        frame->bounds[v] = bounds[v];
    frame->pending = nz_first_bits(nz_family_size(family));
    frame->family = family;
    frame->tag = tag;
    return frame;
}

/* Goes down into a family, and measures all its boxes. */
NZ_INLINE void walk_open(struct walk *walk, struct nz_space space, struct operand probe,
                         nz_family family, uint32_t tag) {
    vreal bounds[FAMILY_VECTORS];
    measure(space, probe, family_lanes(walk, space.dims, family), FAMILY_VECTORS, bounds);
    walk_push(walk, family, bounds, tag);
}

NZ_INLINE struct walk walk_start(walk_stack stack, const struct nz_cloud *tree,
                                 struct nz_space space, struct operand probe) {
    struct walk walk = {tree, stack, stack};
    walk_open(&walk, space, probe, tree->top, UINT32_MAX);
    return walk;
}

/* The space in which to search for all within `limit` of the probe. Away from the seams of a
 * periodic box no image is that near, and open space gives the same answer more quickly. */
NZ_INLINE struct nz_space space_around(struct nz_space space, const struct nz_cloud *tree,
                                       struct operand probe, real limit) {
    if (!space.periods)
        return space;
    const real least = limit > REAL_MIN ? limit : REAL_MIN;
    const real reach = (real)1.001 * (space.norm == NZ_L2 ? (real)sqrt(least) : least);
    const struct operand top = far_side(
        as_box(stored_lanes(family_boxes(tree, space.dims, tree->top), nz_family_size(tree->top))));
    uint32_t near_seam = 0;
    for (size_t axis = 0; axis < space.dims; axis++) {
        vreal greatest[FAMILY_VECTORS];
        NZ_UNROLL
        for (size_t v = 0; v < FAMILY_VECTORS; v++)
            greatest[v] = gap(open_space(space), probe, top, axis, v) + reach;
        near_seam |=
            ~lanes_within(greatest, FAMILY_VECTORS, period_bounds(&space.periods[axis])[0]);
    }
    space.periods = near_seam & lanes_in_use(top) ? space.periods : NULL;
    return space;
}

/* Of children that are equally far, the one with the least id is the likeliest to win the ties, and
 * its points then rule the others out. */
NZ_NOINLINE uint32_t with_least_id(const struct nz_node *children, uint32_t lanes) {
    uint64_t best = UINT64_MAX;
    for (; lanes; lanes &= lanes - 1)
        best = nz_min(best,
                      (uint64_t)children[nz_lowest_bit(lanes)].least_id << 32 | (lanes & -lanes));
    return (uint32_t)best;
}

/* Moves to the next node whose bound is at most `limit`, which may shrink from call to call. */
NZ_INLINE bool walk_next(struct walk *walk, struct nz_space space, real limit,
                         const bool nearest_first, struct visit *visit) {
    for (; walk->top > walk->frames; walk->top--) {
        struct frame *frame = walk->top;
        const uint32_t pending =
            frame->pending & lanes_within(frame->bounds, FAMILY_VECTORS, limit);
        if (!pending)
            continue;
        uint32_t first = pending;
        if (nearest_first) {
            /* On the way down some child usually touches the probe, which is quicker to see. */
            visit->bound = zero_distance(&space);
            visit->least_of_ties = false;
            first &= lanes_within(frame->bounds, FAMILY_VECTORS, visit->bound);
            if (!first) {
                visit->bound = least_among(frame->bounds, FAMILY_VECTORS, pending);
                first = pending & lanes_within(frame->bounds, FAMILY_VECTORS, visit->bound);
                if (NZ_UNLIKELY(first & (first - 1))) {
                    first =
                        with_least_id(walk->tree->nodes + nz_family_first(frame->family), first);
                    visit->least_of_ties = true;
                }
            }
        }
        const unsigned child = nz_lowest_bit(first);
        frame->pending = pending & ~(UINT32_C(1) << child);
        visit->tag = frame->tag;
        visit->reach = frame->reach + child;
        visit->node = walk->tree->nodes + nz_family_first(frame->family) + child;
        visit->box = as_box(stored_one(family_boxes(walk->tree, space.dims, frame->family) + child,
                                       nz_family_size(frame->family)));
        return true;
    }
    return false;
}

#endif
