#include "jobs/pair_store.h"

#include "base/error.h"
#include "base/memory.h"
#include "space/types.h"

enum {
    /* Blocks grow from one size to the other, or start at the size that is likely to be needed.
     * Large ones get huge pages, but let more be stored between two checks of the free memory. */
    LEAST_BLOCK_BYTES = 32 << 10,
    LARGEST_BLOCK_BYTES = 64 << 20,
    HUGE_PAGE_BYTES = 2 << 20,
    STORED_PAIR_BYTES = sizeof(double) + sizeof(uint32_t),
    /* A task writes a few huge pages of each array, so that threads seldom wait for the same. */
    TASK_PAIRS = 1 << 19,
    REPORTED_ROWS = 128, /* Reporting fewer at a time would have threads contend. */
    /* Rows lie in the order they were found, so each is fetched this many rows early. So are the
     * labels, if more points than the second value push them out of the cache. */
    ROWS_AHEAD = 4,
    MOST_CACHED_POINTS = 16384,
};

bool nz_store_start(struct nz_pair_store *store) {
    store->rows = nz_alloc_zeroed(store->row_count, sizeof *store->rows);
    store->workers = nz_alloc_zeroed(store->team.threads, sizeof *store->workers);
    return (store->rows && store->workers) || nz_store_fail(store);
}

void nz_store_free(struct nz_pair_store *store) {
    for (size_t thread = 0; store->workers && thread < store->team.threads; thread++) {
        nz_free(store->workers[thread].list_memory);
        for (void *block = store->workers[thread].blocks; block;) {
            void *before = *(void **)block;
            nz_free(block);
            block = before;
        }
    }
    nz_free(store->workers);
    nz_free(store->rows);
}

static double written_pair_bytes(const struct nz_pair_store *store) {
    return (double)(2 * sizeof(int64_t) + store->shift_count * sizeof(int32_t) +
                    nz_type_bytes(store->type));
}

double nz_pair_bytes(const struct nz_pair_store *store) {
    return written_pair_bytes(store) + STORED_PAIR_BYTES;
}

bool nz_fits_in_memory(double bytes) {
    return bytes < 0x1p62 && nz_memory_fits((size_t)bytes);
}

bool nz_store_fail(struct nz_pair_store *store) {
    if (!nz_monitor_cancelled(store->team.monitor))
        store->out_of_memory = true;
    nz_monitor_cancel(store->team.monitor);
    return false;
}

bool nz_store_refuse(struct nz_pair_store *store, double count) {
    store->refused = (size_t)fmin(count, 1e18);
    return nz_store_fail(store);
}

nearz_status nz_store_failure(struct nz_pair_store *store) {
    if (store->refused)
        return NZ_FAIL(NEARZ_ERROR_MEMORY,
                       "the neighbour list needs %.2g pairs or images or more, which do not fit in "
                       "memory; choose a smaller radius or k, and check that the points, the cell "
                       "and the radius have the same unit",
                       (double)store->refused);
    return store->out_of_memory ? nz_out_of_memory() : nz_stopped(store->team.monitor);
}

