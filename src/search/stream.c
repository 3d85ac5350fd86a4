#include "search/stream.h"

#include "base/error.h"
#include "base/memory.h"
#include "search/nearest.h"
#include "search/within.h"

/* A batch ends at whichever of these comes first. Larger ones would call the reducer less often,
 * but no longer be in the fastest cache when it reads them. A longer list makes a batch of its own.
 */
enum { BATCH_ROWS = 32, BATCH_ENTRIES = 1024 };

struct streaming {
    struct nz_search *search;
    const struct nz_stream *stream;
    size_t first;
    bool adds_self; /* kernels leave self out of a list by radius */
    struct batch_sink **sinks;
    size_t sink_count;
    atomic_bool out_of_memory;
};

/* One thread's batch. */
struct batch_sink {
    struct nz_sink sink; /* first, so that its functions can find the rest */
    struct streaming *streaming;
    struct nz_batch batch;
    nearz_neighborhood rows[BATCH_ROWS];
    size_t used, capacity; /* entries */
    int64_t *ids;          /* the other two arrays share its allocation */
    double *distances;
    float *floats; /* where kernels write, if they compute in floats */
    void *more_scratch;
    _Alignas(NZ_LINE) char scratch[];
};

static void *run_out_of_memory(struct streaming *streaming) {
    streaming->out_of_memory = true;
    nz_monitor_cancel(&streaming->search->monitor);
    return NULL;
}

static bool in_floats(const struct streaming *streaming) {
    return streaming->search->queries.type == NEARZ_FLOAT32;
}

static void flush(struct nz_sink *as_sink) {
    struct batch_sink *sink = (struct batch_sink *)as_sink;
    struct nz_search *search = sink->streaming->search;
    const struct nz_stream *stream = sink->streaming->stream;
    /* After a cancellation, kernels may have left their lists unfinished. */
    if (sink->batch.count && !nz_monitor_cancelled(&search->monitor)) {
        if (in_floats(sink->streaming) && !search->options.omit_distances)
            nz_widen(sink->floats, sink->used, sink->distances);
        const int64_t missing = (int64_t)search->index->cloud.id_count;
        for (nearz_neighborhood *row = sink->rows; row < sink->rows + sink->batch.count; row++)
            while (row->count && row->ids[row->count - 1] == missing)
                row->count--;
        if (!stream->reduce(stream->context, &sink->batch))
            nz_monitor_cancel(&search->monitor);
    }
    sink->batch.count = sink->used = 0;
}

static bool make_room(struct batch_sink *sink, size_t entries) {
    nz_free(sink->ids);
    const size_t capacity = nz_round_up(nz_max(entries + entries / 2, BATCH_ENTRIES), NZ_LINE);
    sink->ids = nz_alloc(capacity, sizeof *sink->ids + sizeof(double) + sizeof(float));
    sink->capacity = sink->ids ? capacity : 0;
    if (sink->ids) {
        sink->distances = (double *)(sink->ids + capacity);
        sink->floats = (float *)(sink->distances + capacity);
    }
    return sink->ids != NULL;
}

/* Adds a neighbourhood of `count` entries to the batch, and returns where they begin. */
static size_t add_row(struct batch_sink *sink, size_t query, size_t count) {
    const size_t begin = sink->used;
    const bool omitted = sink->streaming->search->options.omit_distances;
    sink->rows[sink->batch.count++] = (nearz_neighborhood){
        query, count, sink->ids + begin, omitted ? NULL : sink->distances + begin};
    sink->used += count;
    return begin;
}

static bool fit_row(struct batch_sink *sink, size_t count) {
    if (sink->batch.count == BATCH_ROWS || sink->used + count > BATCH_ENTRIES)
        flush(&sink->sink);
    return (sink->ids && count <= sink->capacity) || make_room(sink, count) ||
           run_out_of_memory(sink->streaming);
}

static struct nz_row reserve(struct nz_sink *as_sink, size_t row, size_t count) {
    struct batch_sink *sink = (struct batch_sink *)as_sink;
    const struct streaming *streaming = sink->streaming;
    count += streaming->adds_self;
    if (!fit_row(sink, count))
        return (struct nz_row){NULL, NULL};
    size_t at = add_row(sink, streaming->first + row, count);
    if (streaming->adds_self) {
        sink->ids[at] = (int64_t)(streaming->first + row);
        const struct nz_search *search = streaming->search;
        sink->distances[at] = search->space.norm == NZ_PRODUCT
                                  ? nz_own_product(&search->index->cloud, streaming->first + row,
                                                   in_floats(streaming))
                                  : 0;
        sink->floats[at] = in_floats(streaming) ? (float)sink->distances[at] : 0;
        at++;
    }
    void *distances = in_floats(streaming) ? (void *)(sink->floats + at) : sink->distances + at;
    /* The kernels for the k nearest always write distances. */
    const bool omitted = streaming->search->options.omit_distances && !streaming->stream->k;
    return (struct nz_row){sink->ids + at, omitted ? NULL : distances};
}

