#include "index/companion.h"

#include "base/error.h"
#include "base/memory.h"
#include "index/change.h"
#include "index/make.h"

/* Copies the remaining points, in that type, and their ids. */
static struct nz_changes *copy_points(const nearz_index *index, nearz_type type) {
    struct nz_changes *changes =
        nz_changes_alloc(nz_index_count(index), index->dims, type, index->cloud.id_count, false);
    if (changes) {
        nz_index_copy_rows(index, type, changes->rows.coords);
        nz_index_copy_points(index, NULL, changes->ids, sizeof *changes->ids);
    }
    return changes;
}

static nearz_status make(const nearz_index *index, enum nz_companion kind,
                         struct nz_monitor *monitor, nearz_index **made) {
    nearz_build_options options = index->options;
    if (kind == NZ_OTHER_ENGINE)
        options.engine = index->cloud.nodes ? NEARZ_ENGINE_SCAN : NEARZ_ENGINE_ZCURVE;
    if (kind == NZ_OTHER_ENGINE && nz_scans_given(index) && !index->changes) {
        const nearz_points rows = nz_given_rows(index);
        return nz_index_make(&rows, &options, (struct nz_make_options){.in_range = true}, monitor,
                             made);
    }
    const nearz_type type = kind == NZ_IN_DOUBLES ? NEARZ_FLOAT64 : index->type;
    struct nz_changes *changes = copy_points(index, type);
    return changes ? nz_index_make_changed(changes, type, &options, NULL, monitor, made)
                   : nz_out_of_memory();
}

nearz_status nz_build_companion(const nearz_index *index, enum nz_companion kind,
                                struct nz_monitor *monitor) {
    nearz_index *made = NULL;
    nearz_index *none = NULL;
    const nearz_status status =
        nz_companion(index, kind) ? NEARZ_OK : make(index, kind, monitor, &made);
    if (made &&
        !atomic_compare_exchange_strong(&((nearz_index *)index)->companions[kind], &none, made))
        nz_index_free(made);
    return status;
}

nearz_status nz_index_for_doubles(const nearz_index *index, const nearz_index **for_doubles) {
    *for_doubles = index;
    if (!index->needs_double_index)
        return NEARZ_OK;
    const nearz_status status = nz_build_companion(index, NZ_IN_DOUBLES, NULL);
    if (status)
        return status;
    *for_doubles = nz_companion(index, NZ_IN_DOUBLES);
    return nz_index_catch_up(*for_doubles);
}
