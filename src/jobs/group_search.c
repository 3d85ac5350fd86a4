/* A group is searched in open space: among its own points or, if it has periodic vectors, among
 * their images. A small set is scanned, and a larger one is indexed and streamed. For images,
 * either finds only candidates, which are then measured exactly. */
#include "jobs/group_search.h"

#include "base/memory.h"
#include "index/make.h"
#include "jobs/images.h"
#include "search/stream.h"
#include "search/within.h"

enum {
    /* Up to these sizes, a scan takes less time than building and searching an index. Images come
     * with fewer queries than points do, and a scan for the k nearest points has to sort them all.
     */
    MOST_SCANNED_IMAGE_BYTES = 24 << 10,
    MOST_SCANNED_POINT_BYTES = 8 << 10,
    MOST_SCANNED_FOR_K = 32,
    FEW_QUERIES = 24,
    SCAN_TASK_ROWS = 32,
    FIRST_SAMPLE = 128, /* queries that show whether a list may be too large */
    SAMPLE_GROWTH = 8,
};

/* One pass over the points of a group that have no row yet. */
struct pass {
    const struct nz_group *group;
    nearz_points set; /* the points, or their rounded images */
    double radius;    /* in that set */
    size_t k;         /* the most candidates to take from an index, or 0 for all */
    /* The points that have no row yet, by their place in the group. NULL stands for all. */
    const uint32_t *pending;
    size_t pending_count;

    /* For a scan: */
    struct nz_space space;
    const void *columns;
    double limit;

    /* For images: */
    const struct nz_halo *halo;
    double exact_limit;
    bool hides_copies;
    uint8_t *shown;           /* the mask that does so */
    bool may_fall_short;      /* whether the k nearest may lie beyond the images */
    atomic_bool fell_short;   /* for some point they did */
    atomic_bool ties_cut_off; /* some point had more tied candidates than were taken */
};

static struct nz_pair_store *store_of(const struct pass *pass) {
    return &pass->group->job->store;
}

static struct nz_team team_for(const struct nz_group *group, size_t nanoseconds) {
    return (struct nz_team){nz_threads_for(group->threads, nanoseconds),
                            group->job->store.team.monitor};
}

static size_t member_of(const struct pass *pass, size_t query) {
    return pass->pending ? pass->pending[query] : query;
}

/* A point's row in the set. */
static uint32_t own_row(const struct pass *pass, size_t member) {
    return pass->halo ? pass->halo->own[member] : (uint32_t)member;
}

static struct nz_stored_row *row_of(const struct pass *pass, size_t member) {
    return &store_of(pass)->rows[pass->group->members[member]];
}

/* Returns a row whose distances and ids are still to be written, or NULL if memory runs out. */
static const struct nz_stored_row *store_row(const struct pass *pass, unsigned thread,
                                             size_t member, size_t count) {
    const struct nz_halo *halo = pass->halo;
    struct nz_stored_row *row = row_of(pass, member);
    row->labels = halo ? halo->images.labels : pass->group->members;
    row->own = halo ? halo->own[member] : NZ_NO_SHIFTS;
    return nz_store_row(store_of(pass), thread, row, count) ? row : NULL;
}

/* Stores the nearest of a point's candidates, unless nearer ones may lie beyond the images. */
static bool store_candidates(struct pass *pass, const struct nz_list_kernels *kernels,
                             unsigned thread, size_t member, struct nz_candidates *list) {
    const size_t k = pass->group->job->k;
    if (pass->halo)
        kernels->measure_images(&pass->halo->images, pass->exact_limit, list);
    if (pass->may_fall_short && list->count < k) {
        pass->fell_short = true;
        return true;
    }
    const size_t count = k ? nz_min(k, list->count) : list->count;
    const struct nz_stored_row *row = store_row(pass, thread, member, count);
    if (row)
        kernels->write_nearest(list, count, row->distances, nz_stored_ids(row));
    return row != NULL;
}

static const struct nz_list_kernels *list_kernels(nearz_type type) {
    return nz_kernels_of(type, type)->lists;
}

