/* Asks nearz one query a call, as a loop in a C program would. Python calls this through ctypes. */
#include <nearz/nearz.h>

static nearz_type type_of(size_t value_bytes) {
    return value_bytes == sizeof(float) ? NEARZ_FLOAT32 : NEARZ_FLOAT64;
}

/* Returns NULL on failure. */
nearz_index *build_index(const void *data, size_t count, size_t dims, size_t value_bytes) {
    const nearz_points points = {data, count, dims, type_of(value_bytes)};
    nearz_build_options options = nearz_build_defaults();
    options.threads = 1;
    nearz_index *index = NULL;
    return nearz_index_build(&points, &options, &index) == NEARZ_OK ? index : NULL;
}

nearz_status ask_one_by_one(const nearz_index *index, const char *queries, size_t count,
                            size_t dims, size_t value_bytes, size_t k, char *distances,
                            int64_t *ids) {
    nearz_status status = NEARZ_OK;
    for (size_t row = 0; row < count && status == NEARZ_OK; row++) {
        const nearz_type type = type_of(value_bytes);
        const nearz_points query = {queries + row * dims * value_bytes, 1, dims, type};
        const nearz_table table = {distances + row * k * value_bytes, ids + row * k, 1, k, type};
        status = nearz_query(index, &query, NULL, &table);
    }
    return status;
}