static void *more_scratch(struct nz_sink *as_sink, size_t bytes) {
    struct batch_sink *sink = (struct batch_sink *)as_sink;
    nz_free(sink->more_scratch);
    sink->more_scratch = nz_alloc(bytes, 1);
    return sink->more_scratch ? sink->more_scratch : run_out_of_memory(sink->streaming);
}

/* Threads ask in order of their number, and keep their sinks from one batch of queries to the next.
 */
static struct nz_sink *sink_for(void *context, unsigned thread) {
    struct streaming *streaming = context;
    if (thread < streaming->sink_count)
        return &streaming->sinks[thread]->sink;
    struct batch_sink **sinks = nz_grow(streaming->sinks, thread, thread + 1, sizeof(void *));
    if (!sinks)
        return NULL;
    streaming->sinks = sinks;
    struct batch_sink *sink = nz_alloc_zeroed(1, sizeof *sink + streaming->stream->scratch_bytes);
    if (!sink)
        return NULL;
    sink->sink = (struct nz_sink){reserve, more_scratch, flush};
    sink->streaming = streaming;
    sink->batch = (struct nz_batch){sink->rows, 0, thread, sink->scratch};
    sinks[streaming->sink_count++] = sink;
    return &sink->sink;
}

static bool stream_nearest(const struct nz_stream *stream, struct nz_run *run) {
    const struct nz_search *search = run->search;
    const enum nz_self self = !search->own                       ? NZ_SELF_UNKNOWN
                              : stream->self == NEARZ_SELF_FIRST ? NZ_SELF_FIRST
                                                                 : NZ_SELF_LEFT_OUT;
    struct nz_nearest nearest = {0};
    nz_ask_nearest(run, &nearest, self, nz_min(stream->k, nz_index_count(search->index)));
    return nz_run(run);
}

/* A tree can search again for a list that turns out to be long. A scan cannot afford to, so it
 * counts first. */
static bool stream_within(size_t first, struct nz_run *run) {
    struct nz_search *search = run->search;
    const nearz_radii radii = {&search->options.max_distance, 1};
    const size_t rows = run->question.count;
    atomic_bool miscounted = false;
    struct nz_radius radius = {.order = (enum nz_list_order)search->options.order,
                               .miscounted = &miscounted};
    nz_ask_radius(run, &radius, radii);
    if (search->index->cloud.nodes)
        return nz_run(run);
    search->monitor.passes = 2;
    int64_t *offsets = nz_alloc(rows + 1, sizeof *offsets);
    bool done = offsets && nz_fill_counts(search, radii, first, rows, SIZE_MAX, offsets + 1);
    if (done) {
        radius.longest = nz_counts_to_offsets(offsets + 1, rows, offsets);
        radius.offsets = offsets;
        done = nz_run(run);
    }
    nz_free(offsets);
    return done;
}

/* For the queries that kernels do not see: removed points, and all of them if the index is empty.
 */
static bool stream_empty_rows(struct streaming *streaming, size_t count) {
    struct nz_search *search = streaming->search;
    struct batch_sink *sink = (struct batch_sink *)sink_for(streaming, 0);
    uint8_t live[1024] = {0};
    for (size_t row = 0; sink && row < count; row++) {
        if (row % sizeof live == 0 && !nz_monitor_poll(&search->monitor))
            break;
        if (row % sizeof live == 0 && search->own)
            nz_index_mark_live(search->index, streaming->first + row,
                               nz_min(sizeof live, count - row), live);
        if (!live[row % sizeof live] && fit_row(sink, 0))
            add_row(sink, streaming->first + row, 0);
    }
    if (sink)
        flush(&sink->sink);
    return sink && !nz_monitor_cancelled(&search->monitor);
}

nearz_status nz_stream_neighborhoods(struct nz_search *search, const struct nz_stream *stream,
                                     size_t first, size_t count) {
    struct streaming streaming = {search, stream, first,
                                  .adds_self = search->own && !stream->k &&
                                               stream->self == NEARZ_SELF_FIRST};
    struct nz_run run = {search, nz_search_question(search, first, count),
                         .extra_nanoseconds = stream->nanoseconds, .sink_for = sink_for,
                         .context = &streaming};
    const size_t points = nz_index_count(search->index);
    bool done = true;
    if (count && points)
        done = stream->k ? stream_nearest(stream, &run) : stream_within(first, &run);
    const bool some_unseen =
        search->own ? stream->with_removed && points < search->queries.count : !points;
    if (done && some_unseen)
        done = stream_empty_rows(&streaming, count);

    for (size_t thread = 0; thread < streaming.sink_count; thread++) {
        struct batch_sink *sink = streaming.sinks[thread];
        if (done && stream->gather)
            stream->gather(stream->context, sink->scratch);
        nz_free(sink->ids);
        nz_free(sink->more_scratch);
        nz_free(sink);
    }
    nz_free(streaming.sinks);
    return streaming.out_of_memory ? nz_out_of_memory() : nz_search_step(search, done);
}
