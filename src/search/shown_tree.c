#include "search/shown_tree.h"

#include "base/memory.h"
#include "base/sort.h"
#include "layout/summary.h"

enum {
    /* With more than one point in this many shown, the index's own tree is nearly as quick. */
    LEAST_THINNING = 4,
    /* A query saves about what it takes to gather and index as many points as there are for each
     * shown one, up to this many. That is in three dimensions, and it saves more in more. */
    MOST_POINTS_PER_QUERY = 16,
};

static size_t count_shown(const struct nz_cloud *tree, const uint32_t *shown) {
    size_t count = 0;
    for (size_t i = 0; i < nz_family_size(tree->top); i++)
        count += nz_subset_count(tree, shown, tree->nodes + nz_family_first(tree->top) + i);
    return count;
}

/* Lists the shown points below a family, and returns the end of the list. An item has a point's id
 * in its upper half, and node * NZ_LEAF + lane in its lower half. */
static uint64_t *list_items(const struct nz_cloud *tree, const uint32_t *shown, nz_family family,
                            uint64_t *items) {
    const size_t first = nz_family_first(family);
    for (size_t i = first; i < first + nz_family_size(family); i++) {
        const struct nz_node *node = &tree->nodes[i];
        if (shown[i] && !nz_is_leaf(node))
            items = list_items(tree, shown, node->children, items);
        for (uint32_t lanes = nz_is_leaf(node) ? shown[i] : 0; lanes; lanes &= lanes - 1) {
            const size_t lane = nz_lowest_bit(lanes);
            *items++ = (uint64_t)tree->ids[node->begin + lane] << 32 | (i * NZ_LEAF + lane);
        }
    }
    return items;
}

NZ_INLINE void copy_rows(const struct nz_cloud *tree, const uint64_t *items, size_t count,
                         const size_t size, char *rows) {
    for (size_t i = 0; i < count; i++) {
        const struct nz_node *leaf = &tree->nodes[(uint32_t)items[i] / NZ_LEAF];
        const char *first =
            (const char *)tree->coords + (leaf->begin * tree->dims + items[i] % NZ_LEAF) * size;
        for (size_t axis = 0; axis < tree->dims; axis++, rows += size)
            memcpy(rows, first + axis * leaf->count * size, size);
    }
}

/* The rows go to the builder in order of id, so that its row numbers are ordered as the ids are. */
static bool build(struct nz_search *search, const uint32_t *shown, size_t count) {
    const struct nz_cloud *whole = &search->index->cloud;
    struct nz_cloud *tree = &search->shown_tree;
    const nearz_type type = search->index->stored_type;
    uint64_t *items = nz_alloc(count, sizeof *items);
    char *rows = nz_alloc(count, whole->dims * nz_type_bytes(type));
    const nearz_points points = {rows, count, whole->dims, type};
    bool built = items && rows;
    if (built) {
        list_items(whole, shown, whole->top, items);
        built = nz_sort(nz_search_team(search, 10 * count), items, count,
                        32 + (unsigned)nz_bit_width(whole->id_count));
    }
    if (built && type == NEARZ_FLOAT32)
        copy_rows(whole, items, count, sizeof(float), rows);
    else if (built)
        copy_rows(whole, items, count, sizeof(double), rows);
    built = built && nz_search_build_tree(search, &points, tree);
    for (size_t i = 0; built && i < count; i++)
        tree->ids[i] = (uint32_t)(items[tree->ids[i]] >> 32);
    for (size_t i = 0; built && i < tree->node_count; i++)
        tree->nodes[i].least_id = (uint32_t)(items[tree->nodes[i].least_id] >> 32);
    tree->id_count = whole->id_count;
    nz_free(rows);
    nz_free(items);
    return built;
}

bool nz_use_shown_tree(struct nz_search *search, struct nz_question *question) {
    const struct nz_cloud *whole = question->points;
    if (!question->summarised || search->own || whole->node_count > UINT32_MAX / NZ_LEAF)
        return true;
    const size_t count = count_shown(whole, question->shown);
    /* Without a mask, kernels count on finding as many points as they want. */
    if (count < nz_max(question->wanted, 1) || count > whole->count / LEAST_THINNING)
        return true;
    const size_t repaid =
        nz_min(whole->count / count, MOST_POINTS_PER_QUERY) * nz_max(whole->dims, 3) / 3;
    if (count / repaid > search->queries.count)
        return true;
    if (!search->shown_tree.count && !build(search, question->shown, count))
        return false;
    question->points = &search->shown_tree;
    question->mask = NULL;
    question->shown = NULL;
    question->summarised = false;
    return true;
}
