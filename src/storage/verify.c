/* Checks the structure of a tree that came from a file. */
#include "base/memory.h"
#include "storage/format.h"

#include <string.h>

enum { STEP = 1 << 16 };

/* Whether the family's nodes lie before `parent` and cover exactly its positions. Two ranges that
 * are not nested are then disjoint, so no node is met twice. Counts the nodes in `met`. */
static bool family_is_valid(const struct nz_cloud *tree, nz_family family, size_t parent,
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
        if (!nz_is_leaf(node) && !family_is_valid(tree, node->children, first, begin,
                                                  begin + node->count, depth + 1, met))
            return false;
        begin += node->count;
    }
    return begin == end;
}

struct verification {
    const struct nz_cloud *tree;
    uint64_t *seen; /* for each thread, a bit per id */
    size_t words;
    atomic_bool invalid;
};

static void verify_part(void *context, size_t task, unsigned thread) {
    struct verification *check = context;
    const struct nz_cloud *tree = check->tree;
    const size_t count = tree->count;
    size_t met = 0;
    if (task == 0 && (!family_is_valid(tree, tree->top, tree->node_count, 0, count, 1, &met) ||
                      met != tree->node_count))
        check->invalid = true;
    uint64_t *seen = check->seen + thread * check->words;
    const uint32_t *ids = tree->ids;
    /* An id out of range takes the place of one that then goes unseen. */
    for (size_t i = task * STEP, end = nz_min(i + STEP, count); i < end; i++)
        seen[nz_min(ids[i], count) / 64] |= UINT64_C(1) << nz_min(ids[i], count) % 64;
}

enum nz_fault nz_verify_tree(const struct nz_cloud *tree, struct nz_team team) {
    const size_t count = tree->count;
    team.threads = (unsigned)nz_min(team.threads, 8); /* Each has bits of its own. */
    struct verification check = {tree, NULL, count / 64 + 1, false};
    check.seen = nz_alloc_zeroed(team.threads * check.words, sizeof *check.seen);
    if (!check.seen || !nz_parallel(team, nz_ceil_div(count, STEP), verify_part, &check)) {
        nz_free(check.seen);
        return NZ_FAULT_STOPPED;
    }
    bool valid = !check.invalid;
    for (size_t word = 0; valid && word < check.words; word++) {
        uint64_t seen = 0;
        for (size_t thread = 0; thread < team.threads; thread++)
            seen |= check.seen[thread * check.words + word];
        valid = seen == (word < count / 64 ? UINT64_MAX : (UINT64_C(1) << count % 64) - 1);
    }
    nz_free(check.seen);
    return valid ? NZ_NO_FAULT : NZ_FAULT_STRUCTURE;
}
