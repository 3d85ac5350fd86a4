#include "search/outgoing.h"

#include "base/memory.h"
#include "base/sort.h"
#include "layout/summary.h"
#include "search/run.h"

static struct nz_run outgoing_run(struct nz_search *search, const struct nz_outgoing *outgoing) {
    struct nz_run run = {search, nz_search_question(search, 0, search->queries.count),
                         .neighbours = 1};
    run.question.kernels = search->kernels->outgoing;
    run.question.parameters = outgoing;
    return run;
}

/* ---- On a tree ---- */

/* The one component among those values, leaving NZ_NO_COMPONENT aside. It is the largest value, and
 * adding one makes it the least, so the loop needs no branch. */
static uint32_t common_component(const uint32_t *components, size_t count) {
    uint32_t least = NZ_NO_COMPONENT;
    uint32_t above = 0;
    for (size_t i = 0; i < count; i++) {
        least = components[i] < least ? components[i] : least;
        above = components[i] + 1 > above ? components[i] + 1 : above;
    }
    return least + 1 == above ? least : NZ_SEVERAL_COMPONENTS;
}

static void leaf_component(void *context, const struct nz_cloud *tree, size_t node) {
    const struct nz_outgoing *outgoing = context;
    const struct nz_node *leaf = &tree->nodes[node];
    const uint32_t *components = outgoing->components + leaf->begin;
    /* Once a leaf lies in one component it always will, and any point that is shown names it. */
    const bool settled =
        outgoing->node_components[node] != NZ_SEVERAL_COMPONENTS && *components != NZ_NO_COMPONENT;
    outgoing->node_components[node] =
        settled ? *components : common_component(components, leaf->count);
}

static void parent_component(void *context, const struct nz_cloud *tree, size_t node, size_t first,
                             size_t count) {
    (void)tree;
    uint32_t *components = ((const struct nz_outgoing *)context)->node_components;
    components[node] = common_component(components + first, count);
}

static bool search_tree(struct nz_search *search, const struct nz_outgoing *outgoing) {
    nz_summarise(&search->index->cloud, (struct nz_summariser){leaf_component, parent_component},
                 (void *)outgoing);
    struct nz_run run = outgoing_run(search, outgoing);
    run.question.mask = NULL; /* The components say which points are hidden. */
    return nz_run(&run);
}

/* ---- In a scan ---- */

/* A scan spends most of its time on points of the query's own component, which are near and so pass
 * its filter. A component with this many queries repays a scan of its own, with a mask that hides
 * it. Fewer would leave the scan's groups part empty. */
enum { LEAST_MASKED = 32 };

/* Searches from those rows. `ids` has room for their ids. */
static bool scan_rows(struct nz_search *search, const struct nz_outgoing *outgoing,
                      const uint32_t *rows, uint32_t *ids, size_t count, const uint8_t *mask) {
    struct nz_cloud queries = search->index->cloud;
    for (size_t i = 0; i < count; i++)
        ids[i] = (uint32_t)nz_row_id(&queries, rows[i]);
    queries.count = count;
    queries.selection = rows;
    queries.row_ids = ids;
    queries.row_live = NULL;
    struct nz_run run = outgoing_run(search, outgoing);
    run.question.ordered = &queries;
    run.question.count = count;
    run.question.mask = mask;
    return nz_run(&run);
}

/* `items` are the queries in order, each with its component above its row. */
static bool scan_by_component(struct nz_search *search, const struct nz_outgoing *outgoing,
                              const uint64_t *items, size_t count) {
    const size_t ids = search->queries.count;
    uint32_t *rows = nz_alloc(2 * count, sizeof *rows); /* and then their ids */
    uint8_t *mask = nz_alloc(ids, sizeof *mask);
    bool done = rows && mask;
    size_t pooled = 0; /* the queries of small components, which share one scan */
    for (size_t begin = 0, end = 0; done && begin < count; begin = end) {
        const uint32_t component = (uint32_t)(items[begin] >> 32);
        for (; end < count && items[end] >> 32 == component; end++)
            rows[pooled + end - begin] = (uint32_t)items[end];
        if (end - begin < LEAST_MASKED) {
            pooled += end - begin;
            continue;
        }
        const uint32_t *components = outgoing->components;
        for (size_t id = 0; id < ids; id++)
            mask[id] = (components[id] != component) & (components[id] != NZ_NO_COMPONENT);
        done = scan_rows(search, outgoing, rows + pooled, rows + count, end - begin, mask);
    }
    done = done && scan_rows(search, outgoing, rows, rows + count, pooled, search->options.mask);
    nz_free(rows);
    nz_free(mask);
    return done;
}

static bool search_flat(struct nz_search *search, const struct nz_outgoing *outgoing) {
    const struct nz_cloud *flat = &search->index->cloud;
    uint64_t *items = nz_alloc(flat->count, sizeof *items);
    if (!items)
        return false;
    size_t count = 0;
    for (size_t row = 0; row < flat->count; row++) {
        const uint32_t id = (uint32_t)nz_row_id(flat, row);
        if (nz_must_search(outgoing, id))
            items[count++] = (uint64_t)outgoing->components[id] << 32 | row;
    }
    const bool done = nz_sort(nz_search_team(search, 0), items, count, 64) &&
                      scan_by_component(search, outgoing, items, count);
    nz_free(items);
    return done;
}

bool nz_find_outgoing(struct nz_search *search, const struct nz_outgoing *outgoing) {
    return search->index->cloud.nodes ? search_tree(search, outgoing)
                                      : search_flat(search, outgoing);
}
