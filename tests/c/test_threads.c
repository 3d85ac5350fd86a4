/* Concurrent callers, fork and small stacks. */
#include "base/os.h"
#include "index/change.h"
#include "support/calls.h"
#include "support/history.h"
#include "support/saved.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CALLERS = 6, SMALL_STACK = 256 << 10 };

/* A search that is worth several threads, and its answer. */
struct job {
    nearz_points points, queries;
    struct request request;
    nearz_index *index;
    nearz_table expected;
    atomic_bool stop;
};

static void open_job(struct job *job, nearz_engine engine) {
    job->points = make_points(UNIFORM, NEARZ_FLOAT32, 5000, 3);
    job->queries = make_queries(UNIFORM, NEARZ_FLOAT32, 500, 3);
    job->request = query_request(&job->points, &job->queries, 8);
    job->index = build(&job->points, engine, 3);
    job->expected = search(job->index, &job->request);
    job->stop = false;
    check_against_naive(engine_name(engine), &job->request, &job->expected, 10);
}

static void close_job(const struct job *job) {
    free_table(&job->expected);
    nearz_index_free(job->index);
    free_points(&job->queries);
    free_points(&job->points);
}

static void repeat_job(const struct job *job) {
    nearz_index *own = build(&job->points, nearz_index_engine(job->index), 2);
    check_search("a caller's own index", own, &job->request, &job->expected);
    check_search("a shared index", job->index, &job->request, &job->expected);
    nearz_index_free(own);
}

static pthread_t start_thread(void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
#ifndef __SANITIZE_THREAD__ /* which keeps a megabyte of its own on each stack */
    CHECK(pthread_attr_setstacksize(&attributes, SMALL_STACK) == 0);
#endif
    CHECK(pthread_create(&thread, &attributes, run, context) == 0);
    CHECK(pthread_attr_destroy(&attributes) == 0);
    return thread;
}

static void run_callers(void *(*run)(void *), void *context) {
    pthread_t callers[CALLERS];
    for (size_t i = 0; i < CALLERS; i++)
        callers[i] = start_thread(run, context);
    for (size_t i = 0; i < CALLERS; i++)
        CHECK(pthread_join(callers[i], NULL) == 0);
}

static void *call_repeatedly(void *job) {
    for (int round = 0; round < (is_thinned() ? 2 : 20); round++)
        repeat_job(job);
    return NULL;
}

static void concurrent_callers_get_the_serial_answer(void) {
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        struct job job;
        open_job(&job, engine);
        run_callers(call_repeatedly, &job);
        close_job(&job);
    }
}

struct crowd {
    struct setting setting;
    uint64_t expected[CALL_COUNT];
    nearz_index *index;
    atomic_size_t arrivals;
};

static void *make_every_call(void *context) {
    struct crowd *crowd = context;
    const size_t first = crowd->arrivals++;
    while (crowd->arrivals < CALLERS)
        (void)sched_yield();
    for (size_t i = 0; i < CALL_COUNT; i++) {
        const enum call call = (first + i) % CALL_COUNT;
        uint64_t digest = 0;
        CHECK_OK(try_call(crowd->index, call, &crowd->setting, &digest));
        CHECK_THAT(digest == crowd->expected[call], "call %d differs from the serial one", call);
        CHECK(nearz_index_bytes(crowd->index) > 0);
    }
    return NULL;
}

/* On a new index, so that callers race to build what float64 queries need of float32 points. */
static void concurrent_callers_can_ask_anything(void) {
    for (size_t number = 0; number < SETTING_COUNT; number++) {
        struct crowd crowd = {.setting = open_setting(number)};
        for (enum call call = 0; call < CALL_COUNT; call++)
            crowd.expected[call] = serial_digest(call, &crowd.setting);
        for (nearz_engine engine = NEARZ_ENGINE_KDTREE; engine <= NEARZ_ENGINE_SCAN; engine++) {
            crowd.index = build_in(crowd.setting.space, &crowd.setting.points, engine, 3);
            crowd.arrivals = 0;
            run_callers(make_every_call, &crowd);
            nearz_index_free(crowd.index);
        }
        close_setting(&crowd.setting);
    }
}

struct guarded {
    struct job job;
    pthread_rwlock_t lock;
};

/* Each caller adds a point and takes it away again, so the answers stay the same. */
static void *change_and_search(void *context) {
    struct guarded *guarded = context;
    const struct job *job = &guarded->job;
    for (int round = 0; round < (is_thinned() ? 1 : 4); round++) {
        CHECK(pthread_rwlock_wrlock(&guarded->lock) == 0);
        const int64_t id = (int64_t)nearz_index_id_count(job->index);
        CHECK_OK(nearz_index_add(job->index,
                                 &(nearz_points){(const float[]){0, 0, 0}, 1, 3, NEARZ_FLOAT32}));
        CHECK_OK(nearz_index_remove(job->index, &id, 1));
        CHECK(pthread_rwlock_unlock(&guarded->lock) == 0);
        CHECK(pthread_rwlock_rdlock(&guarded->lock) == 0);
        check_search("a changing index", job->index, &job->request, &job->expected);
        free(save(job->index).data);
        CHECK(pthread_rwlock_unlock(&guarded->lock) == 0);
    }
    return NULL;
}

