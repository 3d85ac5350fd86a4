#include "base/pool.h"

#include "base/system.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <time.h>

enum {
    /* Waking a sleeper takes tens of microseconds, and a call's phases follow one another closely.
     */
    SPIN_NANOSECONDS = 200 * 1000,
    THREAD_NANOSECONDS = 30 * 1000, /* the least work that pays for one more thread */
    STACK_BYTES = 1 << 20,
};

/* Lives on its caller's stack. */
struct job {
    nz_task_fn *run;
    void *context;
    size_t count;
    struct nz_team team;
    struct nz_affinity affinity;
    struct job *later;
    unsigned seated;
    atomic_size_t helping;
    _Alignas(NZ_LINE) atomic_size_t next;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    struct job *jobs;
    unsigned workers;
    atomic_size_t posts;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .left = PTHREAD_COND_INITIALIZER};

/* The lock is held for moments only: sleeping on it would cost more than the wait. */
static void lock(void) {
    for (int tries = 0; tries < 1000; tries++)
        if (pthread_mutex_trylock(&pool.lock) == 0)
            return;
    (void)pthread_mutex_lock(&pool.lock);
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&pool.lock);
}

/* A forked child has none of the parent's threads, so it starts with an empty pool. */
static void reset_in_child(void) {
    pool.jobs = NULL;
    pool.workers = 0;
    (void)pthread_cond_init(&pool.posted, NULL);
    (void)pthread_cond_init(&pool.left, NULL);
    unlock();
}

static void watch_forks(void) {
    (void)pthread_atfork(lock, unlock, reset_in_child);
}

/* Waits briefly for `value` to change. Yielding lets a thread that shares this CPU get on. */
static bool spin_while(const atomic_size_t *value, size_t old) {
    const uint64_t end = nz_now() + SPIN_NANOSECONDS;
    while (atomic_load(value) == old) {
        if (nz_now() > end)
            return false;
        (void)sched_yield();
    }
    return true;
}

static void work_on(struct job *job, unsigned seat) {
    while (nz_watch_poll(job->team.watch)) {
        const size_t task = atomic_fetch_add_explicit(&job->next, 1, memory_order_relaxed);
        if (task >= job->count)
            break;
        job->run(job->context, task, seat);
    }
}

/* Called with the lock held. */
static struct job *wait_for_job(void) {
    for (;;) {
        for (struct job *job = pool.jobs; job; job = job->later)
            if (job->seated < job->team.threads && atomic_load(&job->next) < job->count)
                return job;
        const size_t posts = atomic_load(&pool.posts);
        unlock();
        (void)spin_while(&pool.posts, posts);
        lock();
        while (atomic_load(&pool.posts) == posts)
            (void)pthread_cond_wait(&pool.posted, &pool.lock);
    }
}

static void *serve(void *unused) {
    struct nz_affinity affinity;
    nz_affinity_get(&affinity);
    lock();
    for (;;) {
        struct job *job = wait_for_job();
        const unsigned seat = job->seated++;
        atomic_fetch_add(&job->helping, 1);
        unlock();
        if (memcmp(&affinity, &job->affinity, sizeof affinity) != 0) {
            affinity = job->affinity;
            nz_affinity_set(&affinity);
        }
        work_on(job, seat);
        lock();
        atomic_fetch_sub(&job->helping, 1); /* The job may vanish from here on. */
        (void)pthread_cond_broadcast(&pool.left);
    }
    return unused;
}

/* Called with the lock held. Workers block signals, which belong to the program's own threads. */
static void start_workers(unsigned count) {
    pthread_attr_t attributes;
    if (pool.workers >= count || pthread_attr_init(&attributes) != 0)
        return;
    (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    (void)pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all;
    sigset_t old;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    while (pool.workers < count && pthread_create(&thread, &attributes, serve, NULL) == 0)
        pool.workers++;
    (void)pthread_sigmask(SIG_SETMASK, &old, NULL);
    (void)pthread_attr_destroy(&attributes);
}

static void post(struct job *job) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, watch_forks);
    nz_affinity_get(&job->affinity);
    lock();
    start_workers(job->team.threads - 1);
    job->later = pool.jobs;
    pool.jobs = job;
    atomic_fetch_add(&pool.posts, 1);
    for (unsigned seat = 1; seat < job->team.threads; seat++)
        (void)pthread_cond_signal(&pool.posted);
    unlock();
}

static void sleep_until_report(const struct job *job) {
    struct timespec until;
    (void)clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += NZ_REPORT_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    lock();
    if (atomic_load(&job->helping))
        (void)pthread_cond_timedwait(&pool.left, &pool.lock, &until);
    unlock();
}

static void withdraw(struct job *job) {
    lock();
    struct job **link = &pool.jobs;
    while (*link != job)
        link = &(*link)->later;
    *link = job->later;
    unlock();
    for (size_t helping = 0; (helping = atomic_load(&job->helping));) {
        if (!spin_while(&job->helping, helping)) {
            sleep_until_report(job);
            (void)nz_watch_poll(job->team.watch);
        }
    }
}

bool nz_parallel(struct nz_team team, size_t count, nz_task_fn *run, void *context) {
    team.threads = (unsigned)nz_min(team.threads, count);
    if (team.threads <= 1) {
        for (size_t task = 0; task < count && nz_watch_poll(team.watch); task++)
            run(context, task, 0);
    } else {
        struct job job = {
            .run = run, .context = context, .count = count, .team = team, .seated = 1};
        post(&job);
        work_on(&job, 0);
        withdraw(&job);
    }
    return !nz_watch_cancelled(team.watch);
}

unsigned nz_threads_for(unsigned wanted, size_t nanoseconds) {
    const size_t useful = nz_min(nanoseconds / THREAD_NANOSECONDS, NZ_MAX_THREADS);
    return useful < 2 ? 1 : (unsigned)nz_min(useful, wanted ? wanted : nz_usable_cpus());
}
