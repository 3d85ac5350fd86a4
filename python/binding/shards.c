#include "shards.h"

#include <string.h>

FUNCTION(shard_nearest) {
    nearz_shard shard;
    shard.index = take_index(call);
    shard.ids = take_array(call, 0).data;
    shard.missing = (int64_t)take_size(call);
    nearz_search_options options = take_options(call);
    nearz_points storage;
    const nearz_points *queries = take_queries(call, &storage);
    options.max_distance = take_double(call);
    const nearz_table table = take_table(call);
    return none_if(RUN(call, nearz_shard_nearest(shard, queries, &options, &table)));
}

FUNCTION(shard_merge) {
    const nearz_table best = take_table(call);
    const nearz_points distances = take_array(call, 0);
    const nearz_table more = {(void *)distances.data, (int64_t *)take_array(call, 0).data,
                              distances.count, distances.dims, distances.type};
    const int64_t *rows = take_array(call, 0).data;
    return none_if(RUN(call, nearz_shard_merge(&best, &more, rows)));
}

FUNCTION(shard_report) {
    const nearz_index *space = take_index(call);
    const nearz_points unrooted = take_array(call, 0);
    void *distances = take_output(call);
    return none_if(RUN(
        call, nearz_shard_report(space, unrooted.data, unrooted.count * unrooted.dims, distances)));
}

FUNCTION(shard_map) {
    const nearz_index *space = take_index(call);
    const nearz_points points = take_array(call, 0);
    void *mapped = take_output(call);
    return none_if(RUN(call, nearz_shard_map(space, &points, mapped)));
}

FUNCTION(shard_box) {
    const nearz_index *space = take_index(call);
    const nearz_points points = take_array(call, 0);
    double *box = take_output(call);
    return none_if(RUN(call, nearz_shard_box(space, &points, box)));
}

FUNCTION(shard_assign) {
    const nearz_points mapped = take_array(call, 0);
    const int64_t first_id = (int64_t)take_size(call);
    const nearz_points axes = take_array(call, 0);
    nearz_cuts cuts = {.count = axes.dims, .axes = axes.data};
    cuts.pivots = take_array(call, 0).data;
    cuts.ids = take_array(call, 0).data;
    int32_t *shards = take_output(call);
    return none_if(RUN(call, nearz_shard_assign(&mapped, first_id, cuts, shards)));
}

FUNCTION(shard_reach) {
    const nearz_index *space = take_index(call);
    const nearz_points mapped = take_array(call, 0);
    const nearz_points boxes = take_array(call, 0);
    nearz_reach reach = {.boxes = boxes.data, .box_count = boxes.count};
    reach.limits = take_array(call, 0).data;
    reach.radius = take_double(call);
    reach.reaching = take_output(call);
    reach.reached = take_output(call);
    return none_if(RUN(call, nearz_shard_reach(space, &mapped, &reach)));
}

/* Some rows of an array whose items have 4 or 8 bytes. NULL `rows` selects all, in order. */
struct selection {
    char *data;
    size_t item_bytes, row_bytes, array_rows;
    const int64_t *rows;
    size_t count;
};

static struct selection take_selection(struct call *call, int flags) {
    const nearz_points array = take_array(call, flags);
    const nearz_points rows = take_array(call, 0);
    const size_t bytes = array.type == NEARZ_FLOAT32 ? 4 : 8;
    return (struct selection){(char *)array.data, bytes,     bytes * array.dims,
                              array.count,        rows.data, rows.type ? rows.dims : array.count};
}

/* Returns NULL for a row that the array lacks. */
static inline char *fetch_row(const struct selection *selection, size_t i) {
    enum { AHEAD = 16 };
    const size_t row = selection->rows ? (size_t)selection->rows[i] : i;
    if (selection->rows && i + AHEAD < selection->count) {
        const size_t later = (size_t)selection->rows[i + AHEAD];
        if (later < selection->array_rows)
            __builtin_prefetch(selection->data + later * selection->row_bytes);
    }
    return row < selection->array_rows ? selection->data + row * selection->row_bytes : NULL;
}

static bool copy_rows(const struct selection from, const struct selection to) {
    const size_t items = from.row_bytes / from.item_bytes;
    if (from.count != to.count || items != to.row_bytes / to.item_bytes)
        return false;
    for (size_t i = 0; i < from.count; i++) {
        const void *restrict source = fetch_row(&from, i);
        void *restrict target = fetch_row(&to, i);
        if (!source || !target)
            return false;
        if (from.item_bytes < to.item_bytes)
            for (size_t item = 0; item < items; item++)
                ((int64_t *)target)[item] = ((const int32_t *)source)[item];
        else if (from.item_bytes > to.item_bytes)
            for (size_t item = 0; item < items; item++)
                ((int32_t *)target)[item] = (int32_t)((const int64_t *)source)[item];
        else if (from.row_bytes == sizeof(int64_t))
            memcpy(target, source, sizeof(int64_t));
        else
            memcpy(target, source, from.row_bytes);
    }
    return true;
}

/* Copies selected rows, twice as fast as NumPy's indexing. If the two arrays' items differ in size,
 * they must be integers. */
FUNCTION(shard_copy) {
    const struct selection from = take_selection(call, 0);
    const struct selection to = take_selection(call, PyBUF_WRITABLE);
    const bool copied = release_gil(call) && copy_rows(from, to);
    if (!finish_call(call, NEARZ_OK))
        return NULL;
    if (!copied)
        PyErr_SetString(PyExc_IndexError, "the rows do not fit the arrays");
    return none_if(copied);
}

PyMethodDef shard_functions[] = {
    ENTRY(shard_nearest), ENTRY(shard_merge), ENTRY(shard_report),
    ENTRY(shard_map),     ENTRY(shard_box),   ENTRY(shard_assign),
    ENTRY(shard_reach),   ENTRY(shard_copy),  {NULL, NULL, 0, NULL},
};
