#include "search/nearest.h"

#include "base/memory.h"

void nz_ask_nearest(struct nz_run *run, struct nz_nearest *nearest, enum nz_self self, size_t k) {
    const struct nz_search *search = run->search;
    nearest->k = k;
    nearest->wanted = nz_min(k + (self == NZ_SELF_LEFT_OUT), nz_index_count(search->index));
    run->neighbours = run->question.wanted = nearest->wanted;
    run->question.kernels = search->kernels->nearest;
    run->question.parameters = nearest;
    run->question.self = self;
    run->question.limit = nz_search_limit(search, search->options.max_distance);
}

static void fill_missing(const nearz_table *table, size_t row, size_t marker) {
    for (size_t slot = row * table->k; slot < (row + 1) * table->k; slot++) {
        table->ids[slot] = (int64_t)marker;
        nz_set_value(table->distances, table->type, slot, INFINITY);
    }
}

/* Kernels write no row for a removed point. */
static void fill_removed(const nearz_index *index, size_t first, const nearz_table *table) {
    uint8_t live[1024];
    for (size_t row = 0; row < table->rows; row++) {
        if (row % sizeof live == 0)
            nz_index_mark_live(index, first + row, nz_min(sizeof live, table->rows - row), live);
        if (!live[row % sizeof live])
            fill_missing(table, row, index->cloud.id_count);
    }
}

/* The table has the type of the arithmetic, and `space` says what to report in it. */
static bool search_table(struct nz_search *search, const struct nz_space *space, enum nz_self self,
                         size_t first, const nearz_table *table) {
    const nearz_index *index = search->index;
    if (table->rows == 0 || nz_index_count(index) == 0) {
        for (size_t row = 0; row < table->rows; row++)
            fill_missing(table, row, index->cloud.id_count);
        return true;
    }
    struct nz_run run = {search, .question = nz_search_question(search, first, table->rows)};
    struct nz_nearest nearest = {.table = {table->ids, table->distances}};
    nz_ask_nearest(&run, &nearest, self, table->k);
    run.question.space = space;
    const bool done = nz_run(&run);
    if (done && search->own && index->changes)
        fill_removed(index, first, table);
    return done;
}

bool nz_fill_table(struct nz_search *search, enum nz_self self, size_t first,
                   const nearz_table *table) {
    if (!nz_search_narrows(search))
        return search_table(search, &search->space, self, first, table);
    const size_t slots = table->rows * table->k;
    double local[NZ_LOCAL_VALUES];
    double *doubles = slots <= NZ_LOCAL_VALUES ? local : nz_alloc(slots, sizeof *doubles);
    const nearz_table in_doubles = {doubles, table->ids, table->rows, table->k, NEARZ_FLOAT64};
    const bool done = doubles && search_table(search, &search->space, self, first, &in_doubles);
    if (done)
        nz_narrow(doubles, slots, table->distances);
    if (doubles != local)
        nz_free(doubles);
    return done;
}

bool nz_fill_unrooted(struct nz_search *search, enum nz_self self, const nearz_table *table) {
    struct nz_space space = search->space;
    space.report = NZ_REPORT_UNROOTED;
    return search_table(search, &space, self, 0, table);
}