static void scan_task(void *context, size_t task, unsigned thread) {
    struct pass *pass = context;
    thread += pass->group->first_thread;
    const struct nz_list_kernels *rough = list_kernels(pass->set.type);
    const struct nz_list_kernels *exact = pass->halo ? list_kernels(NEARZ_FLOAT64) : rough;
    struct nz_candidates *list = nz_store_list(store_of(pass), thread, pass->set.count);
    const size_t end = nz_min((task + 1) * SCAN_TASK_ROWS, pass->pending_count);
    for (size_t query = task * SCAN_TASK_ROWS; list && query < end; query++) {
        const size_t member = member_of(pass, query);
        list->own = own_row(pass, member);
        list->half = pass->group->job->half;
        rough->scan(&pass->space, pass->columns, pass->set.count, pass->limit, list);
        if (!store_candidates(pass, exact, thread, member, list) ||
            nz_monitor_cancelled(store_of(pass)->team.monitor))
            return;
    }
}

NZ_INLINE void transpose(const nearz_points *rows, const size_t value_bytes, char *columns) {
    const nearz_points from = *rows;
    for (size_t axis = 0; axis < from.dims; axis++)
        for (size_t row = 0; row < from.count; row++)
            memcpy(columns + (axis * from.count + row) * value_bytes,
                   (const char *)from.data + (row * from.dims + axis) * value_bytes, value_bytes);
}

static double limit_for(nearz_type type, const struct nz_space *space, double radius) {
    return nz_kernels_of(type, type)->geometry->limit_for(space, radius);
}

static bool scan(struct pass *pass) {
    const nearz_points *set = &pass->set;
    char *columns = nz_alloc(set->count, set->dims * nz_type_bytes(set->type));
    if (!columns)
        return false;
    if (set->type == NEARZ_FLOAT32)
        transpose(set, sizeof(float), columns);
    else
        transpose(set, sizeof(double), columns);
    pass->columns = columns;
    pass->space = (struct nz_space){.dims = set->dims, .norm = NZ_L2, .report = NZ_REPORT_ROOT};
    nz_allow_for_tiny(&pass->space, !pass->halo && pass->group->job->tiny);
    pass->limit = limit_for(set->type, &pass->space, pass->radius);
    const bool done =
        nz_parallel(team_for(pass->group, pass->pending_count * set->count / 2),
                    nz_ceil_div(pass->pending_count, SCAN_TASK_ROWS), scan_task, pass);
    nz_free(columns);
    return done;
}

/* An index of the points themselves gives rows that need no more work. */
static bool store_found(const struct pass *pass, unsigned thread, const nearz_neighborhood *found) {
    const int64_t least = pass->group->job->half ? (int64_t)found->query : 0;
    size_t count = least ? 0 : found->count;
    for (size_t i = 0; least && i < found->count; i++)
        count += found->ids[i] >= least;
    const struct nz_stored_row *row = store_row(pass, thread, found->query, count);
    if (!row)
        return false;
    uint32_t *ids = nz_stored_ids(row);
    for (size_t i = 0, kept = 0; kept < count; i++) {
        row->distances[kept] = found->distances[i];
        ids[kept] = (uint32_t)found->ids[i];
        kept += found->ids[i] >= least;
    }
    return true;
}

static bool store_found_images(struct pass *pass, const struct nz_list_kernels *kernels,
                               unsigned thread, const nearz_neighborhood *found) {
    const struct nz_list_job *job = pass->group->job;
    /* The point itself may be among the candidates, so its k-th neighbour is at index k at most. */
    if (pass->k && found->count == pass->k && pass->k < pass->set.count &&
        found->distances[pass->k - 1] <= found->distances[job->k] + 2 * pass->halo->margin) {
        pass->ties_cut_off = true;
        return true;
    }
    struct nz_candidates *list = nz_store_list(store_of(pass), thread, found->count);
    if (!list)
        return false;
    const size_t member = member_of(pass, found->query);
    const int64_t own = list->own = own_row(pass, member);
    const int64_t *found_ids = found->ids;
    uint32_t *ids = list->ids;
    size_t count = 0;
    if (job->half) {
        for (size_t i = 0; i < found->count; i++) {
            ids[count] = (uint32_t)found_ids[i];
            count += found_ids[i] > own;
        }
    } else {
        for (; count < found->count; count++)
            ids[count] = (uint32_t)found_ids[count];
    }
    list->count = count;
    list->by_id = false;
    return store_candidates(pass, kernels, thread, member, list);
}

