#include "jobs/neighbor_list.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/sort.h"
#include "jobs/group_search.h"
#include "jobs/mirrors.h"

enum {
    /* A smaller group has too little work for threads to share, while other groups wait. */
    LEAST_SHARED_GROUP = 4096,
    TASKS_PER_THREAD = 32,
    /* Only the order of magnitude matters: these decide whether other threads are woken. */
    POINT_NANOSECONDS = 60,
    PAIR_NANOSECONDS = 5,
};

struct listing {
    struct nz_list_job job;
    const nearz_neighbor_options *options;
    struct nz_monitor monitor;
    int32_t *members; /* the points' ids, by group and then rising */
    uint32_t *begins; /* where each group that has points begins among those, and then the end */
    size_t group_count;
    size_t step; /* groups in a task */
};

static int64_t group_of(const struct listing *listing, size_t point) {
    return listing->options->groups ? listing->options->groups[point] : 0;
}

/* Takes time and memory by the number of points, however high the groups' numbers are. */
static bool gather_groups(struct listing *listing) {
    const int64_t *groups = listing->options->groups;
    const size_t count = listing->job.points->count;
    bool sorted = true;
    for (size_t i = 1; groups && i < count; i++)
        sorted &= groups[i - 1] <= groups[i];
    uint64_t *order = sorted ? NULL : nz_alloc(count, sizeof *order);
    const struct nz_team team = {nz_threads_for(listing->options->threads, sorted ? 0 : 4 * count),
                                 &listing->monitor};
    listing->members = nz_alloc(count, sizeof *listing->members);
    listing->begins = nz_alloc(groups ? count + 1 : 2, sizeof *listing->begins);
    const bool done =
        listing->members && listing->begins &&
        (sorted || (order && nz_argsort(team, (const uint64_t *)groups, 1, count, order)));
    int64_t last = -1;
    for (size_t i = 0; done && i < count; i++) {
        const size_t point = order ? order[i] : i;
        listing->members[i] = (int32_t)point;
        if (group_of(listing, point) != last)
            listing->begins[listing->group_count++] = (uint32_t)i;
        last = group_of(listing, point);
    }
    if (done)
        listing->begins[listing->group_count] = (uint32_t)count;
    nz_free(order);
    return done;
}

static size_t group_size(const struct listing *listing, size_t group) {
    return listing->begins[group + 1] - listing->begins[group];
}

/* `group` counts only those that have points. A group without a cell has no periodic vectors. */
static nearz_status read_lattice(const struct listing *listing, size_t group,
                                 struct nz_lattice *lattice) {
    const size_t point = (size_t)listing->members[listing->begins[group]];
    lattice->rank = 0;
    return listing->options->cells ? nz_lattice_of(listing->options, listing->job.points->dims,
                                                   (size_t)group_of(listing, point), lattice)
                                   : NEARZ_OK;
}

/* Checks that the points are finite and in range, and finds the diagonal of the box around them. */
static nearz_status check_points(struct listing *listing, double *diagonal) {
    const nearz_points *points = listing->job.points;
    const size_t dims = points->dims;
    const struct nz_source source =
        nz_source_of(points, listing->options->threads, &listing->monitor);
    double *box = nz_alloc(2 * dims, sizeof *box);
    const struct nz_space space = {.dims = dims, .norm = NZ_L2};
    const nearz_status status = box && nz_box_of_rows(&source, box, &listing->job.tiny)
                                    ? nz_check_points(&space, points, box, true)
                                    : nz_stopped(&listing->monitor);
    for (size_t axis = 0; !status && axis < dims; axis++)
        box[axis] -= box[dims + axis];
    *diagonal = status ? 0 : nz_length(box, dims);
    nz_free(box);
    return status;
}

/* The fewest neighbours that each point of a group can have, if no two are farther apart than the
 * diagonal. */
static double fewest_neighbors(const struct nz_list_job *job, const struct nz_lattice *lattice,
                               size_t count, double diagonal) {
    double found = job->radius > diagonal ? (double)count : 0;
    if (lattice->rank) {
        const double across = lattice->rank < lattice->dims ? diagonal : 0;
        found = fmax((double)count * nz_fewest_images(lattice, job->radius - across),
                     nz_fewest_images(lattice, job->radius));
    }
    return fmin(fmax(found - 1, 0), job->k ? (double)job->k : INFINITY);
}

