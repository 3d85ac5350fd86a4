#include "search/pairs.h"

#include "base/memory.h"
#include "index/make.h"
#include "search/within.h"

/* Writes the first id of each pair, which the lists have only as their row. */
struct expansion {
    const nearz_lists *lists;
    int64_t *first;
    const uint32_t *ids; /* of the rows, if those go by position */
};

enum { EXPANDED_ROWS = 4096 };

static void expand_rows(void *context, size_t task, unsigned thread) {
    (void)thread;
    const struct expansion *expansion = context;
    const int64_t *offsets = expansion->lists->offsets;
    const size_t end = nz_min((task + 1) * EXPANDED_ROWS, expansion->lists->rows);
    int64_t *first = expansion->first;
    int64_t *second = expansion->lists->ids;
    for (size_t row = task * EXPANDED_ROWS; row < end; row++) {
        const int64_t id = expansion->ids ? expansion->ids[row] : (int64_t)row;
        for (int64_t at = offsets[row], stop = offsets[row + 1]; at < stop; at++) {
            const int64_t other = second[at];
            first[at] = id < other ? id : other;
            second[at] = id < other ? other : id;
        }
    }
}

static nearz_status list_pairs(struct nz_search *search, double radius, nearz_pair_list *result) {
    const struct nz_cloud *cloud = &search->index->cloud;
    struct nz_run run = {search, .question = nz_search_question(search, 0, search->queries.count)};
    const bool by_position =
        search->options.order == NEARZ_ORDER_ANY && cloud->nodes && !cloud->live;
    run.question.self = by_position ? NZ_SELF_PAIRED_BY_POSITION : NZ_SELF_PAIRED;
    if (search->options.order == NEARZ_ORDER_DISTANCE)
        search->options.order = NEARZ_ORDER_ID;
    const size_t bytes_each = 2 * sizeof(int64_t) + nz_distance_bytes(search);
    nearz_lists lists = {0};
    nearz_status status = nz_list_balls(run, (nearz_radii){&radius, 1}, NULL, bytes_each, &lists);
    *result = (nearz_pair_list){0, NULL, lists.ids, lists.distances, lists.type};
    if (!status) {
        result->count = (size_t)lists.offsets[lists.rows];
        result->first = nz_alloc(result->count, sizeof *result->first);
        struct expansion expansion = {&lists, result->first, by_position ? cloud->ids : NULL};
        status = !result->first
                     ? nz_refuse_size(result->count, bytes_each)
                     : nz_search_step(search, nz_parallel(nz_search_team(search, result->count),
                                                          nz_ceil_div(lists.rows, EXPANDED_ROWS),
                                                          expand_rows, &expansion));
    }
    nz_free(lists.offsets);
    return status;
}

/* With more ids than this to each remaining point, a new index costs less than a row for each id.
 */
enum { IDS_PER_POINT = 8 };

/* Searches a new index of the remaining `rows`, whose `ids` rise as their new ones do. */
static nearz_status list_renumbered(struct nz_search *search, const nearz_points *rows,
                                    const uint32_t *ids, const uint8_t *mask, double radius,
                                    nearz_pair_list *result) {
    nearz_search_options options = search->options;
    options.mask = mask;
    nearz_index *index = NULL;
    struct nz_search renumbered;
    nearz_status status = nz_index_make(rows, &search->index->options,
                                        (struct nz_make_options){.in_range = true}, NULL, &index);
    if (!status && !(status = nz_search_start(&renumbered, index, NULL, &options))) {
        /* The new search makes all the reports. */
        search->monitor.callback = NULL;
        status = nz_search_end(&renumbered, list_pairs(&renumbered, radius, result));
    }
    for (size_t i = 0; !status && i < result->count; i++) {
        result->first[i] = ids[result->first[i]];
        result->second[i] = ids[result->second[i]];
    }
    nz_index_free(index);
    return status;
}

nearz_status nz_list_pairs(struct nz_search *search, double radius, nearz_pair_list *result) {
    const nearz_index *index = search->index;
    const size_t count = nz_index_count(index);
    if (index->cloud.id_count <= IDS_PER_POINT * count)
        return list_pairs(search, radius, result);
    const uint8_t *by_id = search->options.mask;
    void *rows = nz_alloc(count, index->dims * nz_type_bytes(index->type));
    uint32_t *ids = nz_alloc(count, sizeof *ids + 1);
    nearz_status status = nz_search_step(search, rows && ids);
    if (rows && ids) {
        nz_index_copy_points(index, rows, ids, sizeof *ids);
        uint8_t *mask = (uint8_t *)(ids + count);
        for (size_t row = 0; by_id && row < count; row++)
            mask[row] = by_id[ids[row]];
        status = list_renumbered(search, &(nearz_points){rows, count, index->dims, index->type},
                                 ids, by_id ? mask : NULL, radius, result);
    }
    nz_free(rows);
    nz_free(ids);
    return status;
}