NZ_INLINE void prefetch_images(const struct nz_images *images, const nearz_neighborhood *found) {
    const size_t stride = nz_position_stride(images->dims);
    for (size_t i = 0; i < found->count; i++)
        __builtin_prefetch(images->positions + (size_t)found->ids[i] * stride);
}

static bool store_batch(void *context, const struct nz_batch *batch) {
    struct pass *pass = context;
    const unsigned thread = pass->group->first_thread + batch->thread;
    const struct nz_list_kernels *kernels = list_kernels(NEARZ_FLOAT64);
    /* Points come in the index's order, so what is kept by id is seldom in the cache. */
    for (size_t i = 0; i < batch->count; i++) {
        const size_t member = member_of(pass, batch->neighborhoods[i].query);
        __builtin_prefetch(row_of(pass, member), 1);
        if (pass->halo)
            __builtin_prefetch(pass->halo->own + member);
    }
    bool stored = true;
    for (size_t i = 0; stored && i < batch->count; i++) {
        const nearz_neighborhood *found = &batch->neighborhoods[i];
        if (pass->halo && i + 1 < batch->count)
            prefetch_images(&pass->halo->images, found + 1);
        stored = pass->halo ? store_found_images(pass, kernels, thread, found)
                            : store_found(pass, thread, found);
    }
    return stored;
}

/* A build or a search has a monitor of its own, which this ties to the call's. */
static int poll_call(void *monitor, size_t done, size_t total) {
    (void)done;
    (void)total;
    return !nz_monitor_poll(monitor);
}

static nearz_search_options search_options(const struct pass *pass) {
    nearz_search_options options = NZ_SEARCH_DEFAULTS;
    options.max_distance = pass->radius;
    options.order = pass->halo ? NEARZ_ORDER_ANY : NEARZ_ORDER_DISTANCE;
    options.omit_distances = pass->halo && !pass->k;
    options.mask = pass->shown;
    options.mask_count = pass->shown ? pass->set.count : 0;
    options.progress = poll_call;
    options.progress_context = store_of(pass)->team.monitor;
    return options;
}

/* Copies the set's rows of every `stride`-th pending point. They have no data if memory runs out.
 */
static nearz_points copy_queries(const struct pass *pass, size_t stride) {
    nearz_points queries = pass->set;
    queries.count = nz_ceil_div(pass->pending_count, stride);
    const size_t bytes = queries.dims * nz_type_bytes(queries.type);
    char *rows = nz_alloc(queries.count, bytes);
    for (size_t i = 0; rows && i < queries.count; i++)
        memcpy(rows + i * bytes,
               (const char *)pass->set.data + own_row(pass, member_of(pass, i * stride)) * bytes,
               bytes);
    queries.data = rows;
    return queries;
}

/* Counts the pairs that every `stride`-th point surely has. */
static bool count_sample(const struct pass *pass, const nearz_index *index, size_t stride,
                         double *pairs) {
    const nearz_points queries = copy_queries(pass, stride);
    int64_t *counts = nz_alloc(queries.count, sizeof *counts);
    const nearz_search_options options = search_options(pass);
    const double radius = pass->radius - (pass->halo ? 2 * pass->halo->margin : 0);
    struct nz_search search;
    bool done = queries.data && counts && !nz_search_start(&search, index, &queries, &options);
    if (done) {
        done = nz_fill_counts(&search, (nearz_radii){&(double){fmax(radius, 0)}, 1}, 0,
                              queries.count, SIZE_MAX, counts);
        done &= !nz_search_end(&search, NEARZ_OK);
    }
    *pairs = 0;
    for (size_t i = 0; done && i < queries.count; i++)
        *pairs += (double)(counts[i] - 1) / (pass->group->job->half ? 2 : 1);
    nz_free(counts);
    nz_free((void *)queries.data);
    return done;
}

/* Refuses a list by radius that cannot fit, before any of it is stored. The pairs of ever more
 * points are counted, until they are too many or else show that all will fit with ease. */
