/* The one interface to the operating system. os_posix.c and os_win32.c each implement all of it,
 * and the rest of the library uses only standard C. */
#ifndef NZ_BASE_OS_H
#define NZ_BASE_OS_H

#include "base/common.h"

/* ---- Threads ---- */

#ifdef _WIN32
/* SRWLOCK, CONDITION_VARIABLE and INIT_ONCE are each one pointer that starts as NULL. */
typedef void *nz_mutex, *nz_condition, *nz_once;
#define NZ_MUTEX_INIT NULL
#define NZ_CONDITION_INIT NULL
#define NZ_ONCE_INIT NULL
#else
#include <pthread.h>
typedef pthread_mutex_t nz_mutex;
typedef pthread_cond_t nz_condition;
typedef pthread_once_t nz_once;
#define NZ_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define NZ_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define NZ_ONCE_INIT PTHREAD_ONCE_INIT
#endif

void nz_run_once(nz_once *once, void (*run)(void));

bool nz_mutex_try_lock(nz_mutex *mutex);
void nz_mutex_lock(nz_mutex *mutex);
void nz_mutex_unlock(nz_mutex *mutex);

/* Forgets any waiting threads, as a forked child must. */
void nz_condition_reset(nz_condition *condition);
void nz_condition_wait(nz_condition *condition, nz_mutex *mutex);
void nz_condition_wait_for(nz_condition *condition, nz_mutex *mutex, uint64_t nanoseconds);
void nz_condition_wake_one(nz_condition *condition);
void nz_condition_wake_all(nz_condition *condition);

/* Starts a thread that lives as long as the process, and that leaves signals to the program's own
 * threads. Returns false if the system refuses. */
bool nz_start_thread(void (*run)(void), size_t stack_bytes);

/* Registers handlers as pthread_atfork does. Any may be NULL. Returns false if memory runs out. */
bool nz_at_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void));

/* Offers this CPU to any thread that is waiting for it. */
void nz_yield(void);

/* Sleeps for a moment, between two looks at something that another thread will change. */
void nz_pause(void);

/* Nanoseconds on a monotonic clock. */
uint64_t nz_now(void);

/* ---- CPUs and memory ---- */

/* The CPUs that a thread may run on. All zero where threads do not inherit this from their creator,
 * and so have no need to pass it on. */
struct nz_affinity {
    uint64_t cpus[16];
};

void nz_affinity_get(struct nz_affinity *affinity);
void nz_affinity_set(const struct nz_affinity *affinity);

/* The CPUs that the calling thread can keep busy, given its affinity and its container's quota. */
unsigned nz_usable_cpus(void);

/* The memory and swap that the process could still fill, given its container's limits. Callers want
 * nz_memory_fits() in memory.h, which allows for what is already promised. */
size_t nz_free_bytes(void);

/* How much of an allocated array nz_free_bytes() still counts as free. Linux takes a page only when
 * it is first written. */
size_t nz_unbacked_bytes(const void *memory, size_t bytes);

void nz_prefer_huge_pages(void *memory, size_t bytes);

/* ---- Files ----
 * Paths are UTF-8 on Windows. A function that fails leaves the reason in errno. */

#ifdef _WIN32
typedef void *nz_file;
#define NZ_NO_FILE NULL
#else
typedef int nz_file;
#define NZ_NO_FILE (-1)
#endif

/* Opens a regular file for reading, or returns NZ_NO_FILE. */
nz_file nz_file_open(const char *path, size_t *size);

/* Creates a file for writing, which must not exist yet. If `model` is not NULL, the new file takes
 * that file's permissions and, as far as this process may, its owner. */
nz_file nz_file_create(const char *path, const char *model);

/* Each moves up to `count` bytes, which is at most 2^30, and returns how many it moved, or -1.
 * Several threads may read one file at once. */
ptrdiff_t nz_file_read(nz_file file, size_t offset, void *to, size_t count);
ptrdiff_t nz_file_write(nz_file file, const void *data, size_t count);

/* Returns once the file's contents would survive a power cut. */
bool nz_file_sync(nz_file file);
bool nz_file_close(nz_file file);

/* Maps a file for reading, or returns NULL. The mapping outlives the open file. */
void *nz_file_map(nz_file file, size_t size);
void nz_file_unmap(void *data, size_t size);

/* The longest path, with its final zero: PATH_MAX on Linux. */
enum { NZ_PATH_BYTES = 4096 };

/* Finds the file that writing to `path` would reach, following links even if they dangle. Fails if
 * that exists but is not a regular file that this process may write. */
bool nz_path_target(const char *path, char target[NZ_PATH_BYTES], bool *exists);

/* The length of a path up to and including its last separator. */
size_t nz_path_folder_length(const char *path);

/* Renames a file over another in one step, and tries to make the change survive a power cut. */
bool nz_path_replace(const char *from, const char *to);
void nz_path_remove(const char *path);

uint64_t nz_process_id(void);

#endif
