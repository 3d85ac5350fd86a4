/* Kernels about distances and boxes that are not searches for neighbours. */
#ifndef NZ_KERNELS_GEOMETRY_H
#define NZ_KERNELS_GEOMETRY_H

#include "kernels/question.h"

/* Which points lie between `low` and `high` on every axis. On an axis where `low` is the greater,
 * those that do not lie strictly between them. On a periodic axis, bounds run from minus half the
 * period to half of it. */
struct nz_box_question {
    const struct nz_question *question; /* for its points, space and mask */
    const double *low, *high;
    const double *hull; /* one box that holds an image of all of that */
};

/* Which rows come within their limits of which boxes. Arrays have the type of the arithmetic. */
struct nz_reach_question {
    const struct nz_space *space;
    const void *rows, *boxes;
    const void *limits; /* by row, beside `limit`; may be NULL */
    size_t count, box_count;
    double limit;
    uint8_t *reaching, *reached; /* by row and by box */
};

struct nz_geometry_kernels {
    size_t real_bytes;
    /* The largest unrooted distance that is reported as at most `radius`. */
    double (*limit_for)(const struct nz_space *space, double radius);
    /* From unrooted distances to reported ones; infinity stays. */
    void (*report)(const struct nz_space *space, const void *unrooted, size_t count,
                   void *reported);
    size_t (*reach_scratch)(const struct nz_reach_question *question);
    void (*reach)(const struct nz_reach_question *question, void *scratch);
    /* Double arithmetic only. Returns the count, and writes the first `room` ids found. */
    size_t (*in_box)(const struct nz_box_question *box, int64_t *ids, size_t room);
};

#endif
