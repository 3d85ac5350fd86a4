/* Adding and removing points.
 *
 * After any changes, searches give what a fresh index of the remaining points would, and ids never
 * change. A change that fails leaves the index as it was. While one runs, no other call may use the
 * index: guard it with a read-write lock if threads share it. */
#ifndef NEARZ_CHANGES_H
#define NEARZ_CHANGES_H

#include <nearz/index.h>

NEARZ_BEGIN_DECLARATIONS

/* Adds points, which get consecutive ids from nearz_index_id_count() on. The next search or removal
 * indexes all the points added since the last, so that call may allocate.
 *
 * Fails as nearz_index_build() does, and with NEARZ_ERROR_VALUE if a float32 index is given a
 * float64 value that it would have to round. */
NEARZ_API nearz_status nearz_index_add(nearz_index *index, const nearz_points *points);

/* Removes points by id. Fails with NEARZ_ERROR_VALUE for an id that is unknown, already removed or
 * given twice. */
NEARZ_API nearz_status nearz_index_remove(nearz_index *index, const int64_t *ids, size_t count);

/* Rebuilds a changed index now, so that it searches as fast as a fresh one. Changes do this by
 * themselves once enough of the points are new or gone. */
NEARZ_API nearz_status nearz_index_compact(nearz_index *index);

NEARZ_END_DECLARATIONS

#endif
