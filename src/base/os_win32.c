/* os.h for Windows 10 and later. */
#include "base/os.h"

#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00 /* NOLINT(bugprone-reserved-identifier): Windows' own name. */
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <errno.h>
#include <process.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { MILLISECOND = 1000 * 1000, SECOND = 1000 * MILLISECOND };

/* ---- Threads ---- */

static BOOL CALLBACK run_once(INIT_ONCE *once, void *run, void **result) {
    (void)once;
    (void)result;
    ((void (*)(void))run)();
    return TRUE;
}

void nz_run_once(nz_once *once, void (*run)(void)) {
    (void)InitOnceExecuteOnce((INIT_ONCE *)once, run_once, (void *)run, NULL);
}

bool nz_mutex_try_lock(nz_mutex *mutex) {
    return TryAcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void nz_mutex_lock(nz_mutex *mutex) {
    AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void nz_mutex_unlock(nz_mutex *mutex) {
    ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void nz_condition_reset(nz_condition *condition) {
    InitializeConditionVariable((CONDITION_VARIABLE *)condition);
}

void nz_condition_wait(nz_condition *condition, nz_mutex *mutex) {
    (void)SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex, INFINITE, 0);
}

void nz_condition_wait_for(nz_condition *condition, nz_mutex *mutex, uint64_t nanoseconds) {
    (void)SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)mutex,
                                    (DWORD)nz_ceil_div(nanoseconds, MILLISECOND), 0);
}

void nz_condition_wake_one(nz_condition *condition) {
    WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void nz_condition_wake_all(nz_condition *condition) {
    WakeAllConditionVariable((CONDITION_VARIABLE *)condition);
}

static unsigned __stdcall run_thread(void *run) {
    ((void (*)(void))run)();
    return 0;
}

bool nz_start_thread(void (*run)(void), size_t stack_bytes) {
    /* The thread outlives any FreeLibrary, so its code must stay loaded. */
    HMODULE module = NULL;
    (void)GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                             (const wchar_t *)run, &module);
    const uintptr_t thread = _beginthreadex(NULL, (unsigned)stack_bytes, run_thread, (void *)run,
                                            STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    return thread && CloseHandle((HANDLE)thread); /* NOLINT(performance-no-int-to-ptr) */
}

/* Windows has no fork. */
bool nz_at_fork(void (*prepare)(void), void (*in_parent)(void), void (*in_child)(void)) {
    (void)prepare;
    (void)in_parent;
    (void)in_child;
    return true;
}

void nz_yield(void) {
    (void)SwitchToThread();
}

/* Sleep would last a whole tick of 15.6 ms. A precise timer, new in 2018, takes about 0.5 ms. */
void nz_pause(void) {
    enum { HIGH_RESOLUTION = 2 }; /* CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, which older SDKs lack */
    const LARGE_INTEGER after_20_microseconds = {.QuadPart = -200};
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    if (timer && SetWaitableTimer(timer, &after_20_microseconds, 0, NULL, NULL, FALSE))
        (void)WaitForSingleObject(timer, INFINITE);
    else
        Sleep(1);
    if (timer)
        (void)CloseHandle(timer);
}

uint64_t nz_now(void) {
    LARGE_INTEGER ticks;
    LARGE_INTEGER rate;
    (void)QueryPerformanceCounter(&ticks);
    (void)QueryPerformanceFrequency(&rate);
    return (uint64_t)(ticks.QuadPart / rate.QuadPart * SECOND +
                      ticks.QuadPart % rate.QuadPart * SECOND / rate.QuadPart);
}

/* ---- CPUs and memory ---- */

/* A new thread takes the affinity of its process, not that of its creator. */
void nz_affinity_get(struct nz_affinity *affinity) {
    memset(affinity, 0, sizeof *affinity);
}

void nz_affinity_set(const struct nz_affinity *affinity) {
    (void)affinity;
}

/* A container is a job object. Its CPU cap is in ten-thousandths of the whole machine. */
static size_t job_cpus(size_t machine_cpus) {
    JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate = {0};
    const DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
    if (!QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &rate, sizeof rate,
                                   NULL) ||
        (rate.ControlFlags & capped) != capped)
        return machine_cpus;
    return nz_ceil_div(rate.CpuRate * machine_cpus, 10000);
}

unsigned nz_usable_cpus(void) {
    const size_t machine_cpus = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    size_t cpus = job_cpus(machine_cpus);
    /* A mask covers one group of up to 64 CPUs, so it counts only if it has been narrowed. */
    DWORD_PTR own = 0;
    DWORD_PTR all = 0;
    if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own && own != all)
        cpus = nz_min(cpus, (size_t)__builtin_popcountll(own));
    return (unsigned)nz_max(cpus, 1);
}

/* What this process can still commit, which allows for its job's limit. */
size_t nz_free_bytes(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    return GlobalMemoryStatusEx(&status) ? status.ullAvailPageFile : SIZE_MAX;
}

