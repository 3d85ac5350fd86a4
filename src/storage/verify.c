/* Checks the structure of a tree that came from a file. */
#include "base/memory.h"
#include "storage/format.h"

#include <string.h>

enum { STEP = 1 << 16 };

/* Whether the family's nodes lie before `parent` and cover exactly its positions. Two ranges that
 * are not nested are then disjoint, so no node is met twice. Counts the nodes in `met`. */
static bool family_is_sound(const struct nz_cloud *tree, nz_family family, size_t parent,
                            size_t begin, size_t end, size_t depth, size_t *met) {
    const size_t first = nz_family_first(family);
    const size_t size = nz_family_size(family);
    if (depth >= NZ_MAX_DEPTH || first + size > parent)
        return false;
    *met += size;
    for (size_t i = first; i < first + size; i++) {
        const struct nz_node *node = &tree->nodes[i];
        if (node->begin != begin || node->count == 0 || node->count > end - begin)
            return false;
        if (!nz_is_leaf(node) && !family_is_sound(tree, node->children, first, begin,
                                                  begin + node->count, depth + 1, met))
            return false;
        begin += node->count;
    }
    return begin == end;
}

struct census {
    const struct nz_cloud *tree;
    uint64_t *seen; /* for each seat, a bit per id */
    size_t words;
    atomic_bool unsound;
};

static void verify_part(void *context, size_t task, unsigned seat) {
    struct census *census = context;
    const struct nz_cloud *tree = census->tree;
    const size_t count = tree->count;
    size_t met = 0;
    if (task == 0 && (!family_is_sound(tree, tree->top, tree->node_count, 0, count, 1, &met) ||
                      met != tree->node_count))
        census->unsound = true;
    uint64_t *seen = census->seen + seat * census->words;
    const uint32_t *ids = tree->ids;
    /* An id out of range takes the place of one that then goes unseen. */
    for (size_t i = task * STEP, end = nz_min(i + STEP, count); i < end; i++)
        seen[nz_min(ids[i], count) / 64] |= UINT64_C(1) << nz_min(ids[i], count) % 64;
}

enum nz_fault nz_verify_tree(const struct nz_cloud *tree, struct nz_team team) {
    const size_t count = tree->count;
    team.threads = (unsigned)nz_min(team.threads, 8); /* Each has bits of its own. */
    struct census census = {tree, NULL, count / 64 + 1, false};
    census.seen = nz_alloc_zeroed(team.threads * census.words, sizeof *census.seen);
    if (!census.seen || !nz_parallel(team, nz_ceil_div(count, STEP), verify_part, &census)) {
        nz_free(census.seen);
        return NZ_FAULT_STOPPED;
    }
    bool sound = !census.unsound;
    for (size_t word = 0; sound && word < census.words; word++) {
        uint64_t seen = 0;
        for (size_t seat = 0; seat < team.threads; seat++)
            seen |= census.seen[seat * census.words + word];
        sound = seen == (word < count / 64 ? UINT64_MAX : (UINT64_C(1) << count % 64) - 1);
    }
    nz_free(census.seen);
    return sound ? NZ_SOUND : NZ_FAULT_STRUCTURE;
}
