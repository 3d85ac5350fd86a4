/* Scores every k from one search, by predicting each point from the others.
 *
 * A point has a term for each score, and last its weight. Where the terms are counts, each thread
 * adds them up as they come. Other sums round, and must not depend on the engine or the threads. So
 * those terms are kept for a block of ids at a time, and added in order of id. */
#include "base/memory.h"
#include "jobs/predict.h"
#include "jobs/vote_stream.h"
#include "kernels/nearest.h"

enum {
    RUN_ROWS = 512, /* Terms are added in runs of this many, and then the runs' sums are. */
    DEFAULT_BLOCK_BYTES = 128 << 20,
    /* With more points than this to each query of a block, packets would share too few leaves. */
    POINTS_PER_QUERY = 8,
};

struct scoring {
    struct nz_voters voters;
    const uint8_t *mask;
    size_t terms; /* of one point */
    struct nz_extended *totals;
    struct nz_extended *block; /* the terms of `rows` ids from `first` on; NULL for counts */
    size_t first, rows;
};

static void add_terms(struct nz_extended *sums, const struct nz_extended *terms, size_t count) {
    for (size_t at = 0; at < count; at++)
        sums[at] = nz_extended_plus(sums[at], terms[at]);
}

static void score_labels(struct nz_vote start, struct nz_extended weight,
                         struct nz_extended *sums) {
    const struct nz_training *training = start.training;
    const size_t outputs = training->outputs;
    for (size_t output = 0; output < outputs; output++) {
        struct nz_vote vote = start;
        const int32_t truth = training->labels[vote.neighbours.query * outputs + output];
        for (size_t rank = 0; rank < training->voting.k; rank++) {
            if (rank < vote.neighbours.count)
                nz_vote_add_label(&vote, rank, output);
            const struct nz_extended hit = {weight.value * (vote.leader == truth), weight.exponent};
            add_terms(&sums[rank * outputs + output], &hit, 1);
        }
        nz_vote_clear_labels(&vote, output);
    }
}

static void score_targets(struct nz_vote vote, struct nz_extended weight,
                          struct nz_extended *sums) {
    const struct nz_training *training = vote.training;
    const size_t outputs = training->outputs;
    const double *truth = training->targets + vote.neighbours.query * outputs;
    for (size_t rank = 0; rank < training->voting.k; rank++) {
        if (rank < vote.neighbours.count)
            nz_vote_add_targets(&vote, rank);
        for (size_t output = 0; output < outputs; output++) {
            const struct nz_extended error =
                nz_extended_minus(nz_vote_mean(&vote, output), nz_extended_of(truth[output]));
            const struct nz_extended loss =
                nz_extended_times(nz_extended_times(weight, error), error);
            add_terms(&sums[rank * outputs + output], &loss, 1);
        }
    }
    nz_vote_clear_targets(&vote);
}

static struct nz_extended *thread_sums(const struct scoring *scoring, void *scratch) {
    return (struct nz_extended *)((char *)scratch + nz_vote_bytes(scoring->voters.training));
}

/* Where a point's terms are added: its own row of the block, which starts at zero, or the thread's
 * running sums. */
static struct nz_extended *sums_for(const struct scoring *scoring, const struct nz_batch *batch,
                                    size_t i) {
    if (!scoring->block)
        return thread_sums(scoring, batch->scratch);
    return scoring->block + (batch->neighborhoods[i].query - scoring->first) * scoring->terms;
}

static bool score_batch(void *context, const struct nz_batch *batch) {
    struct scoring *scoring = context;
    const struct nz_training *training = scoring->voters.training;
    if (!nz_check_voters(&scoring->voters, batch))
        return false;
    for (size_t i = 0; scoring->block && i < batch->count; i++) /* These cache misses overlap. */
        memset(sums_for(scoring, batch, i), 0, scoring->terms * sizeof *scoring->block);
    for (size_t i = 0; i < batch->count; i++) {
        const struct nz_vote vote =
            nz_vote_start(training, batch->neighborhoods[i], batch->scratch);
        const size_t id = vote.neighbours.query;
        if (!vote.neighbours.count || (scoring->mask && !scoring->mask[id]) ||
            nz_sample_weight(training, id) == 0)
            continue;
        if (!nz_may_vote(training, id)) {
            scoring->voters.invalid = true;
            return false;
        }
        struct nz_extended *sums = sums_for(scoring, batch, i);
        const struct nz_extended weight = nz_extended_of(nz_sample_weight(training, id));
        if (training->labels)
            score_labels(vote, weight, sums);
        else
            score_targets(vote, weight, sums);
        add_terms(&sums[scoring->terms - 1], &weight, 1);
    }
    return true;
}

