/* Saving and loading, and files that are not what was saved. */
#include "base/crc.h"
#include "support/forgery.h"
#include "support/scene.h"

#include <errno.h>
#include <stdlib.h>

static void checksums_are_crc32c(void) {
    enum { CHUNK = 203, CHUNKS = 2 * NZ_CRC_INTERLEAVED + 3 };
    uint32_t sums[CHUNKS];
    nz_crc_chunks("123456789", 9, 9, sums);
    CHECK(sums[0] == 0xe3069283 && plain_crc("123456789", 9) == 0xe3069283);
    uint8_t data[CHUNKS * CHUNK - 5];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)scramble(i);
    nz_crc_chunks(data, sizeof data, CHUNK, sums);
    for (size_t i = 0; i < CHUNKS; i++)
        CHECK(sums[i] == plain_crc(data + i * CHUNK, i + 1 < CHUNKS ? CHUNK : CHUNK - 5));
}

static void check_saves_as(const nearz_index *index, struct saved expected) {
    const struct saved saved = save(index);
    CHECK(saved.count == expected.count && memcmp(saved.data, expected.data, saved.count) == 0);
    free(saved.data);
}

static void a_loaded_index_answers_and_saves_the_same(void) {
    static const size_t counts[] = {300, 0, 1, 33, 90};
    for (size_t i = 0; i < SPACE_COUNT * COUNT_OF(counts) * 4; i++) {
        if (skip_case())
            continue;
        const size_t count = counts[i / SPACE_COUNT / 4];
        struct scene scene;
        open_scene(&scene, i, scramble(i) % SHAPE_COUNT, count, count == 90 ? 0 : 20);
        nearz_index *index = build_in(scene.space, &scene.points, i / SPACE_COUNT % 4, 2);
        const nearz_engine engine = nearz_index_engine(index);
        struct saved saved = save(index);
        reseal(&saved); /* changes nothing if the file is as documented */
        for (enum way way = 0; way < WAY_COUNT; way++) {
            describe_case("%s, by %s, way %d", scene.name, engine_name(engine), way);
            index = reload(index, way);
            CHECK(nearz_index_engine(index) == engine);
            ask_everything(&scene, index);
            check_saves_as(index, saved);
        }
        free(saved.data);
        nearz_index_free(index);
        close_scene(&scene);
    }
}

/* This runs on every instruction set and architecture, against the same numbers. */
static void files_are_the_same_everywhere(void) {
    static const uint32_t expected[] = {0xf17b9af0, 0x3213ceed, 0x10b5586d};
    const nearz_points points = make_points(EQUAL_BLOCK, NEARZ_FLOAT32, 70000, 3);
    for (size_t i = 0; i < 2 * COUNT_OF(expected); i++) {
        nearz_index *index = build(&points, NEARZ_ENGINE_ZCURVE + i / 2, i % 2 ? 5 : 1);
        index = reload(index, i % WAY_COUNT);
        const struct saved saved = save(index);
        const uint32_t found = plain_crc(saved.data, section_at(saved, SECTION_COUNT));
        CHECK_THAT(found == expected[i / 2], "file %zu has the checksum %#x", i, found);
        free(saved.data);
        nearz_index_free(index);
    }
    free_points(&points);
}

static struct saved save_points(size_t count, nearz_engine engine, size_t removed) {
    const nearz_points points = make_points(UNIFORM, NEARZ_FLOAT32, count, 2);
    nearz_index *index = build(&points, engine, 1);
    CHECK_OK(nearz_index_remove(index, (const int64_t[]){5}, removed));
    const struct saved saved = save(index);
    nearz_index_free(index);
    free_points(&points);
    return saved;
}

static void check_refused(struct saved saved, size_t way, nearz_status status, const char *words) {
    nearz_index *index = (nearz_index *)saved.data;
    CHECK_REFUSED(try_load(saved, way < WAY_COUNT ? way : FROM_BYTES, &index), status, words);
    CHECK(!index);
}

