/* The functions of nearz/common.h, nearz/metrics.h and nearz/search.h. */
#include "api/check.h"
#include "base/memory.h"

const nearz_error *nearz_last_error(void) {
    return nz_last_error();
}

const char *nearz_error_message(void) {
    return nz_last_error()->message;
}

void nearz_free(void *array) {
    nz_free(array);
}

unsigned nearz_default_threads(void) {
    return nz_default_threads();
}

void nearz_set_default_threads(unsigned threads) {
    nz_set_default_threads(threads);
}

const char *nearz_version(void) {
    return NEARZ_VERSION;
}

const char *nearz_instruction_set(void) {
    return nz_kernels_isa();
}

const nearz_metric_info *nearz_describe_metric(nearz_metric metric) {
    const struct nz_metric *described = nz_describe_metric(metric);
    return described ? &described->info : NULL;
}

const char *nearz_unit_name(size_t number) {
    return nz_unit_name(number);
}

nearz_type nearz_result_type(nearz_type points, nearz_type queries) {
    return nz_result_type(points, queries);
}

void nearz_search_options_init(nearz_search_options *options, size_t size) {
    static const nearz_search_options defaults = NZ_SEARCH_DEFAULTS;
    if (options && size == sizeof defaults) /* A constant size makes the common case quick. */
        *options = defaults;
    else
        nz_write_options(options, size, &defaults, sizeof defaults);
}