static void gather_counts(void *context, void *scratch) {
    struct scoring *scoring = context;
    add_terms(scoring->totals, thread_sums(scoring, scratch), scoring->terms);
}

static nearz_status add_counts(struct nz_search *search, struct scoring *scoring) {
    const struct nz_stream stream = {.reduce = score_batch,
                                     .gather = gather_counts,
                                     .context = scoring,
                                     .scratch_bytes = scoring->terms * sizeof *scoring->totals};
    return nz_stream_votes(search, stream, 0, search->queries.count);
}

/* Adds a run's other rows to its first. */
static void add_run(void *context, size_t run, unsigned thread) {
    (void)thread;
    const struct scoring *scoring = context;
    struct nz_extended *sums = scoring->block + run * RUN_ROWS * scoring->terms;
    for (size_t row = 1; row < nz_min(RUN_ROWS, scoring->rows - run * RUN_ROWS); row++)
        add_terms(sums, sums + row * scoring->terms, scoring->terms);
}

static size_t block_rows(const struct nz_search *search, const struct scoring *scoring) {
    const size_t bytes = scoring->voters.training->voting.block_bytes;
    const size_t scores = scoring->terms - 1;
    const size_t fitting = (bytes ? bytes : DEFAULT_BLOCK_BYTES) / sizeof *scoring->block / scores;
    const bool in_packets = !bytes && scores < NZ_PACKET_MOST_WANTED;
    const size_t least = 1 + (in_packets ? nz_index_count(search->index) / POINTS_PER_QUERY : 0);
    return nz_batch_size(search->queries.count, nz_max(fitting, least));
}

static nearz_status add_in_order(struct nz_search *search, struct scoring *scoring) {
    const size_t most = block_rows(search, scoring);
    const size_t terms = scoring->terms;
    scoring->block = nz_alloc(most, terms * sizeof *scoring->block);
    nearz_status status = nz_search_step(search, scoring->block != NULL);
    const struct nz_stream stream = {
        .with_removed = true, .reduce = score_batch, .context = scoring};
    for (; scoring->block && !status && scoring->first < search->queries.count;
         scoring->first += most) {
        scoring->rows = nz_min(most, search->queries.count - scoring->first);
        const size_t runs = nz_ceil_div(scoring->rows, RUN_ROWS);
        if (!(status = nz_stream_votes(search, stream, scoring->first, scoring->rows)))
            status =
                nz_search_step(search, nz_parallel(nz_search_team(search, scoring->rows * terms),
                                                   runs, add_run, scoring));
        for (size_t run = 0; !status && run < runs; run++)
            add_terms(scoring->totals, scoring->block + run * RUN_ROWS * terms, terms);
    }
    nz_free(scoring->block);
    return status;
}

nearz_status nz_score(struct nz_search *search, const struct nz_training *training,
                      double *scores) {
    struct scoring scoring = {.voters.training = training,
                              .mask = search->options.mask,
                              .terms = training->voting.k * training->outputs + 1};
    if (!(scoring.totals = nz_alloc_zeroed(scoring.terms, sizeof *scoring.totals)))
        return nz_search_step(search, false);
    const bool counts = training->labels && !training->voting.sample_weights;
    const nearz_status status =
        counts ? add_counts(search, &scoring) : add_in_order(search, &scoring);
    const struct nz_extended weight = scoring.totals[scoring.terms - 1];
    for (size_t at = 0; !status && at + 1 < scoring.terms; at++)
        scores[at] = nz_extended_to_double(nz_extended_over(scoring.totals[at], weight));
    nz_free(scoring.totals);
    return status;
}
