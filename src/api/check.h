/* The checks that several public functions make.
 *
 * A public function sets the floating-point mode, checks its arguments, and forwards them. */
#ifndef NZ_API_CHECK_H
#define NZ_API_CHECK_H

#include "backend/backend.h"
#include "backend/engine.h"
#include "base/error.h"
#include "base/float_mode.h"

#include <nearz/nearz.h>

/* Copies as much of `from` as a caller's struct of `size` bytes has room for, and sets its size. */
void nz_write_options(void *options, size_t size, const void *from, size_t from_size);

/* Copies a caller's options, if any, over the defaults in `options`. A struct from an earlier
 * version has at least `first_size` bytes, and leaves the later members at their defaults. */
nearz_status nz_read_options(void *options, size_t size, size_t first_size, const void *given);

/* The size of a struct that ended with that member. */
#define NZ_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))

/* Checks that there is an index, and that its back end can do `what`. */
nearz_status nz_check_on_cpu(const nearz_index *index, const char *what);

/* Checks that points or queries are valid rows of the index's dimensions. */
nearz_status nz_check_rows(const nearz_index *index, const nearz_points *rows, const char *input);

/* Reads a caller's options into `options`, and checks them and any queries against the index. */
nearz_status nz_check_search(const nearz_index *index, const nearz_points *queries,
                             const nearz_search_options *given, nearz_search_options *options);

/* Makes those checks and starts a search on the CPU. On success, the search must be ended. */
nearz_status nz_check_and_start(struct nz_search *search, const nearz_index *index,
                                const nearz_points *queries, const nearz_search_options *given);

/* The same, on whichever engine is quicker for that work. */
nearz_status nz_check_and_choose(struct nz_search *search, const nearz_index *index,
                                 const nearz_points *queries, const nearz_search_options *given,
                                 struct nz_workload workload);

/* A workload's radius that stands for the options' max_distance. */
#define NZ_MAX_DISTANCE (-(double)INFINITY)

/* The workload of searches within those radii, which have not been checked. */
struct nz_workload nz_within_radii(nearz_radii radii);

/* For a table whose distances must have that type. */
nearz_status nz_check_table(const nearz_index *index, const nearz_table *table, nearz_type type,
                            const nearz_search_options *options);

/* Checks that there is one radius or one per query, and that none is negative or NaN. */
nearz_status nz_check_radii(nearz_radii radii, size_t queries);
/* The same, for a search that also works by inner product, where radii may be negative. */
nearz_status nz_check_thresholds(const nearz_index *index, nearz_radii radii, size_t queries);

/* For `what`, such as "clusters", which has no meaning by inner product. */
nearz_status nz_check_has_distances(const nearz_index *index, const char *what);

nearz_status nz_check_order(nearz_order order);
nearz_status nz_check_self(nearz_self self);

#endif
