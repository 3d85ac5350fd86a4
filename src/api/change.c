/* The entry points that add and remove points. Whatever can fail comes before the first write that
 * a search could see. */
#include "api/change.h"

#include "api/build.h"
#include "api/check.h"
#include "api/device.h"
#include "api/error.h"
#include "api/space.h"
#include "base/memory.h"

#include <inttypes.h>

enum { LOCAL_DIMS = 32 };

/* Rows on their way into an index. */
struct intake {
    nearz_index *index;
    struct nz_watch watch;
    nearz_points given; /* of the index's type */
    nearz_points mapped;
    struct nz_mapping mapping;
    void *converted;
    double *box; /* around the index and the new rows; NULL if its own box holds them */
    double local_box[2 * LOCAL_DIMS];
};

static nearz_status convert(struct intake *intake, const nearz_points *points) {
    const nearz_type type = intake->index->type;
    const size_t values = points->count * points->dims;
    intake->given = *points;
    if (points->type == type)
        return NEARZ_OK;
    if (!(intake->converted = nz_alloc(values, nz_type_bytes(type))))
        return nz_out_of_memory();
    intake->given = (nearz_points){intake->converted, points->count, points->dims, type};
    if (type == NEARZ_FLOAT64) {
        nz_widen(points->data, values, intake->converted);
        return NEARZ_OK;
    }
    nz_narrow(points->data, values, intake->converted);
    for (size_t at = 0; at < values; at++)
        if (nz_value_at(&intake->given, at) != nz_value_at(points, at) &&
            !isnan(nz_value_at(points, at)))
            return NZ_FAIL(
                NEARZ_ERROR_VALUE,
                "points: row %zu has %.17g, which this float32 index would round; convert "
                "the points to float32 first",
                at / points->dims, nz_value_at(points, at));
    return NEARZ_OK;
}

static struct nz_source source_of(struct intake *intake, const nearz_points *points) {
    return nz_source_of(points, intake->index->options.threads, &intake->watch);
}

static nearz_status map_rows(struct intake *intake, nearz_points rows) {
    intake->mapped = rows;
    if (!intake->index->map)
        return NEARZ_OK;
    if (!(intake->mapping.to = nz_alloc(rows.count, nz_mapped_row_bytes(intake->index, rows.type))))
        return nz_out_of_memory();
    const struct nz_source source = source_of(intake, &rows);
    return nz_map_points(intake->index, &source, &intake->mapping, "points", &intake->mapped);
}

/* Spares a few rows the full checks. NaN lies inside no box. */
static bool inside_box(const nearz_points *rows, const double *box) {
    bool inside = rows->count <= NZ_LEAF;
    for (size_t row = 0; inside && row < rows->count; row++)
        for (size_t axis = 0; axis < rows->dims; axis++) {
            const double value = nz_value_at(rows, row * rows->dims + axis);
            inside &= value >= box[axis] && value <= box[rows->dims + axis];
        }
    return inside;
}

static nearz_status check_rows(struct intake *intake) {
    const nearz_index *index = intake->index;
    const size_t dims = index->space.dims;
    const nearz_status status = map_rows(intake, intake->given);
    if (status || inside_box(&intake->mapped, index->box))
        return status;
    double *box = intake->box =
        dims <= LOCAL_DIMS ? intake->local_box : nz_alloc(2 * dims, sizeof *box);
    const struct nz_source source = source_of(intake, &intake->mapped);
    if (!box || !nz_find_box(&source, NULL, intake->mapped.count, box))
        return nz_out_of_memory();
    for (size_t i = 0; i < 2 * dims; i++)
        box[i] = (i < dims) == (index->box[i] < box[i]) ? index->box[i] : box[i];
    return nz_check_points(index, &intake->mapped, box);
}

/* Uses the room that the last rebuild left. */
static void append(struct intake *intake) {
    nearz_index *index = intake->index;
    struct nz_changes *changes = index->changes;
    const size_t first = changes->rows.count;
    const size_t count = intake->given.count;
    const size_t row_bytes = index->dims * nz_type_bytes(index->type);
    void *rows = memcpy((char *)changes->rows.coords + first * row_bytes, intake->given.data,
                        count * row_bytes);
    if (index->map == NZ_MAP_SPHERE)
        nz_wrap_longitudes(rows, count, index->type);
    if (!index->cloud.nodes && !nz_scans_given(index)) {
        const size_t mapped_bytes = nz_mapped_row_bytes(index, index->type);
        memcpy((char *)index->cloud.coords + first * mapped_bytes, intake->mapped.data,
               count * mapped_bytes);
    }
    for (size_t i = 0; i < count; i++)
        changes->ids[first + i] = (uint32_t)(changes->rows.id_count + i);
    changes->rows.count += count;
    changes->rows.id_count += count;
    nz_index_share_rows(index);
    if (intake->box) {
        memcpy(index->box, intake->box, 2 * index->space.dims * sizeof *index->box);
        nz_index_measure(index);
    }
    index->needs_twin |= intake->mapping.rounded && !nz_scans_given(index);
}

