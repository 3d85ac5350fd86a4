#include "base/pool.h"

#include "base/float_mode.h"
#include "base/os.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* How long an idle thread spins before it sleeps. Waking one takes tens of microseconds, and
     * the phases of a call follow one another closely. */
    SPIN_NANOSECONDS = 200 * 1000,
    THREAD_NANOSECONDS = 30 * 1000, /* the least work that pays for one more thread */
    STACK_BYTES = 1 << 20,
};

/* One parallel loop. It lives on its caller's stack. */
struct loop {
    nz_task_fn *run;
    void *context;
    size_t count;
    struct nz_team team;
    struct nz_affinity affinity;
    struct loop *later;
    unsigned joined;
    atomic_size_t helping;
    _Alignas(NZ_LINE) atomic_size_t next;
};

static struct {
    nz_mutex lock;
    nz_condition posted, left;
    struct loop *loops;
    unsigned threads;
    unsigned delaying_forks; /* calls between nz_delay_forks and nz_allow_forks */
    atomic_size_t posts;
} pool = {.lock = NZ_MUTEX_INIT, .posted = NZ_CONDITION_INIT, .left = NZ_CONDITION_INIT};

/* The lock is held for moments only: sleeping on it would cost more than the wait. */
static void lock(void) {
    for (int tries = 0; tries < 1000; tries++)
        if (nz_mutex_try_lock(&pool.lock))
            return;
    nz_mutex_lock(&pool.lock);
}

static void unlock(void) {
    nz_mutex_unlock(&pool.lock);
}

/* A forked child has none of the parent's threads, so it starts with an empty pool. */
static void reset_in_child(void) {
    pool.loops = NULL;
    pool.threads = 0;
    nz_condition_reset(&pool.posted);
    nz_condition_reset(&pool.left);
    unlock();
}

static void prepare_fork(void) {
    lock();
    while (pool.delaying_forks)
        nz_condition_wait(&pool.left, &pool.lock);
}

static void register_fork_handlers(void) {
    (void)nz_at_fork(prepare_fork, unlock, reset_in_child);
}

static void handle_forks(void) {
    static nz_once once = NZ_ONCE_INIT;
    nz_run_once(&once, register_fork_handlers);
}

void nz_delay_forks(void) {
    handle_forks();
    lock();
    pool.delaying_forks++;
    unlock();
}

void nz_allow_forks(void) {
    lock();
    pool.delaying_forks--;
    nz_condition_wake_all(&pool.left);
    unlock();
}

/* Waits briefly for `value` to change. Yielding lets a thread that shares this CPU get on. */
static bool spin_while(const atomic_size_t *value, size_t old) {
    const uint64_t end = nz_now() + SPIN_NANOSECONDS;
    while (atomic_load(value) == old) {
        if (nz_now() > end)
            return false;
        nz_yield();
    }
    return true;
}

static void work_on(struct loop *loop, unsigned thread) {
    while (nz_monitor_poll(loop->team.monitor)) {
        const size_t task = atomic_fetch_add_explicit(&loop->next, 1, memory_order_relaxed);
        if (task >= loop->count)
            break;
        loop->run(loop->context, task, thread);
    }
}

/* Called with the lock held. */
static struct loop *wait_for_loop(void) {
    for (;;) {
        for (struct loop *loop = pool.loops; loop; loop = loop->later)
            if (loop->joined < loop->team.threads && atomic_load(&loop->next) < loop->count)
                return loop;
        const size_t posts = atomic_load(&pool.posts);
        unlock();
        (void)spin_while(&pool.posts, posts);
        lock();
        while (atomic_load(&pool.posts) == posts)
            nz_condition_wait(&pool.posted, &pool.lock);
    }
}

static void serve(void) {
    nz_set_float_mode(NZ_STANDARD_MODE);
    struct nz_affinity affinity;
    nz_affinity_get(&affinity);
    lock();
    for (;;) {
        struct loop *loop = wait_for_loop();
        const unsigned thread = loop->joined++;
        atomic_fetch_add(&loop->helping, 1);
        unlock();
        if (memcmp(&affinity, &loop->affinity, sizeof affinity) != 0) {
            affinity = loop->affinity;
            nz_affinity_set(&affinity);
        }
        work_on(loop, thread);
        lock();
        atomic_fetch_sub(&loop->helping, 1); /* The loop may vanish from here on. */
        nz_condition_wake_all(&pool.left);
    }
}

static void post(struct loop *loop) {
    handle_forks();
    nz_affinity_get(&loop->affinity);
    lock();
    while (pool.threads < loop->team.threads - 1 && nz_start_thread(serve, STACK_BYTES))
        pool.threads++;
    loop->later = pool.loops;
    pool.loops = loop;
    atomic_fetch_add(&pool.posts, 1);
    for (unsigned thread = 1; thread < loop->team.threads; thread++)
        nz_condition_wake_one(&pool.posted);
    unlock();
}

static void sleep_until_report(const struct loop *loop) {
    lock();
    if (atomic_load(&loop->helping))
        nz_condition_wait_for(&pool.left, &pool.lock, NZ_REPORT_NANOSECONDS);
    unlock();
}

static void withdraw(struct loop *loop) {
    lock();
    struct loop **link = &pool.loops;
    while (*link != loop)
        link = &(*link)->later;
    *link = loop->later;
    unlock();
    for (size_t helping = 0; (helping = atomic_load(&loop->helping));) {
        if (!spin_while(&loop->helping, helping)) {
            sleep_until_report(loop);
            (void)nz_monitor_poll(loop->team.monitor);
        }
    }
}

bool nz_parallel(struct nz_team team, size_t count, nz_task_fn *run, void *context) {
    team.threads = (unsigned)nz_min(team.threads, count);
    if (team.threads <= 1) {
        for (size_t task = 0; task < count && nz_monitor_poll(team.monitor); task++)
            run(context, task, 0);
    } else {
        struct loop loop = {
            .run = run, .context = context, .count = count, .team = team, .joined = 1};
        post(&loop);
        work_on(&loop, 0);
        withdraw(&loop);
    }
    return !nz_monitor_cancelled(team.monitor);
}

static atomic_uint thread_limit;

static unsigned limit_in_environment;

/* Launchers such as joblib and Dask set this in their workers. As in OpenMP, it is read only once:
 * another thread may be changing the environment later. */
static void read_environment(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    const long limit = text ? strtol(text, NULL, 10) : 0;
    limit_in_environment = limit > 0 ? (unsigned)nz_min((size_t)limit, NZ_MAX_THREADS) : 0;
}

unsigned nz_default_threads(void) {
    static nz_once once = NZ_ONCE_INIT;
    nz_run_once(&once, read_environment);
    const unsigned given = atomic_load(&thread_limit);
    const unsigned limit = given ? given : limit_in_environment;
    return (unsigned)nz_min(nz_usable_cpus(), limit ? limit : NZ_MAX_THREADS);
}

void nz_set_default_threads(unsigned threads) {
    atomic_store(&thread_limit, threads);
}

unsigned nz_threads_for(unsigned wanted, size_t nanoseconds) {
    const size_t useful = nz_min(nanoseconds / THREAD_NANOSECONDS, NZ_MAX_THREADS);
    return useful < 2 ? 1 : (unsigned)nz_min(useful, wanted ? wanted : nz_default_threads());
}
