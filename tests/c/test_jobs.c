/* Clusters, normals and mean distances, against plain loops over the lists that searches give. */
#include "support/calls.h"

#include <stdlib.h>

enum { POINTS = 900, K = 9 };

static const nearz_engine engines[] = {NEARZ_ENGINE_ZCURVE, NEARZ_ENGINE_KDTREE, NEARZ_ENGINE_SCAN};

struct scene {
    nearz_points points;
    nearz_index *indexes[COUNT_OF(engines)];
    double distances[POINTS][K]; /* to the nearest, self first */
    int64_t ids[POINTS][K];
};

static struct scene *open_scene(enum shape shape, nearz_type type, size_t dims) {
    struct scene *scene = allocate(1, sizeof *scene);
    scene->points = make_points(shape, type, POINTS, dims);
    describe_points(shape, &scene->points);
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        scene->indexes[i] =
            build_in((struct space){0}, &scene->points, engines[i], (unsigned)i + 1);
    void *found = allocate((size_t)POINTS * K, sizeof(double));
    CHECK_OK(nearz_graph(*scene->indexes, NEARZ_SELF_FIRST, 0, NULL,
                         &(nearz_table){found, *scene->ids, POINTS, K, type}));
    for (size_t at = 0; at < (size_t)POINTS * K; at++)
        scene->distances[at / K][at % K] = value_at(found, type, at);
    free(found);
    return scene;
}

static void close_scene(struct scene *scene) {
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        nearz_index_free(scene->indexes[i]);
    free_points(&scene->points);
    free(scene);
}

static void for_each_scene(void (*check)(const struct scene *scene)) {
    for (size_t i = 0; i < (size_t)SHAPE_COUNT * 2; i++) {
        if (skip_case())
            continue;
        struct scene *scene = open_scene((enum shape)(i / 2), i % 2 ? NEARZ_FLOAT32 : NEARZ_FLOAT64,
                                         2 + (i + i / 2) % 2);
        check(scene);
        close_scene(scene);
    }
}

/* The textbook algorithm: grows one cluster after another from the lowest core point left. */
static void grow_clusters(const nearz_lists *lists, size_t min_points, int64_t *labels,
                          uint8_t *core) {
    for (size_t id = 0; id < POINTS; id++) {
        labels[id] = -1;
        core[id] = (size_t)(lists->offsets[id + 1] - lists->offsets[id]) + 1 >= min_points;
    }
    int64_t stack[POINTS];
    for (int64_t seed = 0, next = 0; seed < POINTS; seed++) {
        if (!core[seed] || labels[seed] >= 0)
            continue;
        labels[seed] = next++;
        stack[0] = seed;
        for (size_t height = 1; height;) {
            const int64_t id = stack[--height];
            for (int64_t at = lists->offsets[id]; core[id] && at < lists->offsets[id + 1]; at++) {
                if (labels[lists->ids[at]] < 0) {
                    labels[lists->ids[at]] = labels[seed];
                    stack[height++] = lists->ids[at];
                }
            }
        }
    }
}

static void check_clusters(const struct scene *scene) {
    static const size_t min_points[] = {1, 4, K, 100};
    nearz_search_options unsorted = nearz_search_defaults();
    unsorted.order = NEARZ_ORDER_ANY;
    for (size_t i = 0; i < COUNT_OF(min_points); i++) {
        /* Distances that occur put pairs exactly on the radius. */
        const double radius =
            scene->distances[scramble(i) % POINTS][i ? K - 1 : 2] * (min_points[i] > K ? 3 : 1);
        nearz_lists lists;
        CHECK_OK(nearz_within(*scene->indexes, NULL, (nearz_radii){&radius, 1}, &unsorted, &lists));
        int64_t labels[2][POINTS];
        uint8_t core[2][POINTS];
        grow_clusters(&lists, min_points[i], labels[0], core[0]);
        for (size_t e = 0; e < COUNT_OF(engines); e++) {
            CHECK_OK(
                nearz_clusters(scene->indexes[e], radius, min_points[i], NULL, labels[1], core[1]));
            CHECK_THAT(!memcmp(labels[0], labels[1], sizeof *labels) &&
                           !memcmp(core[0], core[1], sizeof *core),
                       "%s differs with min_points %zu", engine_name(engines[e]), min_points[i]);
        }
        nearz_lists_free(&lists);
    }
}

static void clusters_are_those_of_the_textbook(void) {
    for_each_scene(check_clusters);
}

/* The covariance of a point's K nearest, in units of the farthest one's distance. */
static void find_covariance(const struct scene *scene, size_t id, double covariance[3][3]) {
    const nearz_points *points = &scene->points;
    const size_t dims = points->dims;
    double offsets[K][3] = {0};
    double mean[3] = {0};
    for (size_t at = 0; at < K * dims; at++) {
        const size_t other = (size_t)scene->ids[id][at / dims];
        offsets[at / dims][at % dims] =
            (value_at(points->data, points->type, other * dims + at % dims) -
             value_at(points->data, points->type, id * dims + at % dims)) /
            scene->distances[id][K - 1];
        mean[at % dims] += offsets[at / dims][at % dims] / K;
    }
    for (size_t a = 0; a < 3; a++)
        for (size_t b = 0; b < 3; b++)
            for (size_t rank = 0; rank < K; rank++)
                covariance[a][b] += (offsets[rank][a] - mean[a]) * (offsets[rank][b] - mean[b]) / K;
}

