/* Builds a tree from binary cuts.
 *
 * The top is cut level by level until the ranges are small enough to be a task each. Tasks cut
 * their range down to leaves and, on the way back up, gather the pieces into families of up to
 * NZ_FANOUT. Only then are coordinates copied, so the sort buffers and the points are never held
 * together. The tree does not depend on the number of threads. */
#include "base/memory.h"
#include "build/cut.h"

#include <string.h>

/* Nodes as they are made: finished families, and `open` siblings that have no parent yet. */
struct node_list {
    struct nz_node *nodes;
    size_t count, capacity;
    struct nz_node *open;
    size_t open_count;
    bool failed;
};

enum { MOST_OPEN = (NZ_MAX_DEPTH + 1) * NZ_FANOUT };

/* A range in the top of the tree. One that is not cut further there is a task, or a leaf. */
struct piece {
    struct nz_range range;
    size_t cut;    /* the size of its first part */
    size_t halves; /* the first of two pieces, or 0 if this one is not cut here */
    struct node_list made;
    size_t first_node;
    nz_family family;
};

struct builder {
    struct nz_cutter cutter; /* its box is the first of one per thread */
    struct nz_cloud *tree;
    struct piece *pieces;
    size_t piece_count, piece_capacity;
    size_t grain;             /* the most points in a task */
    size_t level, fair_share; /* the first piece of the level being cut; points per thread in it */
    atomic_bool failed;
};

static size_t box_stride(size_t dims) {
    return nz_round_up(2 * dims, NZ_LINE);
}

static struct nz_cutter serial_cutter(const struct builder *builder, unsigned thread) {
    struct nz_cutter cutter = builder->cutter;
    cutter.source.team.threads = 1;
    cutter.box += thread * box_stride(cutter.source.rows.dims);
    return cutter;
}

/* Returns the size of the first part, or 0 on failure. */
static size_t cut_range(const struct nz_cutter *cutter, struct nz_range *range) {
    size_t cut = 0;
    if (range->rule == NZ_RULE_UNKEYED || range->rule == NZ_RULE_CURVE)
        cut = nz_cut_curve(cutter, range);
    if (range->rule == NZ_RULE_MEDIAN)
        cut = nz_cut_median(cutter, range);
    if (range->rule == NZ_RULE_EQUAL)
        cut = nz_round_up(range->count / 2, NZ_LEAF);
    return cut;
}

static struct nz_range part_of(struct nz_range range, size_t skip, size_t count) {
    range.begin += (uint32_t)skip;
    range.count = (uint32_t)count;
    range.depth++;
    return range;
}

/* Makes `size` open siblings a family, and returns their parent. */
static struct nz_node close_family(struct node_list *made, const struct nz_node *siblings,
                                   size_t size) {
    if (made->count + size > made->capacity) {
        const size_t capacity = 2 * made->capacity + NZ_FANOUT;
        struct nz_node *nodes = nz_grow(made->nodes, made->count, capacity, sizeof *nodes);
        if (!nodes) {
            made->failed = true;
            return *siblings;
        }
        made->nodes = nodes;
        made->capacity = capacity;
    }
    memcpy(made->nodes + made->count, siblings, size * sizeof *siblings);
    const struct nz_node *last = siblings + size - 1;
    const struct nz_node parent = {siblings->begin, last->begin + last->count - siblings->begin, 0,
                                   nz_family_of(made->count, size)};
    made->count += size;
    return parent;
}

/* Joins the last two runs of open siblings, and returns the joint run's size. If they are too many,
 * each becomes a family, unless it is so short that it would waste a level. */
static size_t join_runs(struct node_list *made, size_t left, size_t right) {
    if (left + right <= NZ_FANOUT)
        return left + right;
    struct nz_node *run = made->open + made->open_count - left - right;
    const struct nz_node *second = run + left;
    made->open_count -= left + right;
    if (left > NZ_FANOUT / 4) {
        run[0] = close_family(made, run, left);
        left = 1;
    }
    if (right > NZ_FANOUT / 4) {
        run[left] = close_family(made, second, right);
        right = 1;
    } else {
        memmove(run + left, second, right * sizeof *run);
    }
    made->open_count += left + right;
    return left + right;
}

static size_t open_leaf(const struct builder *builder, struct node_list *made,
                        struct nz_range range) {
    const uint64_t *items = nz_range_items(&builder->cutter, &range);
    uint32_t *ids = builder->tree->ids + range.begin;
    for (size_t i = 0; i < range.count; i++)
        ids[i] = (uint32_t)items[i];
    made->open[made->open_count++] = (struct nz_node){range.begin, range.count, 0, 0};
    return 1;
}

struct task {
    const struct builder *builder;
    struct nz_cutter cutter;
    struct node_list made;
    ptrdiff_t slack; /* points in leaves so far, beyond the least mean */
};

/* Leaves must average this many points for the boxes to stay within a quarter of the points' bytes.
 * Cuts along the curve can peel off a few points at a time; where they have used up the slack,
 * medians take over. */
enum { LEAST_MEAN_LEAF = 12 };