/* Checks the cells, and refuses a list that surely cannot fit. Otherwise chooses the team. */
static nearz_status plan(struct listing *listing, double diagonal) {
    struct nz_list_job *job = &listing->job;
    const bool shared = !listing->options->cell_count && !listing->options->periodic_count;
    struct nz_lattice lattice;
    double fewest = 0;
    double likely = 0;
    for (size_t group = 0; group < listing->group_count; group++) {
        const nearz_status status = group && shared ? 0 : read_lattice(listing, group, &lattice);
        if (status)
            return status;
        const double count = (double)group_size(listing, group);
        fewest += count * fewest_neighbors(job, &lattice, (size_t)count, diagonal);
        const double within = lattice.rank ? count * nz_cells_within(&lattice, job->radius)
                              : job->k     ? count
                                           : 0;
        likely += count * fmin(within, job->k ? (double)job->k : INFINITY);
    }
    fewest /= job->half ? 2 : 1;
    if (!nz_fits_in_memory(fewest * nz_pair_bytes(&job->store))) {
        nz_store_refuse(&job->store, fewest);
        return nz_store_failure(&job->store);
    }
    job->store.likely_pairs = fmax(likely / (job->half ? 2 : 1), fewest);
    const double nanoseconds =
        (double)job->points->count * POINT_NANOSECONDS * ceil((double)job->points->dims / 4) +
        job->store.likely_pairs * PAIR_NANOSECONDS;
    job->store.team.threads =
        nz_threads_for(listing->options->threads, (size_t)fmin(nanoseconds, 1e15));
    return NEARZ_OK;
}

/* Whether all threads work on this group together, rather than one of them alone. */
static bool is_shared(const struct listing *listing, size_t group) {
    const size_t count = group_size(listing, group);
    const size_t threads = listing->job.store.team.threads;
    return listing->group_count == 1 ||
           (count >= LEAST_SHARED_GROUP && 2 * count * threads > listing->job.points->count);
}

static bool search_group(struct listing *listing, size_t number, unsigned first_thread,
                         unsigned threads) {
    const struct nz_group group = {&listing->job, listing->members + listing->begins[number],
                                   group_size(listing, number), first_thread, threads};
    struct nz_lattice lattice;
    (void)read_lattice(listing, number, &lattice); /* The plan has checked it. */
    return lattice.rank ? nz_search_periodic_group(&group, &lattice) : nz_search_open_group(&group);
}

static void search_task(void *context, size_t task, unsigned thread) {
    struct listing *listing = context;
    const size_t end = nz_min((task + 1) * listing->step, listing->group_count);
    for (size_t group = task * listing->step; group < end; group++)
        if (!is_shared(listing, group) && !search_group(listing, group, thread, 1))
            return;
}

static bool search_groups(struct listing *listing) {
    const struct nz_team team = listing->job.store.team;
    for (size_t group = 0; group < listing->group_count; group++)
        if (is_shared(listing, group) && !search_group(listing, group, 0, team.threads))
            return false;
    listing->step = listing->group_count / ((size_t)team.threads * TASKS_PER_THREAD) + 1;
    return nz_parallel(team, nz_ceil_div(listing->group_count, listing->step), search_task,
                       listing);
}

static nearz_status list_pairs(struct listing *listing, nearz_neighbor_pairs *result) {
    struct nz_list_job *job = &listing->job;
    double diagonal = 0;
    nearz_status status = check_points(listing, &diagonal);
    if (status)
        return status;
    if (!gather_groups(listing))
        return nz_stopped(&listing->monitor);
    if ((status = plan(listing, diagonal)))
        return status;
    if (!nz_store_start(&job->store) || !search_groups(listing))
        return nz_store_failure(&job->store);
    if (job->too_far != SIZE_MAX)
        return NZ_FAIL_AT(NEARZ_ERROR_RANGE, "points", job->too_far, NZ_NO_COLUMN,
                          "is so many cells from the origin that its shifts could overflow; move "
                          "the points nearer, or check their unit");
    if ((listing->options->half && !job->half && !nz_drop_mirrors(&job->store)) ||
        !nz_store_write(&job->store, result))
        return nz_store_failure(&job->store);
    return nz_completed(&listing->monitor);
}

nearz_status nz_neighbor_list(const nearz_points *points, const nearz_neighbor_options *options,
                              nz_engine_chooser *choose_engine, nearz_neighbor_pairs *result) {
    struct listing listing = {
        .job = {.points = points,
                .k = nz_min(options->k, NEARZ_MAX_POINTS), /* No row can be longer. */
                .radius = options->radius,
                .half = options->half && !options->k,
                .choose_engine = choose_engine,
                .store = {.row_count = points->count,
                          .shift_count = options->cells ? points->dims : 0,
                          .type = options->cells ? nz_result_type(points->type, options->cell_type)
                                                 : points->type,
                          .team = {1, &listing.monitor}},
                .too_far = SIZE_MAX},
        .options = options};
    nz_monitor_start(&listing.monitor, options->progress, options->progress_context, points->count);
    const nearz_status status = list_pairs(&listing, result);
    nz_store_free(&listing.job.store);
    nz_free(listing.members);
    nz_free(listing.begins);
    return status;
}