/* Windows commits memory as it is allocated. */
size_t nz_unbacked_bytes(const void *memory, size_t bytes) {
    (void)memory;
    (void)bytes;
    return 0;
}

/* Large pages need a privilege that programs seldom have. */
void nz_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory;
    (void)bytes;
}

/* ---- Files ---- */

enum { SHARED = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static bool fail_with(int reason) {
    errno = reason;
    return false;
}

static int last_error_as_errno(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME:
        return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE:
        return EACCES;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return EEXIST;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE:
    case ERROR_INSUFFICIENT_BUFFER:
        return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION:
        return EILSEQ;
    case ERROR_INVALID_NAME:
        return EINVAL;
    case ERROR_TOO_MANY_OPEN_FILES:
        return EMFILE;
    case ERROR_WRITE_PROTECT:
        return EROFS;
    default:
        return EIO;
    }
}

/* Passes on the result of a Windows call, and sets errno if it failed. */
static bool succeeded(bool result) {
    return result || fail_with(last_error_as_errno());
}

struct wide_path {
    wchar_t text[NZ_PATH_BYTES];
};

/* Makes a path absolute and gives it the prefix \\?\, without which it is limited to 260 units. */
static bool widen(const char *path, struct wide_path *wide) {
    enum { PREFIX = 8 }; /* the length of \\?\UNC\ */
    struct wide_path given;
    wchar_t *full = wide->text + PREFIX;
    if (!*path)
        return fail_with(ENOENT);
    if (!succeeded(MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, given.text,
                                       NZ_PATH_BYTES)))
        return false;
    const DWORD length = GetFullPathNameW(given.text, NZ_PATH_BYTES - PREFIX, full, NULL);
    if (!succeeded(length))
        return false;
    if (length >= NZ_PATH_BYTES - PREFIX)
        return fail_with(ENAMETOOLONG);
    const wchar_t *prefix = L"\\\\?\\";
    if (wcsncmp(full, prefix, 4) == 0 || wcsncmp(full, L"\\\\.\\", 4) == 0) {
        prefix = L"";
    } else if (wcsncmp(full, L"\\\\", 2) == 0) { /* a folder on a server */
        prefix = L"\\\\?\\UNC\\";
        full += 2;
    }
    wmemmove(wide->text + wcslen(prefix), full, wcslen(full) + 1);
    wmemcpy(wide->text, prefix, wcslen(prefix));
    return true;
}

static nz_file open_wide(const struct wide_path *path, DWORD access, DWORD creation, DWORD flags,
                         SECURITY_ATTRIBUTES *security) {
    HANDLE file = CreateFileW(path->text, access, SHARED, security, creation, flags, NULL);
    return succeeded(file != INVALID_HANDLE_VALUE) ? file : NZ_NO_FILE;
}

static bool has_attribute(const struct wide_path *path, DWORD attribute) {
    const DWORD attributes = GetFileAttributesW(path->text);
    return attributes != INVALID_FILE_ATTRIBUTES && attributes & attribute;
}

/* Opens what exists, and refuses a folder, a pipe or a device. */
static nz_file open_regular(const struct wide_path *path, DWORD access) {
    const bool is_folder = has_attribute(path, FILE_ATTRIBUTE_DIRECTORY);
    if (is_folder || (access & GENERIC_WRITE && has_attribute(path, FILE_ATTRIBUTE_READONLY))) {
        errno = is_folder ? EISDIR : EACCES;
        return NZ_NO_FILE;
    }
    nz_file file = open_wide(path, access, OPEN_EXISTING, 0, NULL);
    if (file == NZ_NO_FILE || GetFileType(file) == FILE_TYPE_DISK)
        return file;
    (void)CloseHandle(file);
    errno = ESPIPE;
    return NZ_NO_FILE;
}

nz_file nz_file_open(const char *path, size_t *size) {
    struct wide_path wide;
    nz_file file = widen(path, &wide) ? open_regular(&wide, GENERIC_READ) : NZ_NO_FILE;
    LARGE_INTEGER bytes = {0};
    if (file != NZ_NO_FILE && !succeeded(GetFileSizeEx(file, &bytes))) {
        (void)CloseHandle(file);
        return NZ_NO_FILE;
    }
    *size = (size_t)bytes.QuadPart;
    return file;
}

/* Returns the list of who may use a file, to be freed, or NULL if its file system keeps none. */
static void *read_access_list(const struct wide_path *path) {
    DWORD bytes = 0;
    (void)GetFileSecurityW(path->text, DACL_SECURITY_INFORMATION, NULL, 0, &bytes);
    void *list = bytes ? malloc(bytes) : NULL;
    if (list && GetFileSecurityW(path->text, DACL_SECURITY_INFORMATION, list, bytes, &bytes))
        return list;
    free(list);
    return NULL;
}

