/* Every question, in every space and on every engine, has the answer that the ranking gives. */
#include "support/scene.h"

static void check_scene(size_t number, enum shape shape, size_t count, size_t queries) {
    struct scene scene;
    open_scene(&scene, number, shape, count, queries);
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        describe_case("%s, by %s", scene.name, engine_name(engine));
        nearz_index *index = build_in(scene.space, &scene.points, engine, 1 + roll(&scene, 3));
        ask_everything(&scene, index);
        nearz_index_free(index);
    }
    close_scene(&scene);
}

static void every_shape_with_queries(void) {
    static const size_t queries[] = {1, 2, 7, 63, 64, 90};
    for (size_t i = 0; i < SPACE_COUNT * SHAPE_COUNT; i++)
        if (!skip_case())
            check_scene(i, i / SPACE_COUNT, 260 + scramble(i) % 400,
                        queries[scramble(~i) % COUNT_OF(queries)]);
}

static void every_shape_with_its_own_points(void) {
    for (size_t i = 0; i < SPACE_COUNT * SHAPE_COUNT; i++)
        if (!skip_case())
            check_scene(i, i / SPACE_COUNT, i % 5 ? 70 + scramble(i) % 70 : 260, 0);
}

static void few_points(void) {
    static const size_t counts[] = {33, 0, 1, 2, 32};
    for (size_t i = 0; i < SPACE_COUNT * COUNT_OF(counts) * 3; i++)
        if (!skip_case())
            check_scene(i, i % 7 ? UNIFORM : ALL_EQUAL, counts[i / SPACE_COUNT / 3],
                        i / SPACE_COUNT % 3 * 33);
}

/* Deep trees, lists too long to gather together, unsummarised masks, and scans that share points.
 */
static void many_points(void) {
    for (size_t i = 0; i < 2 * SPACE_COUNT; i++) {
        const bool few = i < SPACE_COUNT;
        if (!skip_case())
            check_scene(i, scramble(i) % SHAPE_COUNT, few ? 20000 : 2500, few ? 1 + i % 3 : 65);
    }
}

void run_tests(void) {
    RUN(few_points);
    RUN(every_shape_with_queries);
    RUN(every_shape_with_its_own_points);
    RUN(many_points);
}
