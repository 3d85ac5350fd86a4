#include "jobs/mirrors.h"

#include "base/memory.h"

#include <string.h>

enum { TASK_ROWS = 1024 };

/* The point and the shifts of one of a row's pairs. Shifts that it does not have are 0. */
struct end {
    int32_t point;
    int32_t shifts[NZ_MAX_CELL_DIMS];
};

static struct end end_of(const struct nz_pair_store *store, const struct nz_stored_row *row,
                         size_t i) {
    const size_t dims = row->own == NZ_NO_SHIFTS ? 0 : store->shift_count;
    const int32_t *label = row->labels + nz_stored_ids(row)[i] * (dims + 1);
    struct end end = {.point = label[dims]};
    for (size_t axis = 0; axis < dims; axis++)
        end.shifts[axis] = label[axis] - row->labels[row->own * (dims + 1) + axis];
    return end;
}

static int compare_ends(const struct end *a, const struct end *b) {
    if (a->point != b->point)
        return a->point < b->point ? -1 : 1;
    for (size_t axis = 0; axis < NZ_MAX_CELL_DIMS; axis++)
        if (a->shifts[axis] != b->shifts[axis])
            return a->shifts[axis] < b->shifts[axis] ? -1 : 1;
    return 0;
}

/* Whether a row has that end at that distance. */
static bool row_has(const struct nz_pair_store *store, const struct nz_stored_row *row,
                    const struct end *end, double distance) {
    /* A row holds all that is nearer than its last pair, so only a tie with that needs a look. */
    if (!row->count || distance != row->distances[row->count - 1])
        return row->count && distance < row->distances[row->count - 1];
    for (size_t i = row->count; i-- > 0 && row->distances[i] == distance;) {
        const struct end other = end_of(store, row, i);
        if (compare_ends(&other, end) == 0)
            return true;
    }
    return false;
}

struct mirrors {
    struct nz_pair_store *store;
    uint8_t *dropped; /* for each pair */
    size_t *firsts;   /* each task's first pair */
};

static void mark_mirrors(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct mirrors *mirrors = context;
    const struct nz_pair_store *store = mirrors->store;
    uint8_t *dropped = mirrors->dropped + mirrors->firsts[task];
    const size_t stop = nz_min((task + 1) * TASK_ROWS, store->row_count);
    for (size_t point = task * TASK_ROWS; point < stop; point++) {
        const struct nz_stored_row *row = &store->rows[point];
        const struct end self = {.point = (int32_t)point};
        for (size_t i = 0; i < row->count; i++) {
            const struct end end = end_of(store, row, i);
            struct end mirror = self;
            for (size_t axis = 0; axis < store->shift_count; axis++)
                mirror.shifts[axis] = -end.shifts[axis];
            *dropped++ = compare_ends(&end, &self) < 0 &&
                         row_has(store, &store->rows[end.point], &mirror, row->distances[i]);
        }
    }
}

static void drop_marked(void *context, size_t task, unsigned thread) {
    const struct mirrors *mirrors = context;
    struct nz_pair_store *store = mirrors->store;
    const uint8_t *dropped = mirrors->dropped + mirrors->firsts[task];
    const size_t stop = nz_min((task + 1) * TASK_ROWS, store->row_count);
    for (size_t point = task * TASK_ROWS; point < stop; point++) {
        struct nz_stored_row *row = &store->rows[point];
        uint32_t *ids = nz_stored_ids(row);
        uint32_t kept = 0;
        for (size_t i = 0; i < row->count; i++) {
            row->distances[kept] = row->distances[i];
            ids[kept] = ids[i];
            kept += !*dropped++;
        }
        store->workers[thread].pairs -= row->count - kept; /* Only the sum of these matters. */
        row->count = kept;
        memmove(nz_stored_ids(row), ids, kept * sizeof *ids);
    }
}

bool nz_drop_mirrors(struct nz_pair_store *store) {
    const size_t tasks = nz_ceil_div(store->row_count, TASK_ROWS);
    struct mirrors mirrors = {store, NULL, nz_alloc(tasks, sizeof(size_t))};
    size_t pairs = 0;
    for (size_t row = 0; mirrors.firsts && row < store->row_count;
         pairs += store->rows[row++].count)
        if (row % TASK_ROWS == 0)
            mirrors.firsts[row / TASK_ROWS] = pairs;
    mirrors.dropped = nz_alloc(pairs, 1);
    const bool done = mirrors.firsts && mirrors.dropped &&
                      nz_parallel(store->team, tasks, mark_mirrors, &mirrors) &&
                      nz_parallel(store->team, tasks, drop_marked, &mirrors);
    nz_free(mirrors.firsts);
    nz_free(mirrors.dropped);
    return done || nz_store_fail(store);
}
