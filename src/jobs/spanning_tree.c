/* Boruvka's method: in each round, every component joins the one that its lightest edge leads to.
 *
 * One search for each point's nearest few settles most of those edges, because an edge that is
 * lighter than the farthest listed neighbour cannot be beaten by an unlisted one. Only a point
 * whose list has run out, and which may still beat its component's best, searches again. */
#include "jobs/spanning_tree.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "base/union_find.h"
#include "layout/contract.h"
#include "layout/summary.h"
#include "search/outgoing.h"
#include "search/stream.h"

enum {
    /* Lists go this far beyond the neighbour that gives the core distance. Longer ones take more
     * time and memory to make, and leave fewer points to search again. */
    EXTRA_NEIGHBOURS = 5,
    SCAN_EXTRA_NEIGHBOURS = 16, /* in a scan, searching again costs far more */
    LONGEST_LIST = 48,          /* beyond this no lists are kept, so memory does not grow with k */
    TASK_SLOTS = 2048,   /* fewer would even out the threads' loads, but share more cache lines */
    PROGRESS_PASSES = 3, /* the lists count as one pass, and the rounds as the others */
};

struct boruvka {
    struct nz_search *search;
    size_t min_points;
    size_t slot_count, point_count, component_count;
    uint32_t *slots; /* by id */
    struct nz_outgoing outgoing;

    /* Each slot has room for `width` neighbours, of which `listed[slot]` may still be of use. No
     * other neighbour is nearer than `reaches[slot]`. */
    size_t width;
    uint8_t *listed;
    uint32_t *neighbours;
    double *distances, *reaches;

    /* By component: */
    nz_set_parent *parents;
    uint32_t *sizes, *numbers; /* `numbers` are those of the next round */

    /* The tree so far, as keys for sorting. */
    struct edge {
        uint64_t weight_bits, ends;
    } * edges;
    atomic_size_t edge_count;
};

static double larger(double a, double b) {
    return a > b ? a : b;
}

/* Weights are not negative, so their bits order as they do. */
static uint64_t bits_of_weight(double weight) {
    uint64_t bits = 0;
    memcpy(&bits, &weight, sizeof bits);
    return bits;
}

/* ---- Setting up ---- */

static bool allocate(struct boruvka *job) {
    const size_t slots = job->slot_count;
    const size_t nodes = job->search->index->cloud.node_count;
    struct nz_outgoing *outgoing = &job->outgoing;
    return (job->slots = nz_alloc(job->search->queries.count, sizeof *job->slots)) &&
           (outgoing->components = nz_alloc(slots, sizeof *outgoing->components)) &&
           (outgoing->cores = nz_alloc(slots, sizeof *outgoing->cores)) &&
           (outgoing->partners = nz_alloc(slots, sizeof *outgoing->partners)) &&
           (outgoing->weights = nz_alloc(slots, sizeof *outgoing->weights)) &&
           (outgoing->node_components = nz_alloc(nodes, sizeof *outgoing->node_components)) &&
           (outgoing->least_cores = nz_alloc(nodes, sizeof *outgoing->least_cores)) &&
           (outgoing->leaders = nz_alloc(slots, sizeof *outgoing->leaders)) &&
           (job->listed = nz_alloc(slots, sizeof *job->listed)) &&
           (job->neighbours = nz_alloc(slots, job->width * sizeof *job->neighbours)) &&
           (job->distances = nz_alloc(slots, job->width * sizeof *job->distances)) &&
           (job->reaches = nz_alloc(slots, sizeof *job->reaches)) &&
           (job->parents = nz_alloc(slots, sizeof *job->parents)) &&
           (job->sizes = nz_alloc(slots, sizeof *job->sizes)) &&
           (job->numbers = nz_alloc(slots, sizeof *job->numbers)) &&
           (job->edges = nz_alloc(slots, sizeof *job->edges));
}