static size_t build_range(struct task *task, struct nz_range range) {
    if (range.count <= NZ_LEAF)
        return open_leaf(task->builder, &task->made, range);
    if (task->slack < 0 && range.rule == NZ_RULE_CURVE)
        range.rule = NZ_RULE_MEDIAN;
    const size_t cut = cut_range(&task->cutter, &range);
    if (cut == 0) {
        task->made.failed = true;
        return 0;
    }
    const size_t rest = range.count - cut;
    task->slack += (cut <= NZ_LEAF ? (ptrdiff_t)cut - LEAST_MEAN_LEAF : 0) +
                   (rest <= NZ_LEAF ? (ptrdiff_t)rest - LEAST_MEAN_LEAF : 0);
    const size_t left = build_range(task, part_of(range, 0, cut));
    const size_t right = build_range(task, part_of(range, cut, rest));
    return join_runs(&task->made, left, right);
}

static bool is_task(const struct piece *piece) {
    return !piece->halves && piece->range.count > NZ_LEAF;
}

static void build_piece(void *context, size_t number, unsigned thread) {
    struct builder *builder = context;
    struct piece *piece = &builder->pieces[number];
    if (!is_task(piece))
        return;
    struct nz_node open[MOST_OPEN];
    struct task task = {
        builder, serial_cutter(builder, thread), {.open = open}, piece->range.count / 16};
    const size_t size = build_range(&task, piece->range);
    if (!task.made.failed)
        piece->family = close_family(&task.made, open, size).children;
    piece->made = task.made;
    if (task.made.failed)
        builder->failed = true;
}

static bool add_piece(struct builder *builder, struct nz_range range) {
    if (builder->piece_count == builder->piece_capacity) {
        const size_t capacity = 2 * builder->piece_capacity + 8;
        struct piece *pieces =
            nz_grow(builder->pieces, builder->piece_count, capacity, sizeof *pieces);
        if (!pieces)
            return false;
        builder->pieces = pieces;
        builder->piece_capacity = capacity;
    }
    builder->pieces[builder->piece_count++] = (struct piece){.range = range};
    return true;
}

static bool needs_cut(const struct builder *builder, const struct piece *piece) {
    return piece->range.count > builder->grain;
}

static void cut_piece_alone(void *context, size_t number, unsigned thread) {
    const struct builder *builder = context;
    struct piece *piece = &builder->pieces[builder->level + number];
    const struct nz_cutter cutter = serial_cutter(builder, thread);
    if (needs_cut(builder, piece) && piece->range.count <= builder->fair_share)
        piece->cut = cut_range(&cutter, &piece->range);
}

/* A range that is more than one thread's share of its level is cut by the whole team. */
static bool cut_level(struct builder *builder) {
    const struct nz_team team = builder->cutter.source.team;
    const size_t end = builder->piece_count;
    size_t points = 0;
    for (size_t i = builder->level; i < end; i++)
        points += needs_cut(builder, &builder->pieces[i]) ? builder->pieces[i].range.count : 0;
    builder->fair_share = nz_ceil_div(points, team.threads);
    for (size_t i = builder->level; i < end; i++) {
        struct piece *piece = &builder->pieces[i];
        if (needs_cut(builder, piece) && piece->range.count > builder->fair_share)
            piece->cut = cut_range(&builder->cutter, &piece->range);
    }
    if (points && !nz_parallel(team, end - builder->level, cut_piece_alone, builder))
        return false;
    for (; builder->level < end; builder->level++) {
        const struct piece piece = builder->pieces[builder->level];
        if (!needs_cut(builder, &piece))
            continue;
        builder->pieces[builder->level].halves = builder->piece_count;
        if (!piece.cut || !add_piece(builder, part_of(piece.range, 0, piece.cut)) ||
            !add_piece(builder, part_of(piece.range, piece.cut, piece.range.count - piece.cut)))
            return false;
    }
    return true;
}

/* Gathers the pieces into the top's families, numbered on from `made->count`. */
static size_t join_pieces(struct builder *builder, struct node_list *made, struct piece *piece) {
    if (piece->halves) {
        const size_t left = join_pieces(builder, made, &builder->pieces[piece->halves]);
        const size_t right = join_pieces(builder, made, &builder->pieces[piece->halves + 1]);
        return join_runs(made, left, right);
    }
    if (!is_task(piece))
        return open_leaf(builder, made, piece->range);
    made->open[made->open_count++] =
        (struct nz_node){piece->range.begin, piece->range.count, 0, piece->family};
    return 1;
}

/* Numbers the tasks' nodes in the tree's order, from `first` on. Returns the next number. */
static size_t number_nodes(struct builder *builder, struct piece *piece, size_t first) {
    if (piece->halves) {
        first = number_nodes(builder, &builder->pieces[piece->halves], first);
        return number_nodes(builder, &builder->pieces[piece->halves + 1], first);
    }
    piece->first_node = first;
    piece->family += nz_family_of(first, 1);
    return first + piece->made.count;
}