/* Also stops the call as soon as the pairs so far could not be written out. */
static bool add_block(struct nz_pair_store *store, struct nz_store_worker *worker, size_t bytes) {
    const double pairs = (double)(atomic_fetch_add(&store->pairs, worker->pairs) + worker->pairs);
    worker->pairs = 0;
    if (!nz_fits_in_memory(pairs * written_pair_bytes(store)))
        return nz_store_refuse(store, pairs);
    const double likely = 1.25 * store->likely_pairs * STORED_PAIR_BYTES / store->team.threads;
    worker->block_bytes = (size_t)fmin(
        fmax(4 * (double)worker->block_bytes, likely + LEAST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
    bytes = nz_max(bytes, worker->block_bytes);
    /* A large block is used from its first huge page on, as small pages are slower to fill. */
    const size_t alignment = bytes > 2 * (size_t)HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : NZ_LINE;
    char *block = nz_alloc(alignment + bytes, 1);
    if (!block)
        return nz_store_fail(store);
    *(void **)block = worker->blocks;
    worker->blocks = block;
    worker->next = block + (alignment - (uintptr_t)block % alignment);
    worker->left = bytes;
    return true;
}

void *nz_store_take(struct nz_pair_store *store, unsigned thread, size_t bytes) {
    struct nz_store_worker *worker = &store->workers[thread];
    bytes = nz_round_up(bytes, sizeof(double));
    const size_t needed = bytes + NZ_LIST_SLACK * sizeof(double);
    if (NZ_UNLIKELY(needed > worker->left) && !add_block(store, worker, needed))
        return NULL;
    worker->left -= bytes;
    worker->next += bytes;
    return worker->next - bytes;
}

struct nz_candidates *nz_store_list(struct nz_pair_store *store, unsigned thread, size_t count) {
    struct nz_store_worker *worker = &store->workers[thread];
    if (NZ_UNLIKELY(count + NZ_LIST_SLACK > worker->list_room)) {
        const size_t room = nz_round_up(count + count / 2 + NZ_LIST_SLACK, NZ_LINE);
        nz_free(worker->list_memory);
        double *distances = worker->list_memory = nz_alloc(2 * room, STORED_PAIR_BYTES);
        worker->list_room = distances ? room : 0;
        if (!distances) {
            nz_store_fail(store);
            return NULL;
        }
        uint32_t *ids = (uint32_t *)(distances + 2 * room);
        worker->list = (struct nz_candidates){.ids = ids,
                                              .spare_ids = ids + room,
                                              .distances = distances,
                                              .spare_distances = distances + room};
    }
    return &worker->list;
}

double *nz_store_row(struct nz_pair_store *store, unsigned thread, struct nz_stored_row *row,
                     size_t count) {
    struct nz_store_worker *worker = &store->workers[thread];
    row->distances = nz_store_take(store, thread, count * STORED_PAIR_BYTES);
    row->count = (uint32_t)count;
    worker->pairs += count;
    if (++worker->rows == REPORTED_ROWS) {
        nz_monitor_advance(store->team.monitor, REPORTED_ROWS);
        worker->rows = 0;
    }
    return row->distances;
}

/* Where a task begins. */
struct start {
    size_t row, pair;
};

struct writing {
    const struct nz_pair_store *store;
    const struct start *starts;
    nearz_neighbor_pairs result;
};

static void write_shifted(const struct nz_stored_row *row, size_t dims, size_t from,
                          int64_t *restrict second, int32_t *restrict shifts) {
    const uint32_t *ids = nz_stored_ids(row);
    const int32_t *own = row->labels + row->own * (dims + 1);
    for (size_t i = from; i < row->count; i++) {
        const int32_t *label = row->labels + ids[i] * (dims + 1);
        second[i] = label[dims];
        for (size_t axis = 0; axis < dims; axis++)
            shifts[i * dims + axis] = label[axis] - own[axis];
    }
}

/* In three dimensions a label is one vector. Its last lane spills onto the next pair's shifts, so
 * this leaves out the row's last pair. Returns how many it wrote. */
NZ_INLINE size_t write_whole_labels(const struct nz_stored_row *row, int64_t *restrict second,
                                    int32_t *restrict shifts) {
    typedef int32_t label __attribute__((vector_size(16), aligned(4), may_alias));
    const label *labels = (const label *)row->labels;
    const label own = labels[row->own];
    const uint32_t *ids = nz_stored_ids(row);
    const size_t count = row->count ? row->count - 1 : 0;
    for (size_t i = 0; i < count; i++) {
        second[i] = labels[ids[i]][3];
        *(label *)(shifts + 3 * i) = labels[ids[i]] - own;
    }
    return count;
}

static void write_row(const struct writing *writing, size_t point, size_t at) {
    const struct nz_stored_row row = writing->store->rows[point];
    const nearz_neighbor_pairs result = writing->result;
    const size_t dims = writing->store->shift_count;
    for (size_t i = 0; i < row.count; i++)
        result.first[at + i] = (int64_t)point;
    if (result.type == NEARZ_FLOAT32)
        nz_narrow(row.distances, row.count, (float *)result.distances + at);
    else
        memcpy((double *)result.distances + at, row.distances, row.count * sizeof(double));
    if (row.own == NZ_NO_SHIFTS) {
        const uint32_t *ids = nz_stored_ids(&row);
        for (size_t i = 0; i < row.count; i++)
            result.second[at + i] = row.labels[ids[i]];
        if (dims)
            memset(result.shifts + at * dims, 0, row.count * dims * sizeof *result.shifts);
    } else {
        int32_t *shifts = result.shifts + at * dims;
        const size_t written = dims == 3 ? write_whole_labels(&row, result.second + at, shifts) : 0;
        write_shifted(&row, dims, written, result.second + at, shifts);
    }
}

NZ_INLINE void prefetch_rows(const struct nz_pair_store *store, size_t point) {
    const size_t last = store->row_count - 1;
    const struct nz_stored_row *row = &store->rows[nz_min(point + ROWS_AHEAD, last)];
    for (size_t byte = 0; byte < nz_min(row->count, 256) * STORED_PAIR_BYTES; byte += NZ_LINE)
        __builtin_prefetch((const char *)row->distances + byte);
    row = &store->rows[nz_min(point + 1, last)];
    if (store->row_count <= MOST_CACHED_POINTS || row->own == NZ_NO_SHIFTS)
        return;
    const uint32_t *ids = nz_stored_ids(row);
    for (size_t i = 0; i < row->count; i++)
        __builtin_prefetch(row->labels + ids[i] * (store->shift_count + 1));
}

static void write_task(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct writing *writing = context;
    const struct nz_stored_row *rows = writing->store->rows;
    const size_t end = writing->starts[task + 1].row;
    size_t at = writing->starts[task].pair;
    for (size_t point = writing->starts[task].row; point < end; at += rows[point++].count) {
        prefetch_rows(writing->store, point);
        write_row(writing, point, at);
    }
}

/* Shares the rows among tasks of at least `step` pairs. Returns how many tasks there are. */
static size_t plan_tasks(const struct nz_pair_store *store, size_t step, struct start *starts) {
    size_t tasks = 0;
    starts[0] = (struct start){0, 0};
    for (size_t row = 0, pair = 0; row < store->row_count;) {
        pair += store->rows[row++].count;
        if (pair - starts[tasks].pair >= step || row == store->row_count)
            starts[++tasks] = (struct start){row, pair};
    }
    return tasks;
}

bool nz_store_write(struct nz_pair_store *store, nearz_neighbor_pairs *result) {
    size_t count = store->pairs;
    for (size_t thread = 0; thread < store->team.threads; thread++)
        count += store->workers[thread].pairs;
    if (!nz_fits_in_memory((double)count * written_pair_bytes(store)))
        return nz_store_refuse(store, (double)count);
    *result = (nearz_neighbor_pairs){
        .count = count,
        .first = nz_alloc(count, sizeof *result->first),
        .second = nz_alloc(count, sizeof *result->second),
        .shifts = store->shift_count ? nz_alloc(count, store->shift_count * sizeof(int32_t)) : NULL,
        .distances = nz_alloc(count, nz_type_bytes(store->type)),
        .type = store->type};
    const struct nz_team team = {nz_threads_for(store->team.threads, 2 * count),
                                 store->team.monitor};
    const size_t step = nz_min(count / (4 * (size_t)team.threads) + 1, TASK_PAIRS);
    struct start *starts = nz_alloc(count / step + 2, sizeof *starts);
    struct writing writing = {store, starts, *result};
    const bool written = starts && result->first && result->second && result->distances &&
                         (result->shifts || !store->shift_count) &&
                         nz_parallel(team, plan_tasks(store, step, starts), write_task, &writing);
    nz_free(starts);
    return written || nz_store_fail(store);
}
