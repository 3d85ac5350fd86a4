/* Whatever can fail comes before the first write that a search could see. */
#include "index/change.h"

#include "base/error.h"
#include "base/memory.h"

#include <inttypes.h>

enum { LOCAL_DIMS = 32 };

/* Rows on their way into an index. */
struct addition {
    nearz_index *index;
    struct nz_monitor monitor;
    nearz_points given; /* of the index's type and, once checked, of the type to keep them in */
    nearz_points mapped;
    struct nz_mapping mapping;
    bool tiny;
    void *converted, *narrowed;
    double *box; /* around the index and the new rows; NULL if its own box holds them */
    double local_box[2 * LOCAL_DIMS];
};

static nearz_status convert(struct addition *addition, const nearz_points *points) {
    const nearz_type type = addition->index->type;
    const size_t values = points->count * points->dims;
    addition->given = *points;
    if (points->type == type)
        return NEARZ_OK;
    if (!(addition->converted = nz_alloc(values, nz_type_bytes(type))))
        return nz_out_of_memory();
    addition->given = (nearz_points){addition->converted, points->count, points->dims, type};
    const size_t at = nz_convert(points, type, addition->converted);
    if (at == values)
        return NEARZ_OK;
    return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "points", at / points->dims, at % points->dims,
                      "has %.17g, which this float32 index would round; convert the points to "
                      "float32 first",
                      nz_value_at(points, at));
}

/* Rows are kept in the index's row type if that holds them all. */
static nearz_status narrow_if_exact(struct addition *addition) {
    const nearz_type type = addition->index->row_type;
    nearz_points *given = &addition->given;
    const size_t values = given->count * given->dims;
    if (given->type == type)
        return NEARZ_OK;
    if (!(addition->narrowed = nz_alloc(values, nz_type_bytes(type))))
        return nz_out_of_memory();
    if (nz_convert(given, type, addition->narrowed) == values)
        *given = (nearz_points){addition->narrowed, given->count, given->dims, type};
    return NEARZ_OK;
}

static struct nz_source source_of(struct addition *addition, const nearz_points *points) {
    return nz_source_of(points, addition->index->options.threads, &addition->monitor);
}

static nearz_status map_rows(struct addition *addition, nearz_points rows) {
    addition->mapped = rows;
    if (!addition->index->map)
        return NEARZ_OK;
    if (!(addition->mapping.to =
              nz_alloc(rows.count, nz_mapped_row_bytes(addition->index, rows.type))))
        return nz_out_of_memory();
    const struct nz_source source = source_of(addition, &rows);
    return nz_map_points(&addition->mapping, source.team, "points", &addition->mapped);
}

/* Spares a few rows the full checks. NaN lies inside no box. */
static bool inside_box(const nearz_points *rows, const double *box) {
    bool inside = rows->count <= NZ_LEAF;
    for (size_t row = 0; inside && row < rows->count; row++)
        for (size_t axis = 0; axis < rows->dims; axis++) {
            const double value = nz_value_at(rows, row * rows->dims + axis);
            inside &=
                value >= box[axis] && value <= box[rows->dims + axis] && nz_is_ordinary(value);
        }
    return inside;
}

static nearz_status check_rows(struct addition *addition) {
    const nearz_index *index = addition->index;
    const size_t dims = index->space.dims;
    const nearz_status status = map_rows(addition, addition->given);
    if (status || inside_box(&addition->mapped, index->extent.box))
        return status;
    double *box = addition->box =
        dims <= LOCAL_DIMS ? addition->local_box : nz_alloc(2 * dims, sizeof *box);
    const struct nz_source source = source_of(addition, &addition->mapped);
    if (!box || !nz_box_of_rows(&source, box, &addition->tiny))
        return nz_out_of_memory();
    for (size_t i = 0; i < 2 * dims; i++)
        box[i] = (i < dims) == (index->extent.box[i] < box[i]) ? index->extent.box[i] : box[i];
    return nz_index_check_points(index, &addition->mapped, box);
}

/* Uses the room that the last rebuild left. */
static void append(struct addition *addition) {
    nearz_index *index = addition->index;
    struct nz_changes *changes = index->changes;
    const size_t first = changes->rows.count;
    const size_t count = addition->given.count;
    const size_t row_bytes = index->dims * nz_type_bytes(index->row_type);
    void *rows = memcpy((char *)changes->rows.coords + first * row_bytes, addition->given.data,
                        count * row_bytes);
    if (index->map == NZ_MAP_SPHERE)
        nz_centre_longitudes(rows, count, index->type);
    if (!index->cloud.nodes && !nz_scans_given(index)) {
        const size_t mapped_bytes = nz_mapped_row_bytes(index, index->type);
        memcpy((char *)index->cloud.coords + first * mapped_bytes, addition->mapped.data,
               count * mapped_bytes);
    }
    for (size_t i = 0; i < count; i++)
        changes->ids[first + i] = (uint32_t)(changes->rows.id_count + i);
    changes->rows.count += count;
    changes->rows.id_count += count;
    nz_index_share_rows(index);
    if (addition->box) {
        memcpy(index->extent.box, addition->box, 2 * index->space.dims * sizeof *index->extent.box);
        nz_index_set_magnitude(index);
    }
    nz_allow_for_tiny(&index->space, addition->tiny);
    index->needs_double_index |= addition->mapping.rounded && !nz_scans_given(index);
}