/* Allocates the tree's nodes and writes the top's. Returns where they begin, or SIZE_MAX. */
static size_t build_top(struct builder *builder) {
    struct nz_cloud *tree = builder->tree;
    struct nz_node open[MOST_OPEN];
    const size_t below = number_nodes(builder, builder->pieces, 0);
    /* The top has no more nodes than pieces, so this list never has to grow. */
    struct node_list made = {
        .count = below, .capacity = below + builder->piece_count, .open = open};
    const size_t spare = builder->cutter.source.spare;
    tree->node_capacity = spare ? spare / 4 + 4 * (size_t)NZ_FANOUT : 0;
    made.nodes = tree->nodes = nz_alloc(made.capacity + tree->node_capacity, sizeof *tree->nodes);
    if (!tree->nodes)
        return SIZE_MAX;
    const size_t size = join_pieces(builder, &made, builder->pieces);
    tree->top =
        is_task(builder->pieces) ? open->children : close_family(&made, open, size).children;
    tree->node_count = made.count;
    tree->node_capacity += made.count;
    return below;
}

static void fill_piece(void *context, size_t number, unsigned thread) {
    (void)thread;
    const struct builder *builder = context;
    const struct nz_source *source = &builder->cutter.source;
    const struct piece *piece = &builder->pieces[number];
    if (!is_task(piece))
        return;
    for (size_t i = 0; i < piece->made.count; i++) {
        struct nz_node node = piece->made.nodes[i];
        node.children += nz_is_leaf(&node) ? 0 : nz_family_of(piece->first_node, 1);
        builder->tree->nodes[piece->first_node + i] = node;
    }
    source->kernels->fill_tree(&source->rows, builder->tree, piece->family, 0);
    if (source->reports)
        nz_monitor_advance(source->team.monitor, piece->range.count);
}

/* Decides the tree's shape and the order of its ids. */
static bool cut_all(struct builder *builder, enum nz_cuts cuts, const double *box) {
    struct nz_cutter *cutter = &builder->cutter;
    const struct nz_rows *rows = &cutter->source.rows;
    const bool on_curve = cuts == NZ_CUT_CURVE && rows->count > NZ_LEAF;
    cutter->items[0] = nz_alloc(rows->count, (on_curve ? 2 : 1) * sizeof(uint64_t));
    cutter->box = nz_alloc(cutter->source.team.threads * box_stride(rows->dims), sizeof *box);
    const struct nz_range all = {.count = (uint32_t)rows->count,
                                 .rule = on_curve ? NZ_RULE_UNKEYED : NZ_RULE_MEDIAN};
    if (!cutter->items[0] || !cutter->box || !add_piece(builder, all))
        return false;
    cutter->items[1] = cutter->items[0] + rows->count;
    memcpy(cutter->box, box, 2 * rows->dims * sizeof *box); /* The caller makes the first cut. */
    for (size_t i = 0; !on_curve && i < rows->count; i++)
        cutter->items[0][i] = i;
    while (builder->level < builder->piece_count)
        if (!cut_level(builder))
            return false;
    return nz_parallel(cutter->source.team, builder->piece_count, build_piece, builder) &&
           !builder->failed;
}

static bool fill_all(struct builder *builder, size_t below) {
    const struct nz_source *source = &builder->cutter.source;
    struct nz_cloud *tree = builder->tree;
    tree->coords = nz_alloc(tree->capacity * tree->dims, source->kernels->coord_bytes);
    tree->boxes = nz_alloc(tree->node_capacity * 2 * tree->dims, source->kernels->coord_bytes);
    if (!tree->coords || !tree->boxes ||
        !nz_parallel(source->team, builder->piece_count, fill_piece, builder))
        return false;
    if (below < tree->node_count)
        source->kernels->fill_tree(&source->rows, tree, tree->top, below);
    return true;
}

bool nz_build_tree(const struct nz_source *source, enum nz_cuts cuts, const double *box,
                   struct nz_cloud *tree) {
    const size_t count = source->rows.count;
    *tree = (struct nz_cloud){.count = count,
                              .dims = source->rows.dims,
                              .id_count = count,
                              .capacity = count + source->spare};
    struct builder builder = {.cutter.source = *source, .tree = tree};
    /* Enough tasks to share out, each of which fits in a core's cache. */
    builder.grain = nz_min(nz_max(count / 16, 4096), 32768);
    tree->ids = nz_alloc(tree->capacity, sizeof *tree->ids);
    if (tree->ids) /* Filling looks a leaf ahead. */
        memset(tree->ids + count, 0, nz_min(source->spare, NZ_LEAF) * sizeof *tree->ids);
    const size_t below = tree->ids && cut_all(&builder, cuts, box) ? build_top(&builder) : SIZE_MAX;
    nz_free(builder.cutter.items[0]);
    nz_free(builder.cutter.box);
    const bool built = below != SIZE_MAX && fill_all(&builder, below);
    for (size_t i = 0; i < builder.piece_count; i++)
        nz_free(builder.pieces[i].made.nodes);
    nz_free(builder.pieces);

    return built;
}
