/* Votes, means and scores, against plain loops over the neighbours that a search gives. */
#include "support/request.h"

#include <stdlib.h>
#include <string.h>

enum { POINTS = 1300, QUERIES = 700, OUTPUTS = 2, CLASSES = 4, MOST_K = 12 };

static int32_t classes_of[POINTS][OUTPUTS];
static double values_of[POINTS][OUTPUTS], weights_of[POINTS];
static uint8_t shown[POINTS];
static const nearz_labels labels = {*classes_of, POINTS, OUTPUTS, CLASSES};
static const nearz_targets targets = {*values_of, POINTS, OUTPUTS};

struct answers {
    int32_t winners[POINTS][OUTPUTS];
    double shares[POINTS][OUTPUTS][CLASSES];
    double means[POINTS][OUTPUTS];
};

static void make_responses(void) {
    for (size_t id = 0; id < POINTS; id++) {
        for (size_t output = 0; output < OUTPUTS; output++) {
            classes_of[id][output] = (int32_t)(scramble(id * OUTPUTS + output) % CLASSES);
            values_of[id][output] = (double)(scramble(~id + output * POINTS) % 1000) / 7;
        }
        weights_of[id] = (double)(scramble(id + 77777) % 8) / 2;
        shown[id] = id % 7 != 0;
    }
}

static void answer(const nearz_index *index, const nearz_points *queries,
                   const nearz_voting *voting, const nearz_search_options *options,
                   struct answers *answers) {
    CHECK_OK(nearz_classify(index, queries, labels, voting, options, *answers->winners,
                            **answers->shares));
    CHECK_OK(nearz_regress(index, queries, targets, voting, options, *answers->means));
}

static bool is_close(double found, double expected) {
    return isnan(expected) ? isnan(found) : fabs(found - expected) <= 1e-12 * fabs(expected);
}

static void check_row(const struct answers *answers, const nearz_voting *voting,
                      const nearz_table *table, size_t row, size_t output) {
    const int64_t *ids = table->ids + row * table->k;
    double votes[CLASSES] = {0};
    double total = 0;
    double sum = 0;
    size_t first_rank[CLASSES] = {0};
    bool matched = false;
    for (size_t rank = 0; rank < table->k && ids[rank] < POINTS; rank++) {
        const double distance = value_at(table->distances, table->type, row * table->k + rank);
        double weight = voting->sample_weights ? weights_of[ids[rank]] : 1;
        matched |= distance == 0 && weight > 0;
        if (voting->weighting == NEARZ_WEIGHT_DISTANCE && distance > 0)
            weight *= matched ? 0 : 1 / distance;
        const int32_t label = classes_of[ids[rank]][output];
        if (votes[label] == 0)
            first_rank[label] = voting->ties == NEARZ_TIES_NEAREST ? rank : 0;
        votes[label] += weight;
        total += weight;
        sum += weight * values_of[ids[rank]][output];
    }
    int32_t best = 0;
    for (int32_t label = 0; label < CLASSES; label++) {
        if (votes[label] > votes[best] ||
            (votes[label] == votes[best] && first_rank[label] < first_rank[best]))
            best = label;
        CHECK(is_close(answers->shares[row][output][label], total > 0 ? votes[label] / total : 0));
    }
    CHECK_THAT(answers->winners[row][output] == (total > 0 ? best : -1), "row %zu", row);
    CHECK(is_close(answers->means[row][output], total > 0 ? sum / total : NAN));
}

/* Turns the bits of `number` into a way of voting. */
static nearz_voting voting_for(uint64_t number) {
    nearz_voting voting = nearz_voting_defaults();
    voting.k = MOST_K;
    voting.weighting = number & 1 ? NEARZ_WEIGHT_DISTANCE : NEARZ_WEIGHT_UNIFORM;
    voting.ties = number & 2 ? NEARZ_TIES_SMALLEST : NEARZ_TIES_NEAREST;
    voting.sample_weights = number & 4 ? weights_of : NULL;
    return voting;
}