/* Makes the same change to each companion: adds `points`, or else removes the ids. One that cannot
 * follow is dropped, and built again when it is next needed. */
static void change_companions(nearz_index *index, const nearz_points *points, const int64_t *ids,
                              size_t count) {
    for (size_t kind = 0; kind < NZ_COMPANIONS; kind++) {
        nearz_index *companion = index->companions[kind];
        if (companion &&
            (points ? nz_index_add(companion, points) : nz_index_remove(companion, ids, count)))
            nz_index_free(atomic_exchange(&index->companions[kind], NULL));
    }
}

static nearz_status add_rows(struct addition *addition, const nearz_points *points) {
    nearz_index *index = addition->index;
    const struct nz_changes *changes = index->changes;
    const bool has_room = changes && changes->rows.count &&
                          changes->rows.count + points->count <= changes->rows.capacity;
    if (has_room && index->cloud.norms)
        addition->mapping.norms = index->cloud.norms + changes->rows.count;
    nearz_status status = convert(addition, points);
    if (status || (status = check_rows(addition)) || (status = narrow_if_exact(addition)))
        return status;
    if (!has_room || addition->given.type != index->row_type)
        return nz_index_rebuild(index, &addition->given);
    append(addition);
    change_companions(index, points, NULL, 0);
    return NEARZ_OK;
}

nearz_status nz_index_add(nearz_index *index, const nearz_points *points) {
    if (points->count > NEARZ_MAX_POINTS - index->cloud.id_count)
        return NZ_FAIL(
            NEARZ_ERROR_LIMIT,
            "%zu more points are too many: an index gives out at most %d ids in its life, "
            "and this one has given out %zu",
            points->count, NEARZ_MAX_POINTS, index->cloud.id_count);
    if (points->count == 0)
        return NEARZ_OK;
    struct addition addition;
    addition.index = index;
    addition.mapping = nz_mapping_of(index);
    addition.tiny = false;
    addition.converted = addition.narrowed = addition.box = NULL;
    nz_monitor_start(&addition.monitor, NULL, NULL, 0);
    const nearz_status status = add_rows(&addition, points);
    nz_free(addition.converted);
    nz_free(addition.narrowed);
    nz_free(addition.mapping.to);
    if (addition.box != addition.local_box)
        nz_free(addition.box);
    return status;
}

/* The row of a point that the rows still hold, or SIZE_MAX. */
static size_t row_of(const struct nz_changes *changes, int64_t id) {
    const size_t row = id < 0 ? SIZE_MAX : nz_row_from_id(&changes->rows, (size_t)id);
    return row < changes->rows.count && changes->ids[row] == id ? row : SIZE_MAX;
}

static nearz_status mark_removed(struct nz_changes *changes, const int64_t *ids, size_t count,
                                 uint32_t *rows) {
    for (size_t i = 0; i < count; i++) {
        const size_t row = row_of(changes, ids[i]);
        if (row != SIZE_MAX && changes->live[row]) {
            changes->live[row] = 0;
            rows[i] = (uint32_t)row;
            continue;
        }
        for (size_t done = 0; done < i; done++)
            changes->live[rows[done]] = 1;
        const bool known = (uint64_t)ids[i] < changes->rows.id_count;
        return NZ_FAIL_AT(NEARZ_ERROR_VALUE, "ids", i, NZ_NO_COLUMN,
                          "has the id %" PRId64 ", which %s", ids[i],
                          !known                                  ? "was never given out"
                          : row != SIZE_MAX && changes->live[row] ? "is given twice"
                                                                  : "is already removed");
    }
    changes->removed += count;
    return NEARZ_OK;
}

static const nearz_points nothing;

nearz_status nz_index_remove(nearz_index *index, const int64_t *ids, size_t count) {

    if (count == 0)
        return NEARZ_OK;
    uint32_t *rows = nz_alloc(count, sizeof *rows);
    if (!rows)
        return nz_out_of_memory();
    nearz_index *made = NULL;
    nearz_status status =
        index->changes ? nz_index_catch_up(index) : nz_index_successor(index, &nothing, &made);
    struct nz_changes *changes = made ? made->changes : index->changes;
    if (changes && !status)
        status = mark_removed(changes, ids, count, rows);
    if (status)
        nz_index_free(made);
    else if (made)
        nz_index_replace(index, made);
    /* Once a quarter of the rows are gone, the index is rebuilt. If that fails it stays valid, and
     * the next removal tries again. */
    if (changes && !status &&
        (changes->removed <= changes->rows.count / 4 || nz_index_rebuild(index, &nothing))) {
        for (size_t i = 0; changes->forest.count && i < count; i++)
            nz_forest_remove(&changes->forest, &index->cloud, rows[i]);
        if (changes->forest.count)
            nz_forest_join(&changes->forest, &index->cloud);
        change_companions(index, NULL, ids, count);
    }
    nz_free(rows);
    return status;
}

nearz_status nz_index_compact(nearz_index *index) {

    const struct nz_changes *changes = index->changes;
    return changes && (changes->removed || changes->forest.count > 1 ||
                       changes->indexed < changes->rows.count)
               ? nz_index_rebuild(index, &nothing)
               : NEARZ_OK;
}
