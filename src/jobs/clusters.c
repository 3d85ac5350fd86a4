/* Finds the core points, joins those that are within the radius of each other into sets, numbers
 * the sets, and then labels the border points. No list of neighbours is ever made. */
#include "jobs/clusters.h"

#include "base/memory.h"
#include "kernels/clusters.h"
#include "search/within.h"

/* Ids that a serial loop takes between two polls: about a millisecond's worth. */
enum { IDS_BETWEEN_POLLS = 1 << 18 };

struct clustering {
    struct nz_search *search;
    double radius;
    struct nz_clusters clusters;
    uint8_t *core;
    size_t core_count;
};

static bool take_step(struct clustering *job, enum nz_cluster_step step) {
    struct nz_search *search = job->search;
    struct nz_run run = {search, .question = nz_search_question(search, 0, search->queries.count)};
    job->clusters.step = step;
    run.question.kernels = search->kernels->clusters;
    run.question.parameters = &job->clusters;
    run.question.limit = nz_search_limit(search, job->radius);
    if (!search->index->cloud.nodes)
        run.question.mask = job->core;
    return nz_run(&run);
}

static bool find_cores_in_tree(struct clustering *job) {
    const struct nz_cloud *tree = &job->search->index->cloud;
    struct nz_clusters *clusters = &job->clusters;
    clusters->groups = nz_alloc(tree->count, sizeof *clusters->groups);
    clusters->core_lanes = nz_alloc(tree->node_count, sizeof *clusters->core_lanes);
    clusters->members = nz_alloc(tree->node_count, sizeof *clusters->members);
    if (!clusters->groups || !clusters->core_lanes || !clusters->members)
        return false;
    for (size_t node = 0; node < tree->node_count; node++)
        atomic_init(&clusters->members[node], NZ_SEVERAL_SETS);
    return take_step(job, NZ_FIND_CORES);
}

/* The labels hold the counts until they are needed. A count leaves out the point itself. */
static bool find_cores_by_scan(struct clustering *job) {
    struct nz_search *search = job->search;
    const struct nz_clusters *clusters = &job->clusters;
    const size_t ids = search->queries.count;
    const size_t others = clusters->min_points - 1;
    if (!nz_fill_counts(search, (nearz_radii){&job->radius, 1}, 0, ids, others, clusters->labels))
        return false;
    nz_index_mark_live(search->index, 0, ids, job->core);
    for (size_t id = 0; id < ids; id++) {
        job->core[id] &=
            (size_t)clusters->labels[id] >= others && (!clusters->shown || clusters->shown[id]);
        if (job->core[id])
            nz_sets_start(clusters->parents, id, id + 1);
    }
    return true;
}

/* A parent is below its child, so it has its label by then, and a set's root is its lowest id. */
static bool label_cores(struct clustering *job) {
    int64_t *labels = job->clusters.labels;
    uint8_t *core = job->core;
    nz_set_parent *parents = job->clusters.parents;
    const size_t ids = job->search->queries.count;
    size_t clusters = 0;
    size_t cores = 0;
    for (size_t id = 0; id < ids; id++) {
        if (id % IDS_BETWEEN_POLLS == 0 && !nz_monitor_poll(&job->search->monitor))
            return false;
        const uint32_t parent = nz_set_parent_of(parents, (uint32_t)id);
        const bool is_core = parent != NZ_NO_CORE;
        labels[id] = is_core ? (int64_t)clusters : -1;
        labels[id] = labels[nz_min(parent, id)];
        core[id] = is_core;
        clusters += parent == id;
        cores += is_core;
    }
    job->core_count = cores;
    return true;
}

static bool run_steps(struct clustering *job) {
    struct nz_search *search = job->search;
    const size_t points = nz_index_count(search->index);
    const bool on_tree = search->index->cloud.nodes != NULL;
    const bool has_borders = job->clusters.min_points > 2;
    search->monitor.passes = 1 + (on_tree || job->clusters.min_points > 1) + has_borders;
    memset(job->clusters.parents, -1, search->queries.count * sizeof *job->clusters.parents);
    if (points && !((on_tree ? find_cores_in_tree(job) : find_cores_by_scan(job)) &&
                    take_step(job, NZ_LINK_CORES)))
        return false;
    if (!label_cores(job))
        return false;
    return !has_borders || job->core_count == 0 || job->core_count == points ||
           take_step(job, NZ_LABEL_BORDERS);
}

nearz_status nz_find_clusters(struct nz_search *search, double radius, size_t min_points,
                              int64_t *labels, uint8_t *core) {
    const size_t ids = search->queries.count;
    uint8_t *own_core = core ? NULL : nz_alloc(ids, sizeof *core);
    struct clustering job = {.search = search, .radius = radius};
    job.core = core ? core : own_core;
    job.clusters = (struct nz_clusters){.min_points = min_points,
                                        .parents = nz_alloc(ids, sizeof(nz_set_parent)),
                                        .shown = search->options.mask};
    job.clusters.labels = labels;
    const bool done = job.core && job.clusters.parents && run_steps(&job);
    nz_free(own_core);
    nz_free(job.clusters.parents);
    nz_free(job.clusters.groups);
    nz_free(job.clusters.core_lanes);
    nz_free(job.clusters.members);
    return nz_search_step(search, done);
}