nz_file nz_file_create(const char *path, const char *model) {
    struct wide_path wide;
    if (model && !widen(model, &wide))
        return NZ_NO_FILE;
    SECURITY_ATTRIBUTES security = {sizeof security, model ? read_access_list(&wide) : NULL, FALSE};
    nz_file file =
        widen(path, &wide) ? open_wide(&wide, GENERIC_WRITE, CREATE_NEW, 0, &security) : NZ_NO_FILE;
    free(security.lpSecurityDescriptor);
    return file;
}

ptrdiff_t nz_file_read(nz_file file, size_t offset, void *to, size_t count) {
    OVERLAPPED place = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
    DWORD moved = 0;
    const bool read = ReadFile(file, to, (DWORD)count, &moved, &place);
    return succeeded(read || GetLastError() == ERROR_HANDLE_EOF) ? (ptrdiff_t)moved : -1;
}

ptrdiff_t nz_file_write(nz_file file, const void *data, size_t count) {
    DWORD moved = 0;
    return succeeded(WriteFile(file, data, (DWORD)count, &moved, NULL)) ? (ptrdiff_t)moved : -1;
}

bool nz_file_sync(nz_file file) {
    return succeeded(FlushFileBuffers(file));
}

bool nz_file_close(nz_file file) {
    return succeeded(CloseHandle(file));
}

void *nz_file_map(nz_file file, size_t size) {
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READONLY, 0, 0, NULL);
    void *data = mapping ? MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, size) : NULL;
    (void)succeeded(data);
    if (mapping)
        (void)CloseHandle(mapping);
    return data;
}

void nz_file_unmap(void *data, size_t size) {
    (void)size;
    (void)UnmapViewOfFile(data);
}

bool nz_path_target(const char *path, char target[NZ_PATH_BYTES], bool *exists) {
    struct wide_path wide;
    if (!widen(path, &wide))
        return false;
    nz_file file = open_regular(&wide, GENERIC_WRITE);
    *exists = file != NZ_NO_FILE;
    if (!*exists && errno != ENOENT)
        return false;
    if (has_attribute(&wide, FILE_ATTRIBUTE_REPARSE_POINT)) {
        /* Only an open file can be asked where a link led, so a missing one is made for a moment.
         */
        if (!*exists)
            file = open_wide(&wide, DELETE, OPEN_ALWAYS, 0, NULL);
        if (file == NZ_NO_FILE)
            return false;
        const DWORD length = GetFinalPathNameByHandleW(file, wide.text, NZ_PATH_BYTES, 0);
        const bool found = succeeded(length) && (length < NZ_PATH_BYTES || fail_with(ENAMETOOLONG));
        if (!*exists)
            (void)SetFileInformationByHandle(file, FileDispositionInfo,
                                             &(FILE_DISPOSITION_INFO){TRUE},
                                             sizeof(FILE_DISPOSITION_INFO));
        (void)CloseHandle(file);
        if (!found)
            return false;
    } else if (*exists) {
        (void)CloseHandle(file);
    }
    return succeeded(WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide.text, -1, target,
                                         NZ_PATH_BYTES, NULL, NULL));
}

/* The paths from nz_path_target are absolute, and have only backslashes. */
size_t nz_path_folder_length(const char *path) {
    const char *separator = strrchr(path, '\\');
    return separator ? (size_t)(separator + 1 - path) : 0;
}

/* Renames as POSIX does, so that those who have the old file open keep it. Only NTFS can. */
static bool rename_over_open_file(const struct wide_path *from, const struct wide_path *to) {
    /* FileRenameInfoEx, its flags and its struct, which older SDKs lack. */
    enum { RENAME_INFO_EX = 22, REPLACE_IF_EXISTS = 1, POSIX_SEMANTICS = 2 };
    struct {
        DWORD flags;
        HANDLE root;
        DWORD name_bytes;
        struct wide_path name;
    } request = {REPLACE_IF_EXISTS | POSIX_SEMANTICS, NULL,
                 (DWORD)(wcslen(to->text) * sizeof(wchar_t)), *to};
    nz_file file = open_wide(from, DELETE, OPEN_EXISTING, FILE_FLAG_WRITE_THROUGH, NULL);
    if (file == NZ_NO_FILE)
        return false;
    const bool renamed = SetFileInformationByHandle(file, (FILE_INFO_BY_HANDLE_CLASS)RENAME_INFO_EX,
                                                    &request, sizeof request);
    (void)CloseHandle(file);
    return renamed;
}

bool nz_path_replace(const char *from, const char *to) {
    struct wide_path wide_from;
    struct wide_path wide_to;
    return widen(from, &wide_from) && widen(to, &wide_to) &&
           (rename_over_open_file(&wide_from, &wide_to) ||
            succeeded(MoveFileExW(wide_from.text, wide_to.text,
                                  MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)));
}

void nz_path_remove(const char *path) {
    struct wide_path wide;
    if (widen(path, &wide))
        (void)DeleteFileW(wide.text);
}

uint64_t nz_process_id(void) {
    return GetCurrentProcessId();
}
