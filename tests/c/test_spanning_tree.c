/* Spanning trees against Prim's method on the table of all distances, and HDBSCAN's interface. */
#include "support/scene.h"

#include <stdlib.h>

enum { COUNT = 150 };

struct edge {
    double weight;
    int64_t first, second;
};

static int compare_edges(const void *one, const void *other) {
    const struct edge *a = one;
    const struct edge *b = other;
    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    return (int)(a->first != b->first ? a->first - b->first : a->second - b->second);
}

/* Fills the weight of every edge between shown points. */
static void weigh_edges(const struct ranking *ranking, const uint8_t *shown, size_t min_points,
                        double weights[COUNT][COUNT]) {
    double cores[COUNT] = {0};
    for (size_t id = 0; id < COUNT; id++) {
        struct neighbour near[COUNT];
        const size_t count = ranked_within(ranking, id, INFINITY, shown, near);
        cores[id] = min_points > 1 ? near[min_points - 2].distance : 0;
        for (size_t rank = 0; rank < count; rank++)
            weights[id][near[rank].id] = near[rank].distance;
    }
    for (size_t id = 0; id < COUNT; id++)
        for (size_t other = 0; other < COUNT; other++)
            weights[id][other] = fmax(weights[id][other], fmax(cores[id], cores[other]));
}

/* Point 0 is shown. Returns the number of edges. */
static size_t prim(double weights[COUNT][COUNT], const uint8_t *shown, struct edge *edges) {
    uint8_t outside[COUNT];
    struct edge links[COUNT];
    memcpy(outside, shown, COUNT);
    size_t count = 0;
    for (int64_t newest = 0; newest >= 0;) {
        outside[newest] = false;
        int64_t next = -1;
        for (int64_t id = 0; id < COUNT; id++) {
            if (!outside[id])
                continue;
            const struct edge link = {weights[newest][id], id < newest ? id : newest,
                                      id < newest ? newest : id};
            if (!count || compare_edges(&link, &links[id]) < 0)
                links[id] = link;
            if (next < 0 || compare_edges(&links[id], &links[next]) < 0)
                next = id;
        }
        if ((newest = next) >= 0)
            edges[count++] = links[next];
    }
    qsort(edges, count, sizeof *edges, compare_edges);
    return count;
}

static void check_tree(const nearz_index *index, size_t min_points, const uint8_t *mask,
                       const struct edge *expected, size_t count) {
    nearz_search_options options = nearz_search_defaults();
    options.mask = mask;
    options.mask_count = COUNT;
    nearz_pair_list found;
    CHECK_OK(nearz_spanning_tree(index, min_points, &options, &found));
    CHECK(found.count == count);
    for (size_t i = 0; i < count; i++) {
        const struct edge edge = {value_at(found.distances, found.type, i), found.first[i],
                                  found.second[i]};
        CHECK_THAT(!compare_edges(&edge, &expected[i]), "%s, min_points %zu: edge %zu differs",
                   engine_name(nearz_index_engine(index)), min_points, i);
    }
    nearz_pair_list_free(&found);
}

/* Points are left out by a mask, and then by removing them. */
static void check_scene(struct scene *scene) {
    static double weights[COUNT][COUNT];
    const size_t min_points = (size_t[]){1, 1, 2, 5, 50}[roll(scene, 5)];
    const bool hides = roll(scene, 2);
    uint8_t shown[COUNT];
    int64_t hidden[COUNT];
    size_t hidden_count = 0;
    for (int64_t id = 0; id < COUNT; id++)
        if (!(shown[id] = !hides || id % 2 == 0 || roll(scene, 2)))
            hidden[hidden_count++] = id;
    struct edge expected[COUNT];
    weigh_edges(&scene->ranking, shown, min_points, weights);
    const size_t count = prim(weights, shown, expected);
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        nearz_index *index = build_in(scene->space, &scene->points, engine, 3);
        check_tree(index, min_points, hides ? shown : NULL, expected, count);
        CHECK_OK(nearz_index_remove(index, hidden, hidden_count));
        check_tree(index, min_points, NULL, expected, count);
        nearz_index_free(index);
    }
}

static void every_space_and_shape(void) {
    for (size_t number = 0; number < (size_t)2 * SPACE_COUNT; number++) {
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
            if (skip_case())
                continue;
            struct scene scene;
            open_scene(&scene, number, shape, COUNT, 0);
            check_scene(&scene);
            close_scene(&scene);
        }
    }
}

static void threads_do_not_change_the_tree(void) {
    const nearz_points points = make_points(CLUSTERS, NEARZ_FLOAT32, 20000, 3);
    nearz_pair_list trees[2];
    for (unsigned i = 0; i < 2; i++) {
        nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 1 + 4 * i);
        CHECK_OK(nearz_spanning_tree(index, 5, NULL, &trees[i]));
        CHECK(trees[i].count == points.count - 1);
        nearz_index_free(index);
    }
    CHECK(!memcmp(trees[0].first, trees[1].first, trees->count * sizeof(int64_t)));
    CHECK(!memcmp(trees[0].second, trees[1].second, trees->count * sizeof(int64_t)));
    nearz_pair_list_free(&trees[0]);
    nearz_pair_list_free(&trees[1]);
    free_points(&points);
}

static void hdbscan_finds_two_groups_and_refuses_bad_settings(void) {
    const double line[] = {10, 0, 1, 5, 11, 3, 12, 100};
    nearz_index *index = build(&(nearz_points){line, 8, 1, NEARZ_FLOAT64}, NEARZ_ENGINE_AUTO, 1);
    nearz_search_options options = nearz_search_defaults();
    options.mask = (const uint8_t[]){1, 1, 1, 0, 1, 1, 1, 1};
    options.mask_count = 8;
    int64_t labels[8];
    double probabilities[8];
    nearz_merge merges[6];
    const nearz_hdbscan_result result = {labels, probabilities, merges};
    nearz_hdbscan_settings settings = {1, 3, .max_cluster_size = SIZE_MAX};
    CHECK_OK(nearz_hdbscan(index, &settings, &options, &result));
    CHECK(!memcmp(labels, (int64_t[]){0, 1, 1, -1, 0, 1, 0, -1}, sizeof labels));
    CHECK(probabilities[0] == 1 && probabilities[3] == 0 && probabilities[7] == 0);
    CHECK(merges[5].left == 8 + 4 && merges[5].right == 7 && merges[5].distance == 88);

    nearz_pair_list edges;
    CHECK_REFUSED(nearz_spanning_tree(index, 0, NULL, &edges), NEARZ_ERROR_ARGUMENT, "at least 1");
    CHECK_REFUSED(nearz_spanning_tree(index, 9, NULL, &edges), NEARZ_ERROR_ARGUMENT, "only 8");
    CHECK_REFUSED(nearz_spanning_tree(index, 1, NULL, NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_hdbscan(NULL, &settings, NULL, &result), NEARZ_ERROR_ARGUMENT, "NULL");
    settings.epsilon = NAN;
    CHECK_REFUSED(nearz_hdbscan(index, &settings, NULL, &result), NEARZ_ERROR_ARGUMENT, "epsilon");
    settings.min_cluster_size = 1;
    CHECK_REFUSED(nearz_hdbscan(index, &settings, NULL, &result), NEARZ_ERROR_ARGUMENT, "least 2");
    nearz_index_free(index);
}

void run_tests(void) {
    RUN(every_space_and_shape);
    RUN(threads_do_not_change_the_tree);
    RUN(hdbscan_finds_two_groups_and_refuses_bad_settings);
}
