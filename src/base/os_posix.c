/* os.h for Linux, macOS and other POSIX systems. */
#include "base/os.h"

#include "base/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000 * 1000 * 1000 };

/* ---- Threads ---- */

void nz_run_once(nz_once *once, void (*run)(void)) {
    (void)pthread_once(once, run);
}

bool nz_mutex_try_lock(nz_mutex *mutex) {
    return pthread_mutex_trylock(mutex) == 0;
}

void nz_mutex_lock(nz_mutex *mutex) {
    (void)pthread_mutex_lock(mutex);
}

void nz_mutex_unlock(nz_mutex *mutex) {
    (void)pthread_mutex_unlock(mutex);
}

void nz_condition_reset(nz_condition *condition) {
    (void)pthread_cond_init(condition, NULL);
}

void nz_condition_wait(nz_condition *condition, nz_mutex *mutex) {
    (void)pthread_cond_wait(condition, mutex);
}

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    (void)clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

void nz_condition_wait_for(nz_condition *condition, nz_mutex *mutex, uint64_t nanoseconds) {
    const uint64_t end = read_clock(CLOCK_REALTIME) + nanoseconds;
    (void)pthread_cond_timedwait(condition, mutex,
                                 &(struct timespec){(time_t)(end / SECOND), (long)(end % SECOND)});
}

void nz_condition_wake_one(nz_condition *condition) {
    (void)pthread_cond_signal(condition);
}

void nz_condition_wake_all(nz_condition *condition) {
    (void)pthread_cond_broadcast(condition);
}

static void *run_thread(void *run) {
    ((void (*)(void))run)();
    return NULL;
}

bool nz_start_thread(void (*run)(void), size_t stack_bytes) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    (void)pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    (void)pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t all;
    sigset_t old;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &old); /* The new thread inherits the mask. */
    pthread_t handle;
    const bool started = pthread_create(&handle, &attributes, run_thread, (void *)run) == 0;
    (void)pthread_sigmask(SIG_SETMASK, &old, NULL);
    (void)pthread_attr_destroy(&attributes);
    return started;
}

bool nz_at_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void)) {
    return pthread_atfork(prepare, in_parent, in_child) == 0;
}

void nz_yield(void) {
    (void)sched_yield();
}

/* The length trades a waiter's delay against its use of the CPU. */
void nz_pause(void) {
    (void)nanosleep(&(struct timespec){0, 20000}, NULL);
}

uint64_t nz_now(void) {
    return read_clock(CLOCK_MONOTONIC);
}

/* ---- CPUs and memory ---- */

void nz_affinity_get(struct nz_affinity *affinity) {
    memset(affinity, 0, sizeof *affinity);
#ifdef __linux__
    (void)sched_getaffinity(0, sizeof *affinity, (cpu_set_t *)affinity);
#endif
}

void nz_affinity_set(const struct nz_affinity *affinity) {
#ifdef __linux__
    (void)sched_setaffinity(0, sizeof *affinity, (const cpu_set_t *)affinity);
#else
    (void)affinity;
#endif
}

static size_t quota_cpus;

static void read_quota(void) {
    quota_cpus = nz_cgroup_cpus("");
}

unsigned nz_usable_cpus(void) {
    static nz_once once = NZ_ONCE_INIT;
    nz_run_once(&once, read_quota);
    struct nz_affinity affinity;
    nz_affinity_get(&affinity);
    long cpus = 0;
    for (size_t i = 0; i < sizeof affinity.cpus / sizeof *affinity.cpus; i++)
        cpus += __builtin_popcountll(affinity.cpus[i]);
    if (cpus == 0)
        cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return cpus < 1 ? 1 : (unsigned)nz_min((size_t)cpus, quota_cpus);
}

