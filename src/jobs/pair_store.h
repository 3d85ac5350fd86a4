/* Holds the rows of a neighbour list as threads find them, and then writes them out in order.
 *
 * A stored pair takes a third of its final size. Keeping it costs less than a second search, and
 * the result's pages are then written once, from start to end. */
#ifndef NZ_JOBS_PAIR_STORE_H
#define NZ_JOBS_PAIR_STORE_H

#include "base/pool.h"
#include "kernels/lists.h"

#include <nearz/neighbor_list.h>

#define NZ_NO_SHIFTS UINT32_MAX

/* One point's neighbours. Each has an id that picks a label: shifts, and then a point's id. */
struct nz_stored_row {
    double *distances; /* followed by the 32-bit ids; NULL until the row is stored */
    const int32_t *labels;
    uint32_t count;
    uint32_t own; /* the label that shifts are counted from, or NZ_NO_SHIFTS if labels have none */
};

/* One thread's memory. */
struct nz_store_worker {
    _Alignas(NZ_LINE) char *next;
    size_t left;        /* bytes from there to the end of its block */
    void *blocks;       /* each begins with a pointer to the one before */
    size_t block_bytes; /* of the last */
    size_t pairs;       /* that the store's own count does not have yet */
    size_t rows;        /* that the monitor has not heard of yet */
    struct nz_candidates list;
    void *list_memory;
    size_t list_room;
};

struct nz_pair_store {
    struct nz_stored_row *rows; /* by point */
    size_t row_count;
    size_t shift_count;  /* for each pair of the result */
    nearz_type type;     /* of the result's distances */
    double likely_pairs; /* a rough guess, or 0 */
    struct nz_team team;
    struct nz_store_worker *workers;
    atomic_size_t pairs;
    atomic_size_t refused; /* a number of pairs or images that did not fit, or 0 */
    atomic_bool out_of_memory;
};

/* Completes a store that has its row count, shift count, type, guess and team. It has to be freed
 * even if this returns false. */
bool nz_store_start(struct nz_pair_store *store);
void nz_store_free(struct nz_pair_store *store);

/* The memory that a pair takes, stored and written. */
double nz_pair_bytes(const struct nz_pair_store *store);

/* Whether that many bytes are free. */
bool nz_fits_in_memory(double bytes);

/* Each of these stops the call and returns false. The first is for a step that has failed, and so
 * has run out of memory unless the call was stopped already. */
bool nz_store_fail(struct nz_pair_store *store);
bool nz_store_refuse(struct nz_pair_store *store, double count);

/* Why the call was stopped. */
nearz_status nz_store_failure(struct nz_pair_store *store);

/* These three stop the call and return NULL if memory runs out. */

/* Memory that lasts as long as the store. */
void *nz_store_take(struct nz_pair_store *store, unsigned thread, size_t bytes);

/* The thread's list, with room for `count` candidates. */
struct nz_candidates *nz_store_list(struct nz_pair_store *store, unsigned thread, size_t count);

/* Gives a row room for `count` pairs. The caller writes their distances and then their ids, and may
 * write NZ_LIST_SLACK more of either. */
double *nz_store_row(struct nz_pair_store *store, unsigned thread, struct nz_stored_row *row,
                     size_t count);

NZ_INLINE uint32_t *nz_stored_ids(const struct nz_stored_row *row) {
    return (uint32_t *)(row->distances + row->count);
}

/* Writes out all the rows. The result has to be freed even on failure. */
bool nz_store_write(struct nz_pair_store *store, nearz_neighbor_pairs *result);

#endif
