#include "support/forgery.h"

#include "support/scene.h"

#include <stdlib.h>

enum { ORIGINALS = 5 * SPACE_COUNT, MOST_IDS = 4096, MOST_QUERIES = 70, MOST_K = 40 };

static struct saved original(size_t number) {
    static const struct {
        nearz_engine engine;
        size_t count, removed;
    } kinds[] = {{NEARZ_ENGINE_ZCURVE, 150, 0},
                 {NEARZ_ENGINE_KDTREE, 600, 0},
                 {NEARZ_ENGINE_ZCURVE, 20, 0},
                 {NEARZ_ENGINE_SCAN, 270, 0},
                 {NEARZ_ENGINE_ZCURVE, 50, 2}};
    static struct saved made[ORIGINALS];
    if (!made[number].data) {
        const size_t kind = number / SPACE_COUNT;
        struct scene scene;
        open_scene(&scene, number, number % 5 ? UNIFORM : EQUAL_BLOCK, kinds[kind].count, 1);
        nearz_index *index = build_in(scene.space, &scene.points, kinds[kind].engine, 1);
        CHECK_OK(nearz_index_remove(index, (const int64_t[]){3, 49}, kinds[kind].removed));
        made[number] = save(index);
        nearz_index_free(index);
        close_scene(&scene);
    }
    return made[number];
}

/* A section, a way to alter it, two bytes of place and four of value. The last quarter of the
 * ways write a run of words. */
static void apply_edit(struct saved forged, struct saved sound, const uint8_t *edit) {
    static const uint32_t extremes[] = {0,          UINT32_MAX, 0x7f800000, 0xff800000,
                                        0x7ff00000, 0xfff00000, 0x7f7fffff, 0x7fefffff};
    enum section section = edit[0] % (SECTION_COUNT + 1);
    while (section < SECTION_COUNT && section_bytes(sound, section) == 0)
        section++;
    const bool header = section == SECTION_COUNT;
    const size_t begin = header ? COUNT_AT : section_at(sound, section);
    const size_t words = (header ? HEADER_BYTES - COUNT_AT : section_bytes(sound, section)) / 4;
    const size_t at = begin + 4 * ((edit[2] + 256U * edit[3]) % words);
    uint32_t value = 0;
    memcpy(&value, edit + 4, sizeof value);
    const uint64_t old = read_at(forged, at, 4);
    const uint64_t values[] = {value, old + value % 65 - 32, old ^ 1U << value % 32,
                               extremes[value % COUNT_OF(extremes)],
                               read_at(forged, begin + 4 * (value % words), 4)};
    const size_t run = edit[1] < 192 ? 1 : 2U << edit[1] % 11;
    for (size_t to = at; to < at + 4 * run && to < begin + 4 * words; to += 4)
        write_at(forged, to, 4, values[edit[1] % COUNT_OF(values)]);
}

/* Callers index their own arrays by ids, so those must be in range even where answers are wrong. */
static void check_ids(const int64_t *ids, size_t count, size_t limit) {
    for (size_t i = 0; i < count; i++)
        CHECK_THAT((uint64_t)ids[i] < limit, "the id %lld is out of range", (long long)ids[i]);
}

static void check_lists(nearz_status status, nearz_lists *lists, size_t limit) {
    if (!status)
        check_ids(lists->ids, (size_t)lists->offsets[lists->rows], limit);
    nearz_lists_free(lists);
}

static void search_around(const nearz_index *index, const nearz_points *queries, double radius,
                          size_t k, const nearz_search_options *options) {
    static const double zeros[MOST_IDS];
    const size_t ids = nearz_index_id_count(index);
    const nearz_points points = {NULL, ids, 0, nearz_index_type(index)};
    struct request request =
        queries ? query_request(&points, queries, k) : graph_request(&points, k);
    request.options = *options;
    const nearz_table table = make_table(&request);
    if (!try_search(index, &request, &table))
        check_ids(table.ids, table.rows * k, ids + 1);
    const nearz_radii radii = {&radius, 1};
    nearz_lists lists;
    check_lists(nearz_within(index, queries, radii, options, &lists), &lists, ids);
    if (!nearz_count(index, queries, radii, options, table.ids))
        check_ids(table.ids, table.rows, ids + 1);
    double *sums = allocate(table.rows + 2, sizeof *sums);
    const nearz_radii steps = {(const double[]){radius, radius / 2}, 2};
    (void)nearz_weigh_pairs(index, zeros, queries, NULL, steps, options, sums);
    (void)nearz_regress(index, queries, (nearz_targets){zeros, ids, 1}, NULL, options, sums);
    nearz_pair_list pairs = {0};
    if (!queries && !nearz_pairs(index, radius, options, &pairs)) {
        check_ids(pairs.first, pairs.count, ids);
        check_ids(pairs.second, pairs.count, ids);
    }
    nearz_pair_list_free(&pairs);
    free(sums);
    free_table(&table);
}

