/* Adding and removing points, after which ids are no longer simply row numbers. */
#ifndef NZ_INDEX_CHANGE_H
#define NZ_INDEX_CHANGE_H

#include "index/index.h"

/* As the public functions of these names. The points have the right shape. */
nearz_status nz_index_add(nearz_index *index, const nearz_points *points);
nearz_status nz_index_remove(nearz_index *index, const int64_t *ids, size_t count);
nearz_status nz_index_compact(nearz_index *index);

/* Allocates room for `count` rows and some more. The caller fills in their coordinates and their
 * rising ids. An index that is only `growing` gets more room, as running out is all that makes it
 * rebuild. */
struct nz_changes *nz_changes_alloc(size_t count, size_t dims, nearz_type type, size_t id_count,
                                    bool growing);

/* Builds an index that takes over `changes`, also on failure. `monitor` may be NULL. */
nearz_status nz_index_make_changed(struct nz_changes *changes, nearz_type type,
                                   const nearz_build_options *options,
                                   nz_engine_chooser *choose_engine, struct nz_monitor *monitor,
                                   nearz_index **index);

/* Indexes any rows that have been added. Whatever reads a changed index's cloud calls this first,
 * so no thread is reading while it writes. */
nearz_status nz_index_catch_up(const nearz_index *index);

/* Rebuilds the index from its remaining points and `added`, which are checked. It keeps all its
 * rows in their type, which is its own type or its row type. */
nearz_status nz_index_rebuild(nearz_index *index, const nearz_points *added);

/* The two steps of a rebuild, for a change that may still be refused in between. The second takes
 * over `made`. */
nearz_status nz_index_successor(const nearz_index *index, const nearz_points *added,
                                nearz_index **made);
void nz_index_replace(nearz_index *index, nearz_index *made);

/* Brings the index's clouds into line with the rows and ids of its changes. */
void nz_index_share_rows(nearz_index *index);

#endif
