/* Failing system calls, and cancellation at every point. The linker sends the calls through here.
 */
#include "support/calls.h"
#include "support/saved.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NEVER = 1 << 30 };

static atomic_size_t calls, failing_call = NEVER, threads_refused, threads_allowed = NEVER;
static atomic_bool choppy, hurried;

static bool fails(void) {
    const bool failing = calls++ == failing_call;
    if (failing)
        errno = ENOSPC;
    return failing;
}

/* A choppy system interrupts every other transfer, and cuts the rest short. */
static bool transfer_fails(size_t *count) {
    static _Thread_local bool interrupted;
    interrupted = choppy && !interrupted;
    if (interrupted)
        errno = EINTR;
    *count = choppy && *count > 9999 ? 9999 : *count;
    return interrupted || fails();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names. */
#define WRAP(type, name, parameters)                                                               \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters

WRAP(int, open, (const char *path, int flags, mode_t mode)) {
    return fails() ? -1 : __real_open(path, flags, mode);
}

WRAP(int, close, (int descriptor)) {
    return __real_close(descriptor) != 0 || fails() ? -1 : 0;
}

WRAP(ssize_t, pread, (int descriptor, void *to, size_t count, off_t offset)) {
    return transfer_fails(&count) ? -1 : __real_pread(descriptor, to, count, offset);
}

WRAP(ssize_t, write, (int descriptor, const void *data, size_t count)) {
    return transfer_fails(&count) ? -1 : __real_write(descriptor, data, count);
}

WRAP(void *, mmap, (void *at, size_t count, int access, int flags, int descriptor, off_t offset)) {
    return fails() ? MAP_FAILED : __real_mmap(at, count, access, flags, descriptor, offset);
}

WRAP(int, stat, (const char *path, struct stat *status)) {
    return fails() ? -1 : __real_stat(path, status);
}

WRAP(int, fstat, (int descriptor, struct stat *status)) {
    return fails() ? -1 : __real_fstat(descriptor, status);
}

WRAP(int, access, (const char *path, int mode)) {
    return fails() ? -1 : __real_access(path, mode);
}

WRAP(ssize_t, readlink, (const char *path, char *to, size_t count)) {
    return fails() ? -1 : __real_readlink(path, to, count);
}

WRAP(int, fchmod, (int descriptor, mode_t mode)) {
    return fails() ? -1 : __real_fchmod(descriptor, mode);
}

WRAP(int, fsync, (int descriptor)) {
    return fails() ? -1 : __real_fsync(descriptor);
}

WRAP(int, rename, (const char *from, const char *to)) {
    return fails() ? -1 : __real_rename(from, to);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context)) {
    if (threads_allowed == 0) {
        threads_refused++;
        return EAGAIN;
    }
    threads_allowed--;
    return __real_pthread_create(thread, attributes, run, context);
}

/* In a hurry a second passes between readings, so each chance to report progress is taken. */
WRAP(int, clock_gettime, (clockid_t clock, struct timespec *now)) {
    static atomic_long skipped;
    const int status = __real_clock_gettime(clock, now);
    now->tv_sec += atomic_fetch_add(&skipped, hurried);
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */

static size_t count_entries(const char *path) {
    DIR *folder = opendir(path);
    CHECK(folder);
    size_t count = 0;
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    CHECK(closedir(folder) == 0);
    return count;
}

/* Frees the index, and returns a hash of all that it held. */
static uint64_t digest_of(nearz_index *index) {
    const struct saved saved = save(index);
    const uint64_t digest = plain_crc(saved.data, saved.count);
    free(saved.data);
    nearz_index_free(index);
    return digest;
}

static uint64_t digest_of_file(const char *path) {
    nearz_index *index = NULL;
    CHECK_OK(nearz_index_load(path, NULL, &index));
    return digest_of(index);
}

/* First, while the pool is empty: each round lets it start one more thread. */
static void work_goes_on_without_new_threads(void) {
    const nearz_points points =
        make_points(UNIFORM, NEARZ_FLOAT32, is_thinned() ? 9000 : 100000, 2);
    const nearz_points queries = {points.data, 3000, points.dims, points.type};
    const struct request request = query_request(&points, &queries, 2);
    nearz_index *alone = build(&points, NEARZ_ENGINE_ZCURVE, 1);
    const nearz_table expected = search(alone, &request);
    const uint64_t digest = digest_of(alone);
    for (size_t round = 0; round < 3; round++) {
        threads_allowed = round > 0;
        threads_refused = 0;
        nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 8);
        check_search("with few threads", index, &request, &expected);
        CHECK(digest_of(reload(index, FROM_BYTES)) == digest && threads_refused > 0);
    }
    threads_allowed = NEVER;
    free_table(&expected);
    free_points(&points);
}