static void every_truncation_is_named(void) {
    const struct saved saved = save_points(100, NEARZ_ENGINE_ZCURVE, 0);
    for (size_t count = 0; count < saved.count; count++) {
        describe_case("%zu bytes", count);
        const struct saved cut = copy_saved(saved.data, count);
        check_refused(cut, count % 64, NEARZ_ERROR_FORMAT, "truncated");
        free(cut.data);
    }
    free(saved.data);
}

/* Every bit of the header, each byte of a small file, and places all over a larger one. */
static void a_changed_bit_is_named(void) {
    for (size_t large = 0; large < 2; large++) {
        const struct saved saved = save_points(large ? 50000 : 100, NEARZ_ENGINE_ZCURVE, 0);
        for (size_t bit = large ? 8 * saved.count % 40009 + 40008 : 0; bit < 8 * saved.count;
             bit += large                    ? 40009
                    : bit / 8 < HEADER_BYTES ? 1
                                             : 7) {
            describe_case("bit %zu of %zu bytes", bit, saved.count);
            saved.data[bit / 8] ^= 1 << bit % 8;
            if (bit / 8 < VERSION_AT)
                check_refused(saved, bit % 32, NEARZ_ERROR_FORMAT, "not a nearz index");
            else if (read_at(saved, VERSION_AT, 4) > 1)
                check_refused(saved, bit % 32, NEARZ_ERROR_VERSION, "upgrade");
            else
                check_refused(saved, bit % 32, NEARZ_ERROR_FORMAT, "checksum");
            saved.data[bit / 8] ^= 1 << bit % 8;
        }
        free(saved.data);
    }
}

static void check_forgery(struct saved sound, size_t at, size_t bytes, uint64_t value) {
    describe_case("%llu at %zu", (unsigned long long)value, at);
    struct saved forged = copy_saved(sound.data, sound.count);
    write_at(forged, at, bytes, value);
    reseal(&forged);
    for (enum way way = 0; way < WAY_COUNT; way++)
        check_refused(forged, way, NEARZ_ERROR_FORMAT, "structure");
    free(forged.data);
}