static void search_anyhow(const nearz_index *index, uint64_t dice) {
    static const double radii[] = {0, 0.02, 0.3, 3, 3e5, INFINITY};
    const size_t dims = nearz_index_dims(index);
    const size_t ids = nearz_index_id_count(index);
    uint8_t *mask = allocate(ids, 1);
    memset(mask, 0, ids / 3);
    nearz_search_options options = nearz_search_defaults();
    options.mask = scramble(dice++) % 3 ? NULL : mask;
    options.mask_count = ids;
    options.order = scramble(dice++) % 3;
    options.threads = 1;
    const size_t count = scramble(dice++) % 2 ? 2 : MOST_QUERIES;
    const nearz_points queries =
        make_queries(UNIFORM, NEARZ_FLOAT32 + scramble(dice++) % 2, count, dims);
    const double radius = radii[scramble(dice++) % COUNT_OF(radii)];
    const size_t k = 1 + scramble(dice++) % MOST_K;
    search_around(index, ids < 300 && scramble(dice) % 2 ? NULL : &queries, radius, k, &options);
    double low[MOST_DIMS];
    double high[MOST_DIMS];
    for (size_t axis = 0; axis < dims; axis++) {
        low[axis] = -radius;
        high[axis] = radius;
    }
    nearz_lists lists;
    check_lists(nearz_in_box(index, low, high, &options, &lists), &lists, ids);
    free_points(&queries);
    free(mask);
}

static void use_anyhow(nearz_index *index, uint64_t dice) {
    const size_t count = nearz_index_count(index);
    const size_t dims = nearz_index_dims(index);
    const size_t node_count = nearz_index_tree(index, NULL, NULL, NULL);
    nearz_node *nodes = allocate(node_count, sizeof *nodes);
    double *values = allocate((2 * node_count + count) * (dims + 1), sizeof *values);
    int64_t *ids = allocate(count, sizeof *ids);
    CHECK(nearz_index_tree(index, nodes, values, ids) == node_count);
    nearz_index_points(index, values, ids);
    check_ids(ids, count, nearz_index_id_count(index));
    free(save(index).data);
    search_anyhow(index, dice);
    const nearz_points more = make_points(UNIFORM, NEARZ_FLOAT32, 1 + dice % 40, dims);
    const size_t removed = count && !nearz_index_remove(index, ids, 1);
    const size_t added = nearz_index_add(index, &more) ? 0 : more.count;
    CHECK(nearz_index_count(index) == count - removed + added);
    search_anyhow(index, ~dice);
    free_points(&more);
    free(ids);
    free(values);
    free(nodes);
}

bool try_forgery(const uint8_t *recipe, size_t count) {
    const struct saved sound = original(count ? recipe[0] % ORIGINALS : 0);
    struct saved forged = copy_saved(sound.data, sound.count);
    size_t at = 1;
    for (; at + EDIT_BYTES <= count; at += EDIT_BYTES)
        apply_edit(forged, sound, recipe + at);
    reseal(&forged);
    /* A small file may rightly stand for an index whose masks and results take gigabytes. */
    const uint64_t dims = read_at(forged, DIMS_AT, 8);
    nearz_index *index = NULL;
    if (dims <= MOST_DIMS || dims > NEARZ_MAX_DIMS) {
        const nearz_status status = try_load(forged, FROM_BYTES, &index);
        CHECK(status == (index ? NEARZ_OK : NEARZ_ERROR_FORMAT));
    }
    if (index && nearz_index_id_count(index) <= MOST_IDS / 2)
        use_anyhow(index, plain_crc(recipe, count));
    const bool loaded = index;
    nearz_index_free(index);
    free(forged.data);
    return loaded;
}