static bool check_size(const struct pass *pass, const nearz_index *index) {
    const double pair_bytes = nz_pair_bytes(store_of(pass));
    double pairs = (double)pass->set.count;
    for (size_t stride = pass->pending_count, sample = FIRST_SAMPLE;
         stride > 1 && !nz_fits_in_memory(2 * pairs * (double)stride * pair_bytes);
         sample *= SAMPLE_GROWTH) {
        stride = nz_ceil_div(pass->pending_count, sample);
        if (!count_sample(pass, index, stride, &pairs))
            return false;
        if (!nz_fits_in_memory(pairs * pair_bytes))
            return nz_store_refuse(store_of(pass), pairs);
    }
    return true;
}

static bool stream_rows(struct pass *pass, const nearz_index *index) {
    const nearz_points queries = pass->halo ? copy_queries(pass, 1) : (nearz_points){0};
    const nearz_search_options options = search_options(pass);
    const struct nz_stream stream = {
        .k = pass->k, .reduce = store_batch, .context = pass, .nanoseconds = pass->halo ? 200 : 20};
    struct nz_search search;
    const bool done =
        (queries.data || !pass->halo) &&
        !nz_search_start(&search, index, pass->halo ? &queries : NULL, &options) &&
        !nz_search_end(&search, nz_stream_neighborhoods(&search, &stream, 0, pass->pending_count));
    nz_free((void *)queries.data);
    return done;
}

static bool index_and_stream(struct pass *pass) {
    const nearz_build_options options = {.threads = pass->group->threads, .partial = true};
    const struct nz_make_options how = {.choose_engine = pass->group->job->choose_engine,
                                        .in_range = true};
    struct nz_monitor monitor;
    nz_monitor_start(&monitor, poll_call, store_of(pass)->team.monitor, pass->set.count);
    nearz_index *index = NULL;
    const bool done = !nz_index_make(&pass->set, &options, how, &monitor, &index) &&
                      (pass->k || check_size(pass, index)) && stream_rows(pass, index);
    nz_index_free(index);
    return done;
}

static bool is_small(const struct pass *pass) {
    const nearz_points *set = &pass->set;
    return pass->pending_count <= FEW_QUERIES ||
           set->count * set->dims * nz_type_bytes(set->type) <=
               (pass->halo ? MOST_SCANNED_IMAGE_BYTES : MOST_SCANNED_POINT_BYTES);
}

bool nz_search_open_group(const struct nz_group *group) {
    struct nz_list_job *job = group->job;
    const nearz_points *points = job->points;
    const size_t first = (size_t)group->members[0];
    struct pass pass = {.group = group,
                        .set = nz_points_from(points, first, group->count),
                        .radius = job->radius,
                        .k = job->k,
                        .pending_count = group->count};
    void *copy = NULL;
    if (points->type != job->store.type ||
        (size_t)group->members[group->count - 1] - first >= group->count) {
        pass.set.type = job->store.type;
        pass.set.data = copy = nz_alloc(group->count, points->dims * nz_type_bytes(pass.set.type));
        for (size_t i = 0; copy && i < group->count; i++)
            for (size_t axis = 0; axis < points->dims; axis++)
                nz_set_value(copy, pass.set.type, i * points->dims + axis,
                             nz_value_at(points, group->members[i] * points->dims + axis));
    }
    const bool scans = is_small(&pass) && (!job->k || group->count <= MOST_SCANNED_FOR_K);
    const bool done = pass.set.data && (scans ? scan(&pass) : index_and_stream(&pass));
    nz_free(copy);
    return done || nz_store_fail(&job->store);
}

/* The largest distance in doubles that is reported as at most the radius. */
static double exact_radius(const struct nz_list_job *job) {
    const double radius = job->radius;
    if (job->store.type == NEARZ_FLOAT64 || radius >= FLT_MAX)
        return radius;
    const float inside = (float)radius <= radius ? (float)radius : nextafterf((float)radius, 0);
    const double halfway = ((double)inside + nextafterf(inside, INFINITY)) / 2;
    return (float)halfway == inside ? halfway : nextafter(halfway, 0);
}

/* A reach within which most points have k neighbours, if they fill the cell evenly. A larger one
 * would save second passes, but make more images. A point's own images limit it in any case. */