static void check_case(const nearz_points *points, const nearz_points *queries, uint64_t bits) {
    static struct answers found;
    static struct answers again;
    nearz_index *index = build(points, NEARZ_ENGINE_ZCURVE + (bits >> 8) % 3, 1);
    nearz_voting voting = voting_for(bits);
    struct request request =
        bits & 8 ? graph_request(points, MOST_K) : query_request(points, queries, MOST_K);
    request.options.mask = bits & 16 ? shown : NULL;
    request.options.mask_count = POINTS;
    nearz_table table = search(index, &request);
    if (bits & 32) { /* A radius, alone or with k. */
        request.options.max_distance = value_at(table.distances, table.type, 2);
        voting.k = bits & 64 ? 0 : MOST_K;
        request.k = bits & 64 ? POINTS : MOST_K;
        free_table(&table);
        table = search(index, &request);
    }
    answer(index, request.queries, &voting, &request.options, &found);
    for (size_t at = 0; at < table.rows * OUTPUTS; at++)
        check_row(&found, &voting, &table, at / OUTPUTS, at % OUTPUTS);

    voting.block_bytes = 20000;
    request.options.threads = 3;
    again = found;
    memset(again.winners, 0x55, table.rows * sizeof *again.winners);
    answer(index, request.queries, &voting, &request.options, &again);
    CHECK(memcmp((const char *)&found, (const char *)&again, sizeof found) == 0);
    free_table(&table);
    nearz_index_free(index);
}

static void predictions_equal_the_loop_in_any_blocks(void) {
    static const enum shape shapes[] = {UNIFORM, LATTICE, REPEATED, TENTHS};
    for (uint64_t number = 0; number < 96; number++) {
        if (skip_case())
            continue;
        const uint64_t bits = scramble(number);
        const enum shape shape = shapes[number % COUNT_OF(shapes)];
        const nearz_type type = bits & 128 ? NEARZ_FLOAT32 : NEARZ_FLOAT64;
        const nearz_points points = make_points(shape, type, POINTS, 3);
        const nearz_points queries = make_queries(shape, type, QUERIES, 3);
        describe_case("case %d", (int)number);
        check_case(&points, &queries, bits);
        free_points(&queries);
        free_points(&points);
    }
}

static void check_scores(const nearz_index *index, nearz_voting voting,
                         nearz_search_options options) {
    static struct answers found;
    double accuracies[MOST_K][OUTPUTS];
    double errors[MOST_K][OUTPUTS];
    double shared[MOST_K][OUTPUTS];
    CHECK_OK(nearz_score_labels(index, labels, &voting, &options, *accuracies));
    CHECK_OK(nearz_score_targets(index, targets, &voting, &options, *errors));
    options.threads = 3;
    CHECK_OK(nearz_score_targets(index, targets, &voting, &options, *shared));
    CHECK(memcmp((const char *)errors, (const char *)shared, sizeof errors) == 0);
    for (voting.k = 1; voting.k <= MOST_K; voting.k++) {
        answer(index, NULL, &voting, &options, &found);
        for (size_t output = 0; output < OUTPUTS; output++) {
            double hits = 0;
            double squares = 0;
            double total = 0;
            for (size_t id = 0; id < POINTS; id++) {
                const double weight = voting.sample_weights ? weights_of[id] : 1;
                if (weight == 0 || (options.mask && !shown[id]))
                    continue;
                hits += weight * (found.winners[id][output] == classes_of[id][output]);
                squares += weight * pow(found.means[id][output] - values_of[id][output], 2);
                total += weight;
            }
            CHECK(is_close(accuracies[voting.k - 1][output], hits / total));
            CHECK(is_close(errors[voting.k - 1][output], squares / total));
        }
    }
}

static void each_score_is_that_of_predicting_with_its_k(void) {
    const nearz_points points = make_points(REPEATED, NEARZ_FLOAT64, POINTS, 2);
    nearz_index *index = build(&points, NEARZ_ENGINE_AUTO, 1);
    for (uint64_t number = 0; number < 16; number++) {
        if (skip_case())
            continue;
        describe_case("case %d", (int)number);
        nearz_voting voting = voting_for(number);
        voting.block_bytes = number % 3 ? 0 : 150000;
        nearz_search_options options = nearz_search_defaults();
        options.mask = number & 8 ? shown : NULL;
        options.mask_count = POINTS;
        check_scores(index, voting, options);
    }
    nearz_index_free(index);
    free_points(&points);
}

#define CHECK_FAILS(call, status, words)                                                           \
    CHECK((call) == (status) && strstr(nearz_error_message(), words))

