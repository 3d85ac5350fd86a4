#include "search/mask.h"

#include "base/memory.h"
#include "layout/summary.h"

enum {
    /* With fewer points than this to each query, even easy queries repay the summary. */
    POINTS_PER_QUERY = 512,
    /* A walk that checks the mask takes about this many times as long over a leaf as a summary
       does. */
    LEAF_COST_RATIO = 16,
    TASK_NODES = 2048,
};

struct summarising {
    const struct nz_cloud *tree;
    struct nz_mask_summary summary;
};

static void summarise_leaves(void *context, size_t task, unsigned thread) {
    (void)thread;
    struct summarising *loop = context;
    const size_t end = nz_min((task + 1) * TASK_NODES, loop->tree->node_count);
    for (size_t node = task * TASK_NODES; node < end; node++)
        if (nz_is_leaf(&loop->tree->nodes[node]))
            nz_mask_leaf(&loop->summary, loop->tree, node);
}

static void skip_leaf(void *context, const struct nz_cloud *tree, size_t node) {
    (void)context;
    (void)tree;
    (void)node;
}

static bool summarise(struct nz_search *search, const struct nz_question *question,
                      struct nz_team team) {
    const struct nz_cloud *tree = question->points;
    uint32_t *shown = nz_alloc(tree->node_count, sizeof *shown);
    struct summarising loop = {tree, {question->mask, shown}};
    if (!shown ||
        !nz_parallel(team, nz_ceil_div(tree->node_count, TASK_NODES), summarise_leaves, &loop)) {
        nz_free(shown);
        return false;
    }
    nz_summarise(tree, (struct nz_summariser){skip_leaf, nz_mask_parent}, &loop.summary);
    search->shown = shown;
    return true;
}

static void take_summary(struct nz_search *search, struct nz_question *question) {
    const uint32_t *shown = search->shown;
    question->summarised = shown != NULL;
    question->shown = shown ? shown : question->points->live;
}

bool nz_prepare_mask(struct nz_search *search, struct nz_question *question) {
    if (!question->mask)
        return true;
    const size_t points = question->points->count;
    if (!search->shown && question->count > 1 && question->count * POINTS_PER_QUERY >= points &&
        !summarise(search, question, nz_search_team(search, points)))
        return false;
    take_summary(search, question);
    return true;
}

size_t nz_work_before_summary(const struct nz_question *question) {
    const struct nz_cloud *points = question->points;
    if (!question->mask || question->summarised || !points->nodes)
        return SIZE_MAX;
    /* A small tree is searched through soon enough, and one query on it then allocates nothing. */
    return nz_max(points->count / LEAF_COST_RATIO, 256 * NZ_LEAF) * points->dims;
}

void nz_summarise_late(struct nz_search *search, struct nz_question *question) {
    /* Without memory for the summary, the search is only slower. */
    if (!search->shown && !atomic_exchange(&search->summarising, true)) {
        const bool alone = search->worker_count == 1;
        summarise(search, question, nz_search_team(search, alone ? question->points->count : 0));
    }
    take_summary(search, question);
}