static void a_read_write_lock_is_enough_for_changes(void) {
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine += 2) {
        struct guarded guarded;
        CHECK(pthread_rwlock_init(&guarded.lock, NULL) == 0);
        open_job(&guarded.job, engine);
        run_callers(change_and_search, &guarded);
        CHECK(pthread_rwlock_destroy(&guarded.lock) == 0);
        close_job(&guarded.job);
    }
}

static void *fail_otherwise(void *unused) {
    CHECK(*nearz_error_message() == '\0');
    CHECK(nearz_query(NULL, NULL, NULL, NULL) == NEARZ_ERROR_ARGUMENT);
    return unused;
}

static void each_thread_has_its_own_error_message(void) {
    nearz_index *index = NULL;
    CHECK(try_build(&(nearz_points){NULL, 0, 0, NEARZ_FLOAT32}, NEARZ_ENGINE_AUTO, 1, &index));
    CHECK(pthread_join(start_thread(fail_otherwise, NULL), NULL) == 0);
    CHECK(strstr(nearz_error_message(), "dimension"));
}

static void *search_deep_trees(void *unused) {
    static const enum shape shapes[] = {MANY_SCALES, SATELLITES, HEAVY_TAIL, EQUAL_BLOCK};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        if (skip_case())
            continue;
        const nearz_points points = make_points(shapes[i / 2], NEARZ_FLOAT64, 30000, 1 + i % 3);
        describe_points(shapes[i / 2], &points);
        nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE + i % 2, 1);
        const nearz_points queries = {points.data, 200, points.dims, points.type};
        const struct request request = query_request(&points, &queries, i % 3 ? 5 : 2000);
        const nearz_table table = search(index, &request);
        check_against_naive("on a small stack", &request, &table, 2);
        free_table(&table);
        nearz_index_free(index);
        free_points(&points);
    }
    return unused;
}

static void *change_and_reload(void *unused) {
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        struct history history;
        open_scene(&history.scene, engine, SATELLITES, 1000, 3);
        start_history(&history, engine, 800);
        for (enum change change = 0; change < CHANGE_COUNT; change++)
            make_change(&history, change, 40);
        check_history(&history);
        end_history(&history);
    }
    return unused;
}

static void a_small_stack_is_enough(void) {
    CHECK(pthread_join(start_thread(search_deep_trees, NULL), NULL) == 0);
    CHECK(pthread_join(start_thread(change_and_reload, NULL), NULL) == 0);
}

/* The sanitizers' own locks do not survive a fork among running threads. */
#if !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__) && !defined(TEST_EMULATED) &&  \
    !defined(_WIN32)
#define CAN_FORK
#include <sys/wait.h>

static void *keep_the_pool_busy(void *context) {
    const struct job *job = context;
    while (!job->stop)
        repeat_job(job);
    return NULL;
}

static void repeat_in_children(const struct job *job, int generations) {
    const pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(60); /* turns a deadlock into a failure */
        repeat_job(job);
        if (generations > 1)
            repeat_in_children(job, generations - 1);
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK_THAT(WIFEXITED(status) && WEXITSTATUS(status) == 0, "the child's status is %d", status);
}

static void a_forked_child_can_build_and_search(void) {
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++) {
        struct job job;
        open_job(&job, engine);
        repeat_in_children(&job, 2);
        const pthread_t busy = start_thread(keep_the_pool_busy, &job);
        for (int round = 0; round < 15; round++)
            repeat_in_children(&job, 1);
        job.stop = true;
        CHECK(pthread_join(busy, NULL) == 0);
        close_job(&job);
    }
}

static void *search_once(void *context) {
    struct job *job = context;
    check_search("after adding", job->index, &job->request, &job->expected);
    job->stop = true;
    return NULL;
}

/* The first search after an add indexes the new points. A child that found this half done would
 * wait for ever for a thread that it does not have. */
static void a_fork_waits_for_a_search_that_is_indexing_added_points(void) {
    const nearz_points added = make_points(UNIFORM, NEARZ_FLOAT32, 300, 3);
    for (size_t i = 0; i < added.count * added.dims; i++) /* too far away to be neighbours */
        set_value((void *)added.data, added.type, i, 100 + value_at(added.data, added.type, i));
    size_t caught = 0;
    for (int round = 0; caught < 3 && round < 1000; round++) {
        struct job job;
        open_job(&job, NEARZ_ENGINE_ZCURVE + round % 2);
        CHECK_OK(nearz_index_add(job.index, &(nearz_points){added.data, 1, 3, added.type}));
        CHECK_OK(nearz_index_add(job.index, &added));
        CHECK(job.index->changes->indexed < job.index->changes->rows.count);
        const pthread_t searcher = start_thread(search_once, &job);
        while (!job.index->changes->indexing && !job.stop)
            continue;
        caught += !job.stop;
        repeat_in_children(&job, 1);
        CHECK(pthread_join(searcher, NULL) == 0);
        close_job(&job);
    }
    CHECK(caught > 0 || nz_usable_cpus() == 1);
    free_points(&added);
}
#endif

void run_tests(void) {
    RUN(concurrent_callers_get_the_serial_answer);
    RUN(concurrent_callers_can_ask_anything);
    RUN(a_read_write_lock_is_enough_for_changes);
    RUN(each_thread_has_its_own_error_message);
    RUN(a_small_stack_is_enough);
#ifdef CAN_FORK
    RUN(a_forked_child_can_build_and_search);
    RUN(a_fork_waits_for_a_search_that_is_indexing_added_points);
#endif
}