/* Frees all but the edges. */
static void release(struct boruvka *job) {
    const struct nz_outgoing *outgoing = &job->outgoing;
    void *const arrays[] = {job->slots,
                            outgoing->components,
                            outgoing->cores,
                            outgoing->partners,
                            outgoing->weights,
                            outgoing->node_components,
                            outgoing->least_cores,
                            outgoing->leaders,
                            job->listed,
                            job->neighbours,
                            job->distances,
                            job->reaches,
                            job->parents,
                            job->sizes,
                            job->numbers};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        nz_free(arrays[i]);
}

/* Makes each point that remains, and that the mask shows, a component of its own. */
static bool number_points(struct boruvka *job) {
    const nearz_index *index = job->search->index;
    const uint8_t *mask = job->search->options.mask;
    uint8_t *live = nz_alloc(index->cloud.id_count, sizeof *live);
    if (!live)
        return false;
    nz_index_mark_live(index, 0, index->cloud.id_count, live);
    const uint32_t *ids = index->cloud.nodes ? index->cloud.ids : NULL;
    uint32_t count = 0;
    for (uint32_t slot = 0; slot < job->slot_count; slot++) {
        const uint32_t id = ids ? ids[slot] : slot;
        const bool shown = live[id] && (!mask || mask[id]);
        job->slots[id] = slot;
        job->sizes[count] = 1;
        job->outgoing.components[slot] = shown ? count++ : NZ_NO_COMPONENT;
        job->outgoing.cores[slot] = INFINITY;
    }
    nz_free(live);
    job->outgoing.ids = ids ? ids : job->slots;
    job->point_count = job->component_count = count;
    return true;
}

static bool keep_lists(void *context, const struct nz_batch *batch) {
    const struct boruvka *job = context;
    const struct nz_outgoing *outgoing = &job->outgoing;
    for (size_t i = 0; i < batch->count; i++) {
        const nearz_neighborhood near = batch->neighborhoods[i];
        const uint32_t slot = job->slots[near.query];
        if (outgoing->components[slot] == NZ_NO_COMPONENT)
            continue;
        const size_t count = nz_min(near.count, job->width);
        outgoing->weights[slot] = outgoing->cores[slot] =
            job->min_points > 1 ? near.distances[job->min_points - 2] : 0;
        outgoing->partners[slot] = NZ_NO_SLOT;
        job->listed[slot] = (uint8_t)count;
        job->reaches[slot] = count < near.count ? near.distances[count] : INFINITY;
        for (size_t rank = 0; rank < count; rank++) {
            job->neighbours[slot * job->width + rank] = job->slots[near.ids[rank]];
            job->distances[slot * job->width + rank] = near.distances[rank];
        }
    }
    return true;
}