/* Counts as one more call that can fail. */
static int cancel_in_turn(void *context, size_t done, size_t total) {
    CHECK(done <= total);
    return *(bool *)context = fails();
}

/* One call, with the `failing`th of its system calls and reports failing. */
struct attempt {
    size_t failing, refusals, descriptors;
    bool cancelled, reached;
};

static struct attempt first_attempt(void) {
    return (struct attempt){.descriptors = count_entries("/proc/self/fd"), .reached = true};
}

static void arm(struct attempt *attempt) {
    attempt->cancelled = false;
    hurried = true;
    calls = 0;
    failing_call = attempt->failing++;
}

static bool succeeded(struct attempt *attempt, nearz_status status) {
    const int reason = errno;
    attempt->reached = calls > failing_call;
    failing_call = NEVER;
    hurried = false;
    CHECK_THAT(attempt->cancelled ? status == NEARZ_CANCELLED
                                  : !status || (status == NEARZ_ERROR_IO && reason == ENOSPC &&
                                                strstr(nearz_error_message(), strerror(ENOSPC))),
               "failure %zu gives the status %d", attempt->failing - 1, status);
    CHECK(count_entries("/proc/self/fd") == attempt->descriptors);
    attempt->refusals += status != NEARZ_OK;
    CHECK(attempt->reached || (!status && attempt->refusals >= 2));
    return !status;
}

static nearz_file_options watched_by(struct attempt *attempt) {
    nearz_file_options options = nearz_file_defaults();
    options.progress = cancel_in_turn;
    options.progress_context = &attempt->cancelled;
    return options;
}

static nearz_index *build_uniform(size_t count) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT64, count, 2);
    nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 1);
    free_points(&points);
    return index;
}

enum { SAVED_POINTS = 15000 }; /* for more than one write, and more than one read */

static void fail_saves(const char *path, bool replacing) {
    nearz_index *old = build_uniform(10);
    nearz_index *index = build_uniform(SAVED_POINTS);
    const uint64_t digests[] = {digest_of(build_uniform(10)),
                                digest_of(build_uniform(SAVED_POINTS))};
    for (struct attempt attempt = first_attempt(); attempt.reached;) {
        CHECK(!replacing || nearz_index_save(old, path, NULL) == NEARZ_OK);
        const nearz_file_options options = watched_by(&attempt);
        arm(&attempt);
        const bool saved = succeeded(&attempt, nearz_index_save(index, path, &options));
        CHECK(count_entries(own_path()) == (saved || replacing));
        if (saved || replacing)
            CHECK(digest_of_file(path) == digests[saved] && unlink(path) == 0);
    }
    nearz_index_free(index);
    nearz_index_free(old);
}

static void a_failed_save_leaves_the_old_file_and_nothing_else(void) {
    char path[64];
    (void)snprintf(path, sizeof path, "%s/index", own_path());
    CHECK(mkdir(own_path(), 0700) == 0);
    fail_saves(path, true);
    fail_saves(path, false);
    CHECK(rmdir(own_path()) == 0);
}

static bool is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static void saving_writes_through_links_even_if_they_dangle(void) {
    nearz_index *index = build_uniform(10);
    const uint64_t digest = digest_of(build_uniform(10));
    CHECK(mkdir(own_path(), 0700) == 0 && chdir(own_path()) == 0 && mkdir("inner", 0700) == 0);
    /* A relative link starts from its own folder. */
    CHECK(symlink("inner/second", "first") == 0 && symlink("file", "inner/second") == 0);
    for (int existing = 0; existing < 2; existing++) {
        CHECK_OK(nearz_index_save(index, "first", NULL));
        CHECK(is_link("first") && is_link("inner/second") && count_entries("inner") == 2);
        CHECK(digest_of_file("inner/file") == digest && truncate("inner/file", 0) == 0);
    }
    CHECK(symlink("circle", "circle") == 0 && symlink("absent/file", "astray") == 0);
    CHECK(nearz_index_save(index, "circle", NULL) == NEARZ_ERROR_IO && errno == ELOOP);
    CHECK(nearz_index_save(index, "astray", NULL) == NEARZ_ERROR_IO && errno == ENOENT);
    CHECK(is_link("circle") && is_link("astray"));
    static const char *const made[] = {"circle",     "astray",       "first",
                                       "inner/file", "inner/second", "inner"};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        CHECK(remove(made[i]) == 0);
    CHECK(chdir("..") == 0 && rmdir(own_path()) == 0);
    nearz_index_free(index);
}