/* A twin that cannot follow a change is built again when it is next needed. */
static void drop_twin_unless(nearz_index *index, bool followed) {
    if (!followed)
        nearz_index_free(atomic_exchange(&index->twin, NULL));
}

static nearz_status add_rows(struct intake *intake, const nearz_points *points) {
    nearz_index *index = intake->index;
    const struct nz_changes *changes = index->changes;
    const bool has_room = changes && changes->rows.count &&
                          changes->rows.count + points->count <= changes->rows.capacity;
    if (has_room && index->cloud.norms)
        intake->mapping.norms = index->cloud.norms + changes->rows.count;
    nearz_status status = convert(intake, points);
    if (status || (status = check_rows(intake)))
        return status;
    if (!has_room)
        return nz_index_rebuild(index, &intake->given);
    append(intake);
    drop_twin_unless(index, !index->twin || nearz_index_add(index->twin, points) == NEARZ_OK);
    return NEARZ_OK;
}

nearz_status nearz_index_add(nearz_index *index, const nearz_points *points) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    if (index->on_device)
        return nz_device_lacks("adding points");
    nearz_status status = nz_check_shape(points, "points");
    if (status)
        return status;
    if (points->dims != index->dims)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "points have %zu dimensions, but the index has %zu",
                       points->dims, index->dims);
    if (points->count > NEARZ_MAX_POINTS - index->cloud.id_count)
        return NZ_FAIL(
            NEARZ_ERROR_LIMIT,
            "%zu more points are too many: an index gives out at most %d ids in its life, "
            "and this one has given out %zu",
            points->count, NEARZ_MAX_POINTS, index->cloud.id_count);
    if (points->count == 0)
        return NEARZ_OK;
    struct intake intake;
    intake.index = index;
    intake.mapping = (struct nz_mapping){0};
    intake.converted = intake.box = NULL;
    nz_watch_start(&intake.watch, NULL, NULL, 0);
    status = add_rows(&intake, points);
    nz_free(intake.converted);
    nz_free(intake.mapping.to);
    if (intake.box != intake.local_box)
        nz_free(intake.box);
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
        return NZ_FAIL(NEARZ_ERROR_VALUE, "ids: row %zu has the id %" PRId64 ", which %s", i,
                       ids[i],
                       !known                                  ? "was never given out"
                       : row != SIZE_MAX && changes->live[row] ? "is given twice"
                                                               : "is already removed");
    }
    changes->removed += count;
    return NEARZ_OK;
}

static const nearz_points nothing;

nearz_status nearz_index_remove(nearz_index *index, const int64_t *ids, size_t count) {
    if (!index || (count && !ids))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index and ids must not be NULL");
    if (index->on_device)
        return nz_device_lacks("removing points");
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
        nearz_index_free(made);
    else if (made)
        nz_index_replace(index, made);
    /* A rebuild that fails can wait. */
    if (changes && !status &&
        (changes->removed <= changes->rows.count / 4 || nz_index_rebuild(index, &nothing))) {
        for (size_t i = 0; changes->forest.count && i < count; i++)
            nz_forest_remove(&changes->forest, &index->cloud, rows[i]);
        if (changes->forest.count)
            nz_forest_join(&changes->forest, &index->cloud);
        drop_twin_unless(index,
                         !index->twin || nearz_index_remove(index->twin, ids, count) == NEARZ_OK);
    }
    nz_free(rows);
    return status;
}

nearz_status nearz_index_compact(nearz_index *index) {
    if (!index)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "index must not be NULL");
    const struct nz_changes *changes = index->changes;
    return changes && (changes->removed || changes->forest.count > 1 ||
                       changes->indexed < changes->rows.count)
               ? nz_index_rebuild(index, &nothing)
               : NEARZ_OK;
}