/* macOS compresses memory and grows its swap on demand, so there only the machine's size counts. */
size_t nz_free_bytes(void) {
    const size_t bytes = nz_cgroup_free_bytes("");
    return bytes < SIZE_MAX
               ? bytes
               : nz_times((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
}

size_t nz_unbacked_bytes(const void *memory, size_t bytes) {
    size_t unbacked = 0;
#ifdef __linux__
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t before = (uintptr_t)memory % page;
    const size_t pages = nz_ceil_div(before + bytes, page);
    unsigned char resident[4096];
    for (size_t first = 0; first < pages; first += sizeof resident) {
        const size_t count = nz_min(pages - first, sizeof resident);
        /* This fails if another thread has just freed the array. */
        if (mincore((char *)memory - before + first * page, count * page, resident) != 0)
            break;
        for (size_t i = 0; i < count; i++)
            unbacked += resident[i] & 1 ? 0 : page;
    }
#else
    (void)memory;
#endif
    return nz_min(unbacked, bytes);
}

void nz_prefer_huge_pages(void *memory, size_t bytes) {
#ifdef MADV_HUGEPAGE
    /* Only whole huge pages inside the array, so that resident memory does not grow. */
    const size_t huge = (size_t)2 << 20;
    const size_t skip = -(uintptr_t)memory % huge;
    if (bytes >= skip + huge)
        (void)madvise((char *)memory + skip, (bytes - skip) / huge * huge, MADV_HUGEPAGE);
#else
    (void)memory;
    (void)bytes;
#endif
}

/* ---- Files ---- */

static bool fail_with(int reason) {
    errno = reason;
    return false;
}

static bool is_regular(const struct stat *status) {
    return S_ISREG(status->st_mode) || fail_with(S_ISDIR(status->st_mode) ? EISDIR : ESPIPE);
}

nz_file nz_file_open(const char *path, size_t *size) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return NZ_NO_FILE;
    struct stat status;
    if (fstat(file, &status) != 0 || !is_regular(&status)) {
        const int reason = errno;
        (void)close(file);
        errno = reason;
        return NZ_NO_FILE;
    }
    *size = (size_t)status.st_size;
    return file;
}

nz_file nz_file_create(const char *path, const char *model) {
    struct stat old;
    if (model && stat(model, &old) != 0)
        return NZ_NO_FILE;
    const int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, model ? 0600 : 0666);
    if (file < 0 || !model)
        return file;
    /* Any of these may be refused: a user can choose only among their own groups, only root can
     * give a file away, and some file systems have no permissions to set. */
    (void)!fchown(file, (uid_t)-1, old.st_gid);
    (void)fchmod(file, old.st_mode & 0777);
    (void)!fchown(file, old.st_uid, (gid_t)-1);
    return file;
}

ptrdiff_t nz_file_read(nz_file file, size_t offset, void *to, size_t count) {
    return pread(file, to, count, (off_t)offset);
}

ptrdiff_t nz_file_write(nz_file file, const void *data, size_t count) {
    return write(file, data, count);
}

bool nz_file_sync(nz_file file) {
#ifdef F_FULLFSYNC
    /* On macOS, fsync leaves the data in the drive's cache. Not every file system can do better. */
    if (fcntl(file, F_FULLFSYNC) == 0)
        return true;
    if (errno != ENOTSUP && errno != ENOTTY && errno != EINVAL)
        return false;
#endif
    return fsync(file) == 0;
}

bool nz_file_close(nz_file file) {
    return close(file) == 0;
}

void *nz_file_map(nz_file file, size_t size) {
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    return data == MAP_FAILED ? NULL : data;
}

void nz_file_unmap(void *data, size_t size) {
    (void)munmap(data, size);
}

/* Unlike realpath, this also works when the last link points to nothing. */
static bool follow_links(char path[NZ_PATH_BYTES]) {
    enum { MOST_LINKS = 40 }; /* as in Linux */
    for (int links = 0; links <= MOST_LINKS; links++) {
        char next[NZ_PATH_BYTES];
        const ssize_t length = readlink(path, next, sizeof next);
        if (length < 0) /* EINVAL says that this is no link. */
            return errno == EINVAL || errno == ENOENT;
        const size_t kept = next[0] == '/' ? 0 : nz_path_folder_length(path);
        if (kept + (size_t)length >= NZ_PATH_BYTES)
            return fail_with(ENAMETOOLONG);
        memcpy(path + kept, next, (size_t)length);
        path[kept + (size_t)length] = '\0';
    }
    return fail_with(ELOOP);
}

bool nz_path_target(const char *path, char target[NZ_PATH_BYTES], bool *exists) {
    if (strlen(path) >= NZ_PATH_BYTES)
        return fail_with(ENAMETOOLONG);
    struct stat status;
    *exists = stat(path, &status) == 0;
    if (*exists ? !is_regular(&status) || access(path, W_OK) != 0 : errno != ENOENT)
        return false;
    memcpy(target, path, strlen(path) + 1);
    return follow_links(target);
}

size_t nz_path_folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

bool nz_path_replace(const char *from, const char *to) {
    if (rename(from, to) != 0)
        return false;
    /* If the folder cannot be synced, a power cut can at worst bring back the whole old file. */
    char name[NZ_PATH_BYTES + 1];
    (void)snprintf(name, sizeof name, "%.*s.", (int)nz_path_folder_length(to), to);
    const int folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)nz_file_sync(folder);
        (void)close(folder);
    }
    return true;
}

void nz_path_remove(const char *path) {
    (void)unlink(path);
}

uint64_t nz_process_id(void) {
    return (uint64_t)getpid();
}