/* The sums of the first three powers of the eigenvalues determine them, and are traces. */
static void check_fit(const struct scene *scene, size_t id, const double *normal,
                      const double *eigenvalues) {
    const size_t dims = scene->points.dims;
    const double unit = scene->distances[id][K - 1];
    CHECK(normal[dims - 1] >= 0 && eigenvalues[0] >= 0);
    CHECK(unit > 0 || (normal[dims - 1] == 1 && eigenvalues[dims - 1] == 0));
    if (unit < 1e-140) /* The eigenvalues underflow. */
        return;
    double c[3][3] = {0};
    find_covariance(scene, id, c);
    double errors[4] = {-1, 0, 0, 0};
    for (size_t a = 0; a < dims; a++) {
        const double value = eigenvalues[a] / unit / unit;
        double residual = -normal[a] * (eigenvalues[0] / unit / unit);
        errors[0] += normal[a] * normal[a];
        errors[1] += c[a][a] - value;
        errors[2] -= value * value;
        errors[3] -= value * value * value;
        for (size_t b = 0; b < dims; b++) {
            residual += c[a][b] * normal[b];
            errors[2] += c[a][b] * c[b][a];
            errors[3] += c[a][b] * (c[b][0] * c[0][a] + c[b][1] * c[1][a] + c[b][2] * c[2][a]);
        }
        CHECK(fabs(residual) < 1e-13 && (a == 0 || eigenvalues[a - 1] <= eigenvalues[a]));
    }
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        CHECK_THAT(fabs(errors[i]) < 1e-13, "point %zu, check %zu: %g", id, i, errors[i]);
}

struct fits {
    double normals[POINTS * 3], eigenvalues[POINTS * 3];
    int64_t counts[POINTS];
};

static uint64_t find_fits(const nearz_index *index, size_t k, double radius, struct fits *fits) {
    nearz_search_options options = nearz_search_defaults();
    options.max_distance = radius;
    memset(fits, 0, sizeof *fits);
    CHECK_OK(nearz_normals(index, NULL, k, NULL, &options,
                           (nearz_normal_arrays){fits->normals, fits->eigenvalues, fits->counts}));
    uint64_t digest = 0;
    absorb(&digest, fits, sizeof *fits);
    return digest;
}

static void check_normals(const struct scene *scene) {
    struct fits *fits = allocate(1, sizeof *fits);
    const size_t dims = scene->points.dims;
    const double radius = scene->distances[POINTS / 2][K - 1];
    const uint64_t by_radius = find_fits(*scene->indexes, 0, radius, fits);
    const uint64_t by_k = find_fits(*scene->indexes, K, INFINITY, fits);
    for (size_t id = 0; id < POINTS; id++) {
        CHECK(fits->counts[id] == K);
        check_fit(scene, id, fits->normals + id * dims, fits->eigenvalues + id * dims);
    }
    /* Each engine finds the points within a radius in an order of its own. */
    for (size_t e = 1; e < COUNT_OF(engines); e++) {
        CHECK(find_fits(scene->indexes[e], 0, radius, fits) == by_radius);
        CHECK(find_fits(scene->indexes[e], K, INFINITY, fits) == by_k);
    }
    free(fits);
}

static void normals_are_eigenvectors_on_every_engine(void) {
    for_each_scene(check_normals);
}

static void check_means(const struct scene *scene) {
    double means[POINTS];
    for (size_t e = 0; e < COUNT_OF(engines); e++) {
        CHECK_OK(nearz_mean_distances(scene->indexes[e], NULL, K - 1, NULL, means));
        for (size_t id = 0; id < POINTS; id++) {
            double sum = 0;
            for (size_t rank = 1; rank < K; rank++)
                sum += scene->distances[id][rank];
            CHECK(means[id] == sum / (K - 1));
        }
    }
}

static void mean_distances_are_those_of_the_graph(void) {
    for_each_scene(check_means);
}

static void bad_arguments_are_refused(void) {
    struct scene *scene = open_scene(UNIFORM, NEARZ_FLOAT64, 3);
    const nearz_index *index = *scene->indexes;
    int64_t *labels = *scene->ids;
    double *means = *scene->distances;
    const nearz_status bad = NEARZ_ERROR_ARGUMENT;
    CHECK_REFUSED(nearz_clusters(NULL, 1, 1, NULL, labels, NULL), bad, "index");
    CHECK_REFUSED(nearz_clusters(index, NAN, 1, NULL, labels, NULL), bad, "radius");
    CHECK_REFUSED(nearz_clusters(index, 1, 0, NULL, labels, NULL), bad, "min_points");
    CHECK_REFUSED(nearz_clusters(index, 1, 1, NULL, NULL, NULL), bad, "NULL");
    CHECK_REFUSED(nearz_normals(index, NULL, K, NULL, NULL, (nearz_normal_arrays){0}), bad, "NULL");
    CHECK_REFUSED(nearz_mean_distances(index, NULL, 0, NULL, means), bad, "k must");
    CHECK_REFUSED(nearz_mean_distances(index, NULL, K, NULL, NULL), bad, "NULL");
    close_scene(scene);
}

void run_tests(void) {
    RUN(clusters_are_those_of_the_textbook);
    RUN(normals_are_eigenvectors_on_every_engine);
    RUN(mean_distances_are_those_of_the_graph);
    RUN(bad_arguments_are_refused);
}
