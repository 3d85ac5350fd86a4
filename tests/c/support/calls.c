#include "support/calls.h"

#include <stdlib.h>

enum { POINTS = 1500, QUERIES = 400, K = 2, CODED_DIMS = 8 };

struct setting open_setting(size_t number) {
    static const double periods[] = {0.7, 0};
    static const struct {
        struct space space;
        size_t dims;
        double radius;
        bool shows_few;
    } kinds[SETTING_COUNT] = {{{NEARZ_METRIC_COSINE, 0, NULL}, CODED_DIMS, 0.02, false},
                              {{NEARZ_METRIC_EUCLIDEAN, 0, periods}, 2, 0.05, false},
                              {{NEARZ_METRIC_HAVERSINE, 0, NULL}, 2, 5000, false},
                              {{NEARZ_METRIC_EUCLIDEAN, 0, NULL}, CODED_DIMS, 0.5, true},
                              {{NEARZ_METRIC_MANHATTAN, 0, NULL}, 3, 0.2, false}};
    const size_t dims = kinds[number].dims;
    const bool narrowed = kinds[number].space.metric == NEARZ_METRIC_HAVERSINE;
    struct setting setting = {
        make_points(UNIFORM, NEARZ_FLOAT32, POINTS, dims),
        make_queries(UNIFORM, narrowed ? NEARZ_FLOAT32 : NEARZ_FLOAT64, QUERIES, dims),
        kinds[number].space, kinds[number].radius, nearz_search_defaults()};
    uint8_t *mask = allocate(POINTS, 1);
    for (size_t id = 0; id < POINTS; id++)
        mask[id] = kinds[number].shows_few ? id % 5 == 0 : id % 9 != 0;
    setting.options.mask = mask;
    setting.options.mask_count = POINTS;
    return setting;
}

void close_setting(const struct setting *setting) {
    free((void *)setting->options.mask);
    free_points(&setting->queries);
    free_points(&setting->points);
}

void absorb(uint64_t *digest, const void *values, size_t bytes) {
    for (size_t i = 0; values && i < bytes; i++)
        *digest = *digest * 1099511628211U + ((const uint8_t *)values)[i];
}

static nearz_status take_lists(nearz_status status, nearz_lists *lists, uint64_t *digest) {
    CHECK(status ? !lists->offsets && !lists->ids && !lists->distances
                 : lists->offsets[lists->rows] > 0);
    const size_t entries = status ? 0 : (size_t)lists->offsets[lists->rows];
    absorb(digest, lists->offsets, (lists->rows + 1) * sizeof *lists->offsets);
    absorb(digest, lists->ids, entries * sizeof *lists->ids);
    absorb(digest, lists->distances, entries * bytes_of(lists->type));
    nearz_lists_free(lists);
    return status;
}

static nearz_status try_pairs(const nearz_index *index, enum call call,
                              const struct setting *setting, uint64_t *digest) {
    nearz_pair_list pairs;
    const nearz_status status = call == PAIRS
                                    ? nearz_pairs(index, setting->radius, &setting->options, &pairs)
                                    : nearz_spanning_tree(index, 3, &setting->options, &pairs);
    CHECK(status ? !pairs.first && !pairs.second && !pairs.distances : pairs.count > 0);
    absorb(digest, pairs.first, pairs.count * sizeof *pairs.first);
    absorb(digest, pairs.second, pairs.count * sizeof *pairs.second);
    absorb(digest, pairs.distances, pairs.count * bytes_of(pairs.type));
    nearz_pair_list_free(&pairs);
    return status;
}

static nearz_status try_chunk(const nearz_index *index, const struct setting *setting,
                              uint64_t *digest) {
    const nearz_radii radii = {&setting->radius, 1};
    nearz_search_options unwatched = setting->options;
    unwatched.progress = NULL;
    int64_t counts[QUERIES];
    nearz_lists lists;
    const nearz_status status = nearz_count(index, &setting->queries, radii, &unwatched, counts);
    return status ? status
                  : take_lists(nearz_within_chunk(index, &setting->queries, radii, counts,
                                                  CHUNK_START, SIZE_MAX, &setting->options, &lists),
                               &lists, digest);
}

static nearz_status try_clusters(const nearz_index *index, const struct setting *setting,
                                 uint64_t *digest) {
    int64_t labels[POINTS] = {0};
    const nearz_status status =
        nearz_clusters(index, setting->radius, 9, &setting->options, labels, NULL);
    absorb(digest, labels, sizeof labels);
    return status;
}

nearz_status try_call(const nearz_index *index, enum call call, const struct setting *setting,
                      uint64_t *digest) {
    static const double low[CODED_DIMS] = {0};
    static const double high[CODED_DIMS] = {1, 0.9, 1, 1, 1, 1, 1, 1};
    const nearz_points *queries = &setting->queries;
    const nearz_search_options *options = &setting->options;
    const nearz_radii radii = {&setting->radius, 1};
    int64_t integers[QUERIES * K] = {0};
    double reals[QUERIES * 3] = {0};
    nearz_lists lists;
    nearz_status status = NEARZ_OK;
    *digest = 0;
    switch (call) {
    case QUERY:
        status = nearz_query(index, queries, options,
                             &(nearz_table){reals, integers, QUERIES, K, queries->type});
        break;
    case COUNT:
        status = nearz_count(index, queries, radii, options, integers);
        break;
    case COUNT_PAIRS:
        status = nearz_count_pairs(index, NULL, radii, options, integers);
        break;
    case WEIGH_PAIRS:
        status = nearz_weigh_pairs(index, NULL, queries, NULL, radii, options, reals);
        break;
    case FIND_CLUSTERS:
        return try_clusters(index, setting, digest);
    case NORMALS:
        status = setting->space.metric > NEARZ_METRIC_MINKOWSKI || queries->dims > 3
                     ? nearz_mean_distances(index, queries, K, options, reals)
                     : nearz_normals(index, queries, 5, NULL, options,
                                     (nearz_normal_arrays){reals, NULL, integers});
        break;
    case WITHIN:
        return take_lists(nearz_within(index, queries, radii, options, &lists), &lists, digest);
    case IN_BOX:
        return take_lists(nearz_in_box(index, low, high, options, &lists), &lists, digest);
    case WITHIN_CHUNK:
        return try_chunk(index, setting, digest);
    default:
        return try_pairs(index, call, setting, digest);
    }
    absorb(digest, integers, sizeof integers);
    absorb(digest, reals, sizeof reals);
    return status;
}

uint64_t serial_digest(enum call call, const struct setting *setting) {
    nearz_index *index = build_in(setting->space, &setting->points, NEARZ_ENGINE_KDTREE, 1);
    uint64_t digest = 0;
    CHECK_OK(try_call(index, call, setting, &digest));
    nearz_index_free(index);
    return digest;
}