/* Only root can give the file away first. Others check that they stay its owner. */
static void saving_keeps_the_owner_and_the_permissions(void) {
    nearz_index *index = build_uniform(10);
    CHECK_OK(nearz_index_save(index, own_path(), NULL));
    const bool given = chown(own_path(), 1234, 5678) == 0;
    struct stat old;
    struct stat now;
    CHECK(chmod(own_path(), 0640) == 0 && stat(own_path(), &old) == 0);
    CHECK_OK(nearz_index_save(index, own_path(), NULL));
    CHECK(stat(own_path(), &now) == 0 && now.st_ino != old.st_ino && now.st_mode == old.st_mode);
    CHECK(now.st_uid == (given ? 1234 : old.st_uid) && now.st_gid == (given ? 5678 : old.st_gid));
    CHECK(unlink(own_path()) == 0);
    nearz_index_free(index);
}

static void a_failed_load_leaves_nothing(void) {
    nearz_index *index = build_uniform(SAVED_POINTS);
    choppy = true;
    CHECK_OK(nearz_index_save(index, own_path(), NULL));
    const uint64_t digest = digest_of(index);
    CHECK(digest_of_file(own_path()) == digest);
    choppy = false;
    for (int map = 0; map < 2; map++) {
        for (struct attempt attempt = first_attempt(); attempt.reached;) {
            nearz_file_options options = watched_by(&attempt);
            options.map = map;
            options.threads = 1;
            arm(&attempt);
            const bool loaded = succeeded(&attempt, nearz_index_load(own_path(), &options, &index));
            CHECK(loaded ? digest_of(index) == digest : !index);
        }
    }
    CHECK(unlink(own_path()) == 0);
}

static nearz_index *cancel_builds(const nearz_points *points, struct space space,
                                  nearz_engine engine, unsigned threads) {
    nearz_index *index = NULL;
    for (struct attempt attempt = first_attempt(); attempt.reached;) {
        nearz_build_options options = options_in(space, engine, threads);
        options.progress = cancel_in_turn;
        options.progress_context = &attempt.cancelled;
        nearz_index_free(index);
        arm(&attempt);
        const bool built = succeeded(&attempt, nearz_index_build(points, &options, &index));
        CHECK(built == (index != NULL));
    }
    return index;
}

static void builds_and_searches_can_be_cancelled_at_every_report(void) {
    for (size_t i = 0; i < (size_t)SETTING_COUNT * CALL_COUNT; i++) {
        if (skip_case())
            continue;
        struct setting setting = open_setting(i / CALL_COUNT);
        if (is_thinned())
            setting.points.count = setting.options.mask_count = 400;
        const enum call call = i % CALL_COUNT;
        describe_case("setting %zu, call %d", i / CALL_COUNT, call);
        const uint64_t expected = serial_digest(call, &setting);
        nearz_index *index = cancel_builds(&setting.points, setting.space,
                                           NEARZ_ENGINE_ZCURVE + i % 3, 1 + scramble(i) % 2);
        for (struct attempt attempt = first_attempt(); attempt.reached;) {
            setting.options.progress = cancel_in_turn;
            setting.options.progress_context = &attempt.cancelled;
            uint64_t digest = 0;
            arm(&attempt);
            CHECK(!succeeded(&attempt, try_call(index, call, &setting, &digest)) ||
                  digest == expected);
        }
        nearz_index_free(index);
        close_setting(&setting);
    }
}

static void a_build_in_many_parts_can_be_cancelled_at_every_report(void) {
    const nearz_points points =
        make_points(HEAVY_TAIL, NEARZ_FLOAT32, is_thinned() ? 5000 : 40000, 2);
    for (nearz_engine engine = NEARZ_ENGINE_ZCURVE; engine <= NEARZ_ENGINE_SCAN; engine++)
        if (!skip_case())
            CHECK(digest_of(cancel_builds(&points, (struct space){0}, engine, 2)) ==
                  digest_of(build(&points, engine, 1)));
    free_points(&points);
}

void run_tests(void) {
    RUN(work_goes_on_without_new_threads);
    RUN(a_failed_save_leaves_the_old_file_and_nothing_else);
    RUN(saving_writes_through_links_even_if_they_dangle);
    RUN(saving_keeps_the_owner_and_the_permissions);
    RUN(a_failed_load_leaves_nothing);
    RUN(builds_and_searches_can_be_cancelled_at_every_report);
    RUN(a_build_in_many_parts_can_be_cancelled_at_every_report);
}
