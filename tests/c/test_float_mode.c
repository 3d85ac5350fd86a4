/* No floating-point mode changes an answer, and the caller and its callbacks keep their own. */
#include "base/float_mode.h"
#include "support/calls.h"
#include "support/naive.h"
#include "support/saved.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Rounding up, down and to zero; flushing subnormal numbers; and trapping on every exception. */
#if defined(_WIN32)
/* The upper halves do the same to the x87 unit. The third also cuts its precision to 24 bits. */
static const nz_float_mode modes[] = {0x80000005f80, 0x40000003f80, 0xf0000007f80, 0x9fc0,
                                      0x3d00000000};
#elif defined(__x86_64__)
static const nz_float_mode modes[] = {0x5f80, 0x3f80, 0x7f80, 0x9fc0, 0x0000};
#else
static const nz_float_mode modes[] = {1 << 22, 2 << 22, 3 << 22, 1 << 24, 3 << 24};
#endif

static atomic_size_t callbacks;

static int check_progress(void *mode, size_t done, size_t total) {
    CHECK(done <= total && nz_get_float_mode() == *(const nz_float_mode *)mode);
    callbacks++;
    return 0;
}

static int check_reducer(void *mode, const nearz_neighborhood *found, size_t count,
                         unsigned thread) {
    (void)found;
    (void)thread;
    return check_progress(mode, 0, count);
}

/* This comes first, so that the pool's threads are started in a strange mode. */
static void builds_and_graphs_have_the_usual_bits(void) {
    for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
        const bool scan = i % 2;
        const nearz_engine engine = scan ? NEARZ_ENGINE_SCAN : NEARZ_ENGINE_ZCURVE;
        const nearz_points points = make_points(i % 3 ? NEAR_ZERO : UNIFORM, NEARZ_FLOAT32,
                                                scan ? 600 : 3000, scan ? 32 : 3);
        const struct request request = graph_request(&points, 4);
        nz_set_float_mode(modes[i / 2]);
        nearz_index *index = reload(build(&points, engine, 3), FROM_BYTES);
        const nearz_table table = search(index, &request);
        CHECK(nz_get_float_mode() == modes[i / 2]);
        nz_set_float_mode(NZ_STANDARD_MODE);
        check_against_naive(engine_name(engine), &request, &table, 40);
        free_table(&table);
        nearz_index_free(index);
        free_points(&points);
    }
}

static void every_search_has_the_usual_bits(void) {
    for (size_t number = 0; number < SETTING_COUNT; number++) {
        struct setting setting = open_setting(number);
        nz_float_mode mode = modes[number % COUNT_OF(modes)];
        uint64_t expected[CALL_COUNT];
        for (enum call call = 0; call < CALL_COUNT; call++)
            expected[call] = serial_digest(call, &setting);
        setting.options.progress = check_progress;
        setting.options.progress_context = &mode;
        callbacks = 0;
        nz_set_float_mode(mode);
        nearz_index *index = build_in(setting.space, &setting.points, NEARZ_ENGINE_ZCURVE, 3);
        for (enum call call = 0; call < CALL_COUNT; call++) {
            uint64_t digest = 0;
            CHECK_OK(try_call(index, call, &setting, &digest));
            CHECK_THAT(digest == expected[call], "call %d differs in setting %zu", call, number);
        }
        CHECK_OK(nearz_for_each_neighborhood(index, NULL, 30, NEARZ_SELF_FIRST, &setting.options,
                                             check_reducer, &mode));
        CHECK(nearz_query(index, NULL, NULL, NULL) && nz_get_float_mode() == mode);
        nz_set_float_mode(NZ_STANDARD_MODE);
        CHECK(callbacks > CALL_COUNT);
        nearz_index_free(index);
        close_setting(&setting);
    }
}

void run_tests(void) {
    RUN(builds_and_graphs_have_the_usual_bits);
    RUN(every_search_has_the_usual_bits);
}
