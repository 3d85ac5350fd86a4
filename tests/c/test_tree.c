/* What the builders promise to the kernels: the layout in kernels/cloud.h. */
#include "index/index.h"
#include "support/request.h"

#include <stdlib.h>
#include <string.h>

struct survey {
    const nearz_points *points;
    const struct nz_cloud *tree;
    size_t nodes, depth;
};

/* Bound `column` counts lower bounds first, then upper ones. */
static double box_bound(const struct survey *survey, nz_family family, size_t child,
                        size_t column) {
    const size_t start = nz_family_first(family) * 2 * survey->tree->dims;
    return value_at(survey->tree->boxes, survey->points->type,
                    start + column * nz_family_size(family) + child);
}

static void check_node(const struct survey *survey, nz_family family, size_t child) {
    const struct nz_cloud *tree = survey->tree;
    const nearz_points *points = survey->points;
    const struct nz_node *node = &tree->nodes[nz_family_first(family) + child];
    const uint32_t *ids = tree->ids + node->begin;
    size_t least_id = SIZE_MAX;
    for (size_t axis = 0; axis < tree->dims; axis++) {
        const size_t column = node->begin * tree->dims + axis * node->count;
        double low = INFINITY;
        double high = -INFINITY;
        for (size_t i = 0; i < node->count; i++) {
            const double value = value_at(points->data, points->type, ids[i] * tree->dims + axis);
            CHECK(!nz_is_leaf(node) || value_at(tree->coords, points->type, column + i) == value);
            low = value < low ? value : low;
            high = value > high ? value : high;
            least_id = nz_min(least_id, ids[i]);
        }
        CHECK(box_bound(survey, family, child, axis) == low);
        CHECK(box_bound(survey, family, child, tree->dims + axis) == high);
    }
    CHECK(node->least_id == least_id);
}

/* The family must tile its parent's points, and come before node `before`. */
static void check_family(struct survey *survey, nz_family family, struct nz_node parent,
                         size_t before, size_t depth) {
    CHECK(nz_family_first(family) + nz_family_size(family) <= before);
    survey->depth = nz_max(survey->depth, depth);
    size_t position = parent.begin;
    for (size_t child = 0; child < nz_family_size(family); child++) {
        const size_t number = nz_family_first(family) + child;
        const struct nz_node node = survey->tree->nodes[number];
        CHECK(node.begin == position && node.count > 0);
        position += node.count;
        CHECK(position <= parent.begin + parent.count);
        check_node(survey, family, child);
        survey->nodes++;
        if (!nz_is_leaf(&node))
            check_family(survey, node.children, node, number, depth + 1);
    }
    CHECK(position == parent.begin + parent.count);
}

static void check_permutation(const uint32_t *ids, size_t count) {
    bool *seen = memset(allocate(count, sizeof *seen), 0, count * sizeof *seen);
    for (size_t i = 0; i < count; i++) {
        CHECK(ids[i] < count && !seen[ids[i]]);
        seen[ids[i]] = true;
    }
    free(seen);
}

static void check_tree(const nearz_points *points, const struct nz_cloud *tree) {
    CHECK(tree->count == points->count && tree->dims == points->dims);
    check_permutation(tree->ids, tree->count);
    struct survey survey = {points, tree, 0, 0};
    check_family(&survey, tree->top, (struct nz_node){.count = (uint32_t)tree->count},
                 tree->node_count, 1);
    CHECK(survey.nodes == tree->node_count);
    CHECK_THAT(survey.depth <= 2 * (size_t)nz_bit_width(tree->count), "depth %zu", survey.depth);
}

static void check_same_tree(const struct nz_cloud *a, const struct nz_cloud *b,
                            size_t value_bytes) {
    CHECK(a->node_count == b->node_count && a->top == b->top);
    CHECK(memcmp(a->ids, b->ids, a->count * sizeof *a->ids) == 0);
    CHECK(memcmp(a->nodes, b->nodes, a->node_count * sizeof *a->nodes) == 0);
    CHECK(memcmp(a->coords, b->coords, a->count * a->dims * value_bytes) == 0);
    CHECK(memcmp(a->boxes, b->boxes, a->node_count * 2 * a->dims * value_bytes) == 0);
}

static void trees_are_valid_and_independent_of_threads(void) {
    static const size_t sizes[][2] = {{70000, 3}, {1, 2},    {32, 3},    {33, 1},
                                      {600, 40},  {4097, 2}, {20000, 1}, {9000, 6}};
    for (size_t i = 0; i < SHAPE_COUNT * COUNT_OF(sizes); i++) {
        if (skip_case())
            continue;
        const enum shape shape = i / COUNT_OF(sizes);
        const size_t *size = sizes[i % COUNT_OF(sizes)];
        const nearz_type type = (i + shape) % 2 ? NEARZ_FLOAT32 : NEARZ_FLOAT64;
        const nearz_points points = make_points(shape, type, size[0], size[1]);
        describe_points(shape, &points);
        for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_KDTREE; engine++) {
            nearz_index *alone = build(&points, engine, 1);
            nearz_index *together = build(&points, engine, 2 + shape % 6);
            check_tree(&points, &alone->cloud);
            check_same_tree(&alone->cloud, &together->cloud, bytes_of(type));
            nearz_index_free(alone);
            nearz_index_free(together);
        }
        free_points(&points);
    }
}

void run_tests(void) {
    RUN(trees_are_valid_and_independent_of_threads);
}
