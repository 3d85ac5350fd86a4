#include "backend/backend.h"
#include "backend/engine.h"
#include "index/make.h"
#include "search/nearest.h"

static nearz_status build(const nearz_points *points, const nearz_build_options *options,
                          struct nz_monitor *monitor, nearz_index **index) {
    const struct nz_make_options how = {
        .choose_engine = options->engine == NEARZ_ENGINE_AUTO ? nz_choose_engine : NULL};
    return nz_index_make(points, options, how, monitor, index);
}

static nearz_status nearest(const nearz_index *index, const nearz_points *queries,
                            enum nz_self self, size_t first, const nearz_search_options *options,
                            const nearz_table *table) {
    struct nz_search search;
    const struct nz_workload workload = {table->k, options->max_distance};
    nearz_status status = nz_choose_index(&index, queries, table->rows, options, workload);
    if (status || (status = nz_search_start(&search, index, queries, options)))
        return status;
    search.monitor.total = table->rows;
    return nz_search_end(&search,
                         nz_search_step(&search, nz_fill_table(&search, self, first, table)));
}

static nearz_status copy_rows(const nearz_index *index, void *rows) {
    nz_index_copy_points(index, rows, NULL, 0);
    return NEARZ_OK;
}

static nearz_status require_cpu(const char *what) {
    (void)what;
    return NEARZ_OK;
}

const struct nz_backend nz_backend_cpu = {build,          nearest,       copy_rows,
                                          nz_index_bytes, nz_index_free, require_cpu};