static void a_wrong_structure_is_refused(void) {
    const struct saved tree = save_points(2000, NEARZ_ENGINE_KDTREE, 0);
    static const size_t fields[][3] = {{COUNT_AT, 8, 1999}, {COUNT_AT, 8, (1ULL << 61) + 2000},
                                       {ID_COUNT_AT, 8, 1}, {ID_COUNT_AT, 8, 2001},
                                       {DIMS_AT, 8, 0},     {DIMS_AT, 8, 3},
                                       {TOP_AT, 4, 0},      {TOP_AT, 4, UINT32_MAX},
                                       {TYPE_AT, 1, 0},     {TYPE_AT, 1, NEARZ_FLOAT64},
                                       {METRIC_AT, 1, 6},   {METRIC_AT, 1, NEARZ_METRIC_COSINE},
                                       {ENGINE_AT, 1, 0},   {ENGINE_AT, 1, NEARZ_ENGINE_SCAN}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        check_forgery(tree, fields[i][0], fields[i][1], fields[i][2]);
    for (enum section section = PERIODS; section < SECTION_COUNT; section++)
        check_forgery(tree, SIZES_AT + 8 * section, 8, section_bytes(tree, section) + 16);
    const size_t ids = section_at(tree, IDS);
    check_forgery(tree, ids, 4, 2000);
    check_forgery(tree, ids, 4, read_at(tree, ids + 4, 4));
    const size_t top = read_at(tree, TOP_AT, 4);
    const size_t node = section_at(tree, NODES) + top / 16 * 16;
    check_forgery(tree, node, 4, 1);
    check_forgery(tree, node + 4, 4, UINT32_MAX);
    check_forgery(tree, node + 12, 4, top); /* its own child */
    check_forgery(tree, node + 12, 4, read_at(tree, node + 28, 4));
    free(tree.data);

    const struct saved rows = save_points(100, NEARZ_ENGINE_SCAN, 1);
    check_forgery(rows, section_at(rows, ROW_IDS), 4, 1);
    check_forgery(rows, section_at(rows, ROW_IDS) + 4 * 98, 4, 100);
    check_forgery(rows, section_at(rows, ROWS), 4, 0x7fc00000); /* NaN */
    check_forgery(rows, ID_COUNT_AT, 8, 1ULL << 31);
    free(rows.data);
}

static void any_forgery_that_loads_is_safe(void) {
    size_t outcomes[2] = {0};
    for (uint64_t i = 0; i < 600; i++) {
        uint8_t recipe[1 + 3 * EDIT_BYTES];
        for (size_t at = 0; at < sizeof recipe; at++)
            recipe[at] = (uint8_t)scramble(i << 8 | at);
        describe_case("forgery %llu", (unsigned long long)i);
        if (!skip_case())
            outcomes[try_forgery(recipe, 1 + (1 + i % 3) * EDIT_BYTES)]++;
    }
    CHECK(outcomes[false] > 0 && outcomes[true] > 0);
}

static void an_infinity_in_the_file_is_not_sought_in_new_points(void) {
    struct saved saved = save_points(100, NEARZ_ENGINE_ZCURVE, 0);
    const uint64_t minus_infinity = 0xfff0000000000000;
    write_at(saved, section_at(saved, BOX), 8, minus_infinity);
    reseal(&saved);
    nearz_index *index = NULL;
    CHECK_OK(try_load(saved, FROM_BYTES, &index));
    const nearz_points point = {(const float[]){9, 9}, 1, 2, NEARZ_FLOAT32};
    CHECK_REFUSED(nearz_index_add(index, &point), NEARZ_ERROR_RANGE, "out of range");
    nearz_index_free(index);
    free(saved.data);
}

static void the_last_ids_can_be_given_out(void) {
    struct saved saved = save_points(100, NEARZ_ENGINE_ZCURVE, 1);
    write_at(saved, ID_COUNT_AT, 8, NEARZ_MAX_POINTS - 1);
    reseal(&saved);
    nearz_index *index = NULL;
    CHECK_OK(try_load(saved, FROM_BYTES, &index));
    const nearz_points point = {(const float[]){9, 9}, 1, 2, NEARZ_FLOAT32};
    CHECK_OK(nearz_index_add(index, &point));
    CHECK_REFUSED(nearz_index_add(index, &point), NEARZ_ERROR_LIMIT, "too many");
    const struct request request = query_request(&point, &point, 101);
    const nearz_table table = search(index, &request);
    CHECK(table.ids[0] == NEARZ_MAX_POINTS - 1 && table.ids[100] == NEARZ_MAX_POINTS);
    free_table(&table);
    nearz_index_free(index);
    free(saved.data);
}

static void bad_paths_and_arguments(void) {
    nearz_index *index = NULL;
    CHECK_REFUSED(nearz_index_load("absent", NULL, &index), NEARZ_ERROR_IO, "absent: No such");
    CHECK(nearz_index_load(".", NULL, &index) == NEARZ_ERROR_IO && errno == EISDIR);
    CHECK_REFUSED(nearz_index_load(NULL, NULL, &index), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_index_load_bytes(NULL, 9, NULL, &index), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_index_load_bytes("x,y\n", 4, NULL, &index), NEARZ_ERROR_FORMAT, "not a");
    index = build(&(nearz_points){NULL, 0, 2, NEARZ_FLOAT32}, NEARZ_ENGINE_AUTO, 1);
    CHECK(nearz_index_save(index, "absent/x", NULL) == NEARZ_ERROR_IO && errno == ENOENT);
    CHECK(nearz_index_save(index, ".", NULL) == NEARZ_ERROR_IO && errno == EISDIR);
    CHECK_REFUSED(nearz_index_save(index, NULL, NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    CHECK_REFUSED(nearz_index_save_bytes(index, NULL, NULL, NULL), NEARZ_ERROR_ARGUMENT, "NULL");
    nearz_index_free(index);
}

void run_tests(void) {
    RUN(checksums_are_crc32c);
    RUN(bad_paths_and_arguments);
    RUN(every_truncation_is_named);
    RUN(a_changed_bit_is_named);
    RUN(a_wrong_structure_is_refused);
    RUN(an_infinity_in_the_file_is_not_sought_in_new_points);
    RUN(the_last_ids_can_be_given_out);
    RUN(a_loaded_index_answers_and_saves_the_same);
    RUN(any_forgery_that_loads_is_safe);
    RUN(files_are_the_same_everywhere);
}