static void bad_input_is_named(void) {
    const nearz_points points = {(const double[]){0, 1, 2}, 3, 1, NEARZ_FLOAT64};
    nearz_index *index = build(&points, NEARZ_ENGINE_AUTO, 1);
    int32_t winners[3];
    double means[5];
    const nearz_labels stray = {(const int32_t[]){0, -1, 1}, 3, 1, 2};
    const nearz_targets good = {(const double[]){0, 1, 2}, 3, 1};
    const nearz_targets bad = {(const double[]){0, 1, NAN}, 3, 1};
    CHECK_FAILS(nearz_classify(index, NULL, stray, NULL, NULL, winners, NULL), NEARZ_ERROR_VALUE,
                "row 1");
    CHECK_FAILS(nearz_score_targets(index, bad, NULL, NULL, means), NEARZ_ERROR_VALUE, "row 2");
    CHECK_FAILS(nearz_regress(index, NULL, targets, NULL, NULL, means), NEARZ_ERROR_ARGUMENT,
                "3 points");
    CHECK_FAILS(nearz_regress(index, NULL, good, NULL, NULL, NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_FAILS(nearz_regress(NULL, NULL, good, NULL, NULL, means), NEARZ_ERROR_ARGUMENT, "NULL");
    nearz_voting voting = nearz_voting_defaults();
    voting.sample_weights = (const double[]){-1, 1, 1};
    CHECK_FAILS(nearz_regress(index, NULL, good, &voting, NULL, means), NEARZ_ERROR_VALUE, "row 0");
    voting.k = 0;
    CHECK_FAILS(nearz_score_targets(index, good, &voting, NULL, means), NEARZ_ERROR_ARGUMENT, "k");

    /* Past the last neighbour, scores stay as they are. */
    CHECK_OK(nearz_score_targets(index, good, NULL, NULL, means));
    CHECK(means[0] == 1 && means[1] == 1.5 && means[4] == 1.5);
    nearz_index_free(index);
}

static int stop_at(void *context, size_t done, size_t total) {
    CHECK(total == POINTS && done <= total);
    return done >= *(const size_t *)context;
}

static void predictions_can_be_cancelled(void) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, POINTS, 2);
    nearz_index *index = build(&points, NEARZ_ENGINE_AUTO, 2);
    double *means = allocate(POINTS, OUTPUTS * sizeof *means);
    size_t stops[] = {0, POINTS, SIZE_MAX};
    for (size_t i = 0; i < 2 * COUNT_OF(stops); i++) {
        nearz_voting voting = nearz_voting_defaults();
        voting.k = i % 2 ? 0 : 3;
        voting.block_bytes = 20000;
        nearz_search_options options = nearz_search_defaults();
        options.max_distance = 0.1;
        options.progress = stop_at;
        options.progress_context = &stops[i / 2];
        CHECK(nearz_regress(index, NULL, targets, &voting, &options, means) ==
              (stops[i / 2] <= POINTS ? NEARZ_CANCELLED : NEARZ_OK));
    }
    free(means);
    nearz_index_free(index);
    free_points(&points);
}

static void a_power_weighs_the_distances(void) {
    static const double places[] = {1, 2};
    static const double values[] = {0, 9};
    const nearz_points points = {places, 2, 1, NEARZ_FLOAT64};
    const nearz_points origin = {values, 1, 1, NEARZ_FLOAT64};
    const nearz_targets known = {values, 2, 1};
    nearz_index *index = NULL;
    CHECK_OK(nearz_index_build(&points, NULL, &index));
    nearz_voting voting = nearz_voting_defaults();
    voting.weighting = NEARZ_WEIGHT_DISTANCE;
    voting.power = 3;
    double mean = 0;
    CHECK_OK(nearz_regress(index, &origin, known, &voting, NULL, &mean));
    CHECK(mean == 1);
    voting.power = 0;
    CHECK_REFUSED(nearz_regress(index, &origin, known, &voting, NULL, &mean), NEARZ_ERROR_ARGUMENT,
                  "power");
    /* A program that was built before there was a power gets 1. */
    voting.size = offsetof(nearz_voting, power);
    CHECK_OK(nearz_regress(index, &origin, known, &voting, NULL, &mean));
    CHECK(mean == 3);
    nearz_index_free(index);
}

void run_tests(void) {
    make_responses();
    RUN(predictions_equal_the_loop_in_any_blocks);
    RUN(each_score_is_that_of_predicting_with_its_k);
    RUN(a_power_weighs_the_distances);
    RUN(bad_input_is_named);
    RUN(predictions_can_be_cancelled);
}