static double first_reach(const struct nz_group *group, const struct nz_lattice *lattice) {
    const double k = (double)group->job->k;
    double shortest = INFINITY;
    for (size_t i = 0; i < lattice->rank; i++)
        shortest = fmin(shortest, lattice->lengths[i]);
    const double near = (double)group->count * nz_cells_within(lattice, shortest);
    const double lengths = pow((2 * k + 12) / near, 1 / (double)lattice->rank);
    return shortest * fmin(lengths, k / 2 + 1);
}

static void note_too_far(struct nz_list_job *job, size_t point) {
    size_t first = job->too_far;
    while (point < first && !atomic_compare_exchange_weak(&job->too_far, &first, point))
        continue;
}

/* Makes the planned images, and searches among them. */
static bool search_images(struct pass *pass, const struct nz_image_plan *plan) {
    struct nz_pair_store *store = store_of(pass);
    if (plan->too_far != SIZE_MAX) {
        note_too_far(pass->group->job, plan->too_far);
        return true;
    }
    if (plan->images > NEARZ_MAX_POINTS || !nz_fits_in_memory(nz_image_bytes(plan)))
        return nz_store_refuse(store, plan->images);
    int32_t *labels =
        nz_store_take(store, pass->group->first_thread,
                      (size_t)plan->images * (plan->lattice->dims + 1) * sizeof *labels);
    if (!labels)
        return false;
    struct nz_halo halo;
    bool done = nz_make_halo(plan, labels, &halo);
    if (done) {
        const struct nz_space space = {.report = NZ_REPORT_ROOT, .refine = NZ_REFINE_TINY};
        pass->exact_limit = limit_for(NEARZ_FLOAT64, &space, plan->reach);
        pass->halo = &halo;
        pass->set = halo.rounded;
        pass->radius = plan->reach * halo.scale + halo.margin;
        if (pass->hides_copies)
            done = (pass->shown = nz_hide_copies(plan, &halo, pass->group->job->k)) != NULL;
        done = done && (is_small(pass) ? scan(pass) : index_and_stream(pass));
        nz_free(pass->shown);
        pass->halo = NULL;
    }
    nz_halo_free(&halo);
    return done;
}

/* Lists the points that still have no row. Returns NULL if memory runs out. */
static uint32_t *list_pending(const struct nz_group *group, size_t *count) {
    uint32_t *pending = nz_alloc(group->count, sizeof *pending);
    *count = 0;
    for (size_t member = 0; pending && member < group->count; member++)
        if (!group->job->store.rows[group->members[member]].distances)
            pending[(*count)++] = (uint32_t)member;
    return pending;
}

/* By radius, one pass is enough. For the k nearest, nobody knows how far the images must reach, or
 * how many candidates tie. So passes repeat, with more of either, for the points that need it. */
bool nz_search_periodic_group(const struct nz_group *group, const struct nz_lattice *lattice) {
    struct nz_list_job *job = group->job;
    const double radius = exact_radius(job);
    double reach = job->k ? first_reach(group, lattice) : radius;
    const size_t first_candidates = job->k ? job->k + job->k / 2 + 4 : 0;
    size_t candidates = first_candidates;
    uint32_t *pending = NULL;
    size_t pending_count = group->count;
    bool done = true;
    for (bool again = true; done && again;) {
        struct nz_image_plan plan = {.lattice = lattice,
                                     .points = job->points,
                                     .members = group->members,
                                     .count = group->count,
                                     .reach = fmin(reach, radius),
                                     .in_doubles = job->k > 0,
                                     .team = team_for(group, 30 * group->count)};
        struct pass pass = {.group = group,
                            .k = candidates,
                            .pending = pending,
                            .pending_count = pending_count,
                            .hides_copies = candidates > first_candidates,
                            .may_fall_short = reach < radius};
        done = nz_plan_images(&plan) && search_images(&pass, &plan);
        nz_image_plan_free(&plan);
        nz_free(pending);
        again = done && (pass.fell_short || pass.ties_cut_off);
        pending = again ? list_pending(group, &pending_count) : NULL;
        done &= pending || !again;
        reach *= pass.fell_short ? 1.5 : 1;
        candidates *= pass.ties_cut_off ? 3 : 1;
    }
    return done || nz_store_fail(&job->store);
}
