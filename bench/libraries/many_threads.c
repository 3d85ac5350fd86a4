/* Estimates the speed-up on more threads than this machine has, to show a call's serial parts.
 *
 * The linker's --wrap=nz_parallel sends the library's parallel loops here. Their tasks run one
 * after another, and each task's time goes to the imagined thread that is free first. A loop then
 * counts as the time of its busiest thread. This ignores memory bandwidth and the waking of
 * threads.
 *
 * Usage: many_threads POINTS THREADS... Each line of output is a job, its seconds on one thread,
 * and its seconds on each number of imagined threads, with tabs between them. */
#include "base/pool.h"

#include <math.h>
#include <nearz/nearz.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { DIMS = 3, GRAPH_K = 3, CLASSES = 10, RUNS = 5 };

/* The time that tasks would have spent side by side. */
static double overlap;

/* The thread's own clock leaves out the time that other programs take. */
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

bool __wrap_nz_parallel(struct nz_team team, size_t count, nz_task_fn *run, void *context) {
    const unsigned threads = (unsigned)nz_min(team.threads, count);
    if (threads <= 1) {
        for (size_t task = 0; task < count; task++)
            run(context, task, 0);
        return true;
    }
    double busy[NZ_MAX_THREADS] = {0};
    double longest = 0;
    const double start = now();
    double last = start;
    for (size_t task = 0; task < count; task++) {
        unsigned idlest = 0;
        for (unsigned thread = 1; thread < threads; thread++)
            idlest = busy[thread] < busy[idlest] ? thread : idlest;
        run(context, task, idlest);
        const double end = now();
        busy[idlest] += end - last;
        longest = fmax(longest, busy[idlest]);
        last = end;
    }
    overlap += last - start - longest;
    return true;
}

static void require(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "many_threads failed: %s\n", nearz_error_message());
        exit(1);
    }
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory);
    return memory;
}

static nearz_points uniform(size_t count) {
    double *values = allocate(count * DIMS, sizeof *values);
    for (size_t i = 0; i < count * DIMS; i++)
        values[i] = drand48();
    return (nearz_points){values, count, DIMS, NEARZ_FLOAT64};
}

static struct {
    nearz_points points, queries;
    nearz_index *index;
    double *distances;
    int64_t *ids;
    int32_t *labels, *winners;
} scene;

static nearz_index *build(unsigned threads) {
    nearz_build_options options = nearz_build_defaults();
    options.threads = threads;
    nearz_index *index = NULL;
    require(nearz_index_build(&scene.points, &options, &index) == NEARZ_OK);
    return index;
}

static nearz_table table_of(size_t k) {
    return (nearz_table){scene.distances, scene.ids, scene.points.count, k, NEARZ_FLOAT64};
}

/* A job returns any index that it built, so that freeing it is off the clock. */
typedef nearz_index *job_fn(const nearz_search_options *options);

static nearz_index *build_alone(const nearz_search_options *options) {
    return build(options->threads);
}

static nearz_index *build_and_graph(const nearz_search_options *options) {
    nearz_index *index = build(options->threads);
    const nearz_table table = table_of(GRAPH_K);
    require(nearz_graph(index, NEARZ_SELF_LEFT_OUT, 0, options, &table) == NEARZ_OK);
    return index;
}

static nearz_index *query(const nearz_search_options *options) {
    const nearz_table table = table_of(1);
    require(nearz_query(scene.index, &scene.queries, options, &table) == NEARZ_OK);
    return NULL;
}

static nearz_index *classify(const nearz_search_options *options) {
    const nearz_labels labels = {
        .data = scene.labels, .count = scene.points.count, .outputs = 1, .classes = CLASSES};
    require(nearz_classify(scene.index, &scene.queries, labels, NULL, options, scene.winners,
                           NULL) == NEARZ_OK);
    return NULL;
}

static double best_seconds(job_fn *job, unsigned threads) {
    nearz_search_options options = nearz_search_defaults();
    options.threads = threads;
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        overlap = 0;
        const double start = now();
        nearz_index *built = job(&options);
        best = fmin(best, now() - start - overlap);
        nearz_index_free(built);
    }
    return best;
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        job_fn *run;
    } jobs[] = {{"build", build_alone},
                {"build + graph, k=3", build_and_graph},
                {"queries, k=1", query},
                {"classify, k=5", classify}};
    if (count < 3)
        return 2;
    const size_t size = strtoul(arguments[1], NULL, 10);
    srand48(0);
    scene.points = uniform(size);
    scene.queries = uniform(size);
    scene.index = build(1);
    scene.distances = allocate(size * GRAPH_K, sizeof *scene.distances);
    scene.ids = allocate(size * GRAPH_K, sizeof *scene.ids);
    scene.labels = allocate(size, sizeof *scene.labels);
    scene.winners = allocate(size, sizeof *scene.winners);
    for (size_t i = 0; i < size; i++)
        scene.labels[i] = (int32_t)(lrand48() % CLASSES);

    for (size_t job = 0; job < sizeof jobs / sizeof *jobs; job++) {
        printf("%s\t%g", jobs[job].name, best_seconds(jobs[job].run, 1));
        for (int at = 2; at < count; at++)
            printf("\t%g", best_seconds(jobs[job].run, (unsigned)strtoul(arguments[at], NULL, 10)));
        printf("\n");
    }
    return 0;
}
