/* Paths, replacing files, and CPU limits on Windows. */
#include "base/os.h"
#include "support/saved.h"

#include <windows.h>

#include <errno.h>
#include <stdio.h>

static nearz_index *build_uniform(size_t count) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT64, count, 2);
    nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE, 1);
    free_points(&points);
    return index;
}

static nearz_status save_uniform(size_t count, const char *path) {
    nearz_index *index = build_uniform(count);
    const nearz_status status = nearz_index_save(index, path, NULL);
    const int reason = errno;
    nearz_index_free(index);
    errno = reason;
    return status;
}

static size_t count_in_file(const char *path) {
    nearz_index *index = NULL;
    CHECK_OK(nearz_index_load(path, NULL, &index));
    const size_t count = nearz_index_count(index);
    nearz_index_free(index);
    return count;
}

static void paths_are_utf8(void) {
    static const char path[] = "./\xc3\xa9\xe7\x82\xb9\xf0\x9f\x8c\x8d.nearz";
    CHECK_OK(save_uniform(10, path));
    CHECK_OK(save_uniform(20, path));
    CHECK(count_in_file(path) == 20 && DeleteFileW(L"\u00e9\u70b9\U0001f30d.nearz"));
    CHECK(save_uniform(10, "\xe9.nearz") == NEARZ_ERROR_IO && errno == EILSEQ);
}

static void paths_may_be_longer_than_260(void) {
    char folder[MAX_PATH] = {0};
    char path[2 * MAX_PATH];
    memset(folder, 'f', 100);
    CHECK(CreateDirectoryA(folder, NULL));
    (void)snprintf(path, sizeof path, "%s/%s%s", folder, folder, folder);
    CHECK_OK(save_uniform(10, path));
    CHECK(count_in_file(path) == 10);
    nz_path_remove(path);
    CHECK(RemoveDirectoryA(folder));
}

static void only_a_writable_file_is_replaced(void) {
    CHECK_OK(save_uniform(10, "index"));
    CHECK(SetFileAttributesA("index", FILE_ATTRIBUTE_READONLY));
    CHECK(save_uniform(20, "index") == NEARZ_ERROR_IO && errno == EACCES);
    CHECK(count_in_file("index") == 10);
    CHECK(SetFileAttributesA("index", FILE_ATTRIBUTE_NORMAL) && DeleteFileA("index"));
    CHECK(save_uniform(10, "NUL") == NEARZ_ERROR_IO);
    CHECK(save_uniform(10, "") == NEARZ_ERROR_IO && errno == ENOENT);
}

/* Whether a mapped file can be replaced depends on the file system. Neither index may be hurt. */
static void saving_over_a_mapped_file_works_or_changes_nothing(void) {
    CHECK_OK(save_uniform(5000, "index"));
    nearz_file_options options = nearz_file_defaults();
    options.map = true;
    nearz_index *mapped = NULL;
    CHECK_OK(nearz_index_load("index", &options, &mapped));
    const struct saved before = save(mapped);
    const nearz_status status = save_uniform(20, "index");
    CHECK(!status || (status == NEARZ_ERROR_IO && errno == EACCES));
    CHECK(count_in_file("index") == (status ? 5000 : 20));
    const struct saved after = save(mapped);
    CHECK(after.count == before.count && memcmp(after.data, before.data, after.count) == 0);
    free(before.data);
    free(after.data);
    nearz_index_free(mapped);
    CHECK_OK(save_uniform(30, "index"));
    CHECK(count_in_file("index") == 30 && DeleteFileA("index"));
}

static void the_default_threads_follow_the_affinity(void) {
    DWORD_PTR own = 0;
    DWORD_PTR all = 0;
    CHECK(GetProcessAffinityMask(GetCurrentProcess(), &own, &all));
    CHECK(SetProcessAffinityMask(GetCurrentProcess(), own & -own) && nz_usable_cpus() == 1);
    CHECK(SetProcessAffinityMask(GetCurrentProcess(), own));
    CHECK(nz_usable_cpus() >= (unsigned)__builtin_popcountll(own));
}

/* The folder can be removed at the end only if no temporary file was left in it. */
void run_tests(void) {
    CHECK(CreateDirectoryA(own_path(), NULL) && SetCurrentDirectoryA(own_path()));
    RUN(paths_are_utf8);
    RUN(paths_may_be_longer_than_260);
    RUN(only_a_writable_file_is_replaced);
    RUN(saving_over_a_mapped_file_works_or_changes_nothing);
    RUN(the_default_threads_follow_the_affinity);
    CHECK(SetCurrentDirectoryA("..") && RemoveDirectoryA(own_path()));
}