static double least_of(const double *values, size_t count) {
    double least = INFINITY;
    for (size_t i = 0; i < count; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

static void leaf_core(void *context, const struct nz_cloud *tree, size_t node) {
    const struct nz_outgoing *outgoing = context;
    const struct nz_node *leaf = &tree->nodes[node];
    outgoing->least_cores[node] = least_of(outgoing->cores + leaf->begin, leaf->count);
    outgoing->node_components[node] = NZ_SEVERAL_COMPONENTS;
}

static void parent_core(void *context, const struct nz_cloud *tree, size_t node, size_t first,
                        size_t count) {
    (void)tree;
    double *cores = ((const struct nz_outgoing *)context)->least_cores;
    cores[node] = least_of(cores + first, count);
}

static nearz_status find_neighbours(struct boruvka *job) {
    struct nz_search *search = job->search;
    const struct nz_stream stream = {
        .k = nz_max(job->width + 1, job->min_points - 1), .reduce = keep_lists, .context = job};
    const nearz_status status = nz_stream_neighborhoods(search, &stream, 0, search->queries.count);
    if (!status)
        nz_summarise(&search->index->cloud, (struct nz_summariser){leaf_core, parent_core},
                     &job->outgoing);
    return status;
}

/* ---- One round ---- */

/* Finds a point's partner in its list, and drops the neighbours that are of no more use. If the
 * list runs out, that raises the point's lower bound. */
static void read_list(const struct boruvka *job, uint32_t slot) {
    const struct nz_outgoing *outgoing = &job->outgoing;
    uint32_t *neighbours = job->neighbours + slot * job->width;
    double *distances = job->distances + slot * job->width;
    const uint32_t component = outgoing->components[slot];
    const double core = outgoing->cores[slot];
    const double reach = job->reaches[slot];
    const size_t count = job->listed[slot];
    size_t kept = 0;
    uint64_t least = bits_of_weight(larger(reach, core));
    uint64_t partner = NZ_NO_SLOT; /* its id above its slot */
    /* Which neighbours are of use is unpredictable, so nothing here branches on that. */
    for (size_t i = 0; i < count; i++) {
        const uint32_t other = neighbours[i];
        const double weight = larger(larger(distances[i], core), outgoing->cores[other]);
        const bool useful = (outgoing->components[other] != component) & (weight < reach);
        neighbours[kept] = other;
        distances[kept] = weight;
        kept += useful;
        const uint64_t bits = bits_of_weight(weight) | ((uint64_t)useful - 1);
        const uint64_t ends = (uint64_t)outgoing->ids[other] << 32 | other;
        const uint64_t better = -(uint64_t)NZ_PRECEDES(bits, ends, least, partner);
        least ^= (least ^ bits) & better;
        partner ^= (partner ^ ends) & better;
    }
    job->listed[slot] = (uint8_t)kept;
    outgoing->partners[slot] = (uint32_t)partner;
    memcpy(&outgoing->weights[slot], &least, sizeof least);
}

static void propose_known(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct boruvka *job = context;
    const struct nz_outgoing *outgoing = &job->outgoing;
    const size_t end = nz_min((task + 1) * TASK_SLOTS, job->slot_count);
    for (uint32_t slot = (uint32_t)(task * TASK_SLOTS); slot < end; slot++) {
        const uint32_t component = outgoing->components[slot];
        /* A component's bound only falls, so a point that is beyond it sits out the round. */
        if (!nz_takes_part(outgoing, slot) ||
            outgoing->weights[slot] > nz_component_bound(outgoing, component))
            continue;
        const uint32_t partner = outgoing->partners[slot];
        if (partner == NZ_NO_SLOT || outgoing->components[partner] == component) {
            outgoing->partners[slot] = NZ_NO_SLOT;
            if (job->listed[slot])
                read_list(job, slot);
        }
        if (outgoing->partners[slot] != NZ_NO_SLOT)
            nz_propose(outgoing, slot);
    }
}

/* Adds each leader's edge. Two components may have chosen the same one. */
static void join_components(void *context, size_t task, unsigned thread) {
    (void)thread;
    struct boruvka *job = context;
    const struct nz_outgoing *outgoing = &job->outgoing;
    struct edge edges[TASK_SLOTS];
    size_t count = 0;
    const size_t end = nz_min((task + 1) * TASK_SLOTS, job->component_count);
    for (uint32_t component = (uint32_t)(task * TASK_SLOTS); component < end; component++) {
        const uint32_t leader = outgoing->leaders[component];
        if (leader != NZ_NO_SLOT &&
            nz_sets_join(job->parents, component, outgoing->components[outgoing->partners[leader]]))
            edges[count++] = (struct edge){bits_of_weight(outgoing->weights[leader]),
                                           nz_edge_ends(outgoing, leader)};
    }
    memcpy(job->edges + atomic_fetch_add(&job->edge_count, count), edges, count * sizeof *edges);
}

/* Numbers the joined components from 0. The largest rests in the next round: its search would cost
 * the most, and the others' edges still halve the number of components. */
static void number_components(struct boruvka *job) {
    uint32_t count = 0;
    for (uint32_t component = 0; component < job->component_count; component++) {
        /* A parent is never above its member, so it has its number already. */
        const uint32_t parent = nz_set_parent_of(job->parents, component);
        const uint32_t size = job->sizes[component];
        job->numbers[component] = count;
        const uint32_t number = job->numbers[component] = job->numbers[parent];
        job->sizes[count] = 0;
        job->sizes[number] += size;
        count += parent == component;
    }
    job->component_count = count;
    uint32_t largest = 0;
    for (uint32_t component = 1; component < count; component++)
        largest = job->sizes[component] > job->sizes[largest] ? component : largest;
    job->outgoing.resting = largest;
}

static void renumber_points(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct boruvka *job = context;
    uint32_t *components = job->outgoing.components;
    const size_t end = nz_min((task + 1) * TASK_SLOTS, job->slot_count);
    for (size_t slot = task * TASK_SLOTS; slot < end; slot++)
        if (components[slot] != NZ_NO_COMPONENT)
            components[slot] = job->numbers[components[slot]];
}

static bool run_rounds(struct boruvka *job) {
    const struct nz_team team = nz_search_team(job->search, 4 * job->slot_count);
    const size_t tasks = nz_ceil_div(job->slot_count, TASK_SLOTS);
    /* The number of rounds is not known, so each reports a share of what is left. */
    size_t unreported = (PROGRESS_PASSES - 1) * job->search->monitor.total;
    while (job->component_count > 1) {
        for (size_t component = 0; component < job->component_count; component++)
            atomic_init(&job->outgoing.leaders[component], NZ_NO_SLOT);
        nz_sets_start(job->parents, 0, job->component_count);
        if (!nz_parallel(team, tasks, propose_known, job) ||
            !nz_find_outgoing(job->search, &job->outgoing) ||
            !nz_parallel(team, nz_ceil_div(job->component_count, TASK_SLOTS), join_components, job))
            return false;
        number_components(job);
        if (!nz_parallel(team, tasks, renumber_points, job))
            return false;
        nz_monitor_advance(team.monitor, unreported / 5);
        unreported -= unreported / 5;
    }
    return true;
}

/* ---- The result ---- */

static bool write_edges(const struct boruvka *job, nearz_pair_list *result) {
    const size_t count = job->edge_count;
    uint64_t *order = nz_alloc(count, sizeof *order);
    const bool done = order &&
                      nz_argsort(nz_search_team(job->search, 20 * count), &job->edges->weight_bits,
                                 2, count, order) &&
                      (result->first = nz_alloc(count, sizeof *result->first)) &&
                      (result->second = nz_alloc(count, sizeof *result->second)) &&
                      (result->distances = nz_alloc(count, nz_type_bytes(result->type)));
    for (size_t i = 0; done && i < count; i++) {
        const struct edge edge = job->edges[order[i]];
        result->first[i] = (int64_t)(edge.ends >> 32);
        result->second[i] = (int64_t)(edge.ends & UINT32_MAX);
        double weight = 0;
        memcpy(&weight, &edge.weight_bits, sizeof weight);
        nz_set_value(result->distances, result->type, i, weight);
    }
    result->count = count;
    nz_free(order);
    return done;
}

static nearz_status find_edges(struct boruvka *job) {
    if (!allocate(job) || !number_points(job))
        return nz_out_of_memory();
    if (job->point_count < 2)
        return NEARZ_OK;
    if (job->min_points > job->point_count)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "min_points is %zu, but there are only %zu points",
                       job->min_points, job->point_count);
    const nearz_status status = find_neighbours(job);
    return status ? status : nz_search_step(job->search, run_rounds(job));
}

nearz_status nz_spanning_tree(struct nz_search *search, size_t min_points, nearz_pair_list *edges) {
    const struct nz_cloud *cloud = &search->index->cloud;
    const size_t extra = cloud->nodes ? EXTRA_NEIGHBOURS : SCAN_EXTRA_NEIGHBOURS;
    struct boruvka job = {
        .search = search,
        .min_points = min_points,
        .slot_count = cloud->nodes ? cloud->count : cloud->id_count,
        .width = min_points <= LONGEST_LIST - extra ? min_points - 1 + extra : 0,
    };
    search->options.max_distance = INFINITY;
    search->options.omit_distances = false;
    search->monitor.passes = PROGRESS_PASSES;
    edges->type = search->result_type;
    nearz_status status = find_edges(&job);
    release(&job);
    if (!status)
        status = nz_search_step(search, write_edges(&job, edges));
    nz_free(job.edges);
    return status;
}
