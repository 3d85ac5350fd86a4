#include "jobs/lattice.h"

#include "base/error.h"
#include "base/expansion.h"
#include "space/types.h"

_Static_assert(NZ_MAX_CELL_DIMS == NEARZ_MAX_CELL_DIMS && NEARZ_MAX_CELL_DIMS <= NZ_MOST_PRODUCTS,
               "one limit on a cell's dimensions");

/* A cell's squareness is its volume over the product of its lengths. Below the first value, only
 * rounding keeps its vectors apart. Above the second, reducing it would save less than sorting its
 * images then costs; the primitive cells of the cubic and hexagonal lattices have 0.7 or more. */
#define SINGULAR_SQUARENESS 0x1p-46
#define GOOD_SQUARENESS 0.4

enum { MOST_REDUCTIONS = 4096 }; /* a guard only: an unfinished reduction is still a basis */

static double dot(const double *a, const double *b, size_t dims) {
    double sum = 0;
    for (size_t axis = 0; axis < dims; axis++)
        sum += a[axis] * b[axis];
    return sum;
}

static void subtract(double *from, double factor, const double *vector, size_t dims) {
    for (size_t axis = 0; axis < dims; axis++)
        from[axis] -= factor * vector[axis];
}

double nz_length(const double *vector, size_t dims) {
    return sqrt(dot(vector, vector, dims));
}

/* Gram and Schmidt's process. For now, each dual is the part of its vector that is orthogonal to
 * those before it, divided by its squared length. Returns the squareness. */
static double orthogonalise(struct nz_lattice *lattice) {
    const size_t dims = lattice->dims;
    double units[NZ_MAX_CELL_DIMS][NZ_MAX_CELL_DIMS];
    double squareness = 1;
    for (size_t i = 0; i < lattice->rank; i++) {
        memcpy(units[i], lattice->basis[i], sizeof units[i]);
        for (size_t j = 0; j < i; j++)
            subtract(units[i], dot(units[i], units[j], dims), units[j], dims);
        lattice->lengths[i] = nz_length(lattice->basis[i], dims);
        lattice->heights[i] = nz_length(units[i], dims);
        if (lattice->heights[i] == 0)
            return 0;
        squareness *= lattice->heights[i] / lattice->lengths[i];
        const double inverse = 1 / lattice->heights[i];
        for (size_t axis = 0; axis < dims; axis++) {
            units[i][axis] *= inverse;
            lattice->duals[i][axis] = units[i][axis] * inverse;
        }
    }
    return squareness;
}

static void complete_duals(struct nz_lattice *lattice) {
    for (size_t i = lattice->rank; i-- > 0;)
        for (size_t j = i + 1; j < lattice->rank; j++)
            subtract(lattice->duals[i], dot(lattice->duals[i], lattice->basis[j], lattice->dims),
                     lattice->duals[j], lattice->dims);
}

/* Makes a vector of the basis afresh from its shifts, so that rounding errors do not add up.
 * Returns false if the shifts are too large. */
static bool make_vector(struct nz_lattice *lattice, size_t i) {
    const size_t dims = lattice->dims;
    for (size_t axis = 0; axis < dims; axis++)
        lattice->basis[i][axis] =
            nz_rounded_once(0, 0, lattice->shifts[i], lattice->cell + axis, dims, dims);
    return nz_length(lattice->shifts[i], dims) < NZ_LARGEST_SHIFT;
}

/* The algorithm of Lenstra, Lenstra and Lovasz. Returns false if shifts grow too large. */
static bool reduce(struct nz_lattice *lattice) {
    const size_t dims = lattice->dims;
    for (size_t i = 1, step = 0; i < lattice->rank && step < MOST_REDUCTIONS; step++) {
        for (size_t j = i; j-- > 0;) {
            const double multiple = round(dot(lattice->basis[i], lattice->duals[j], dims));
            subtract(lattice->shifts[i], multiple, lattice->shifts[j], dims);
            if (multiple != 0 && !make_vector(lattice, i))
                return false;
        }
        orthogonalise(lattice);
        if (lattice->heights[i] >= 0.8 * lattice->heights[i - 1]) {
            i++;
            continue;
        }
        double shifts[NZ_MAX_CELL_DIMS];
        memcpy(shifts, lattice->shifts[i], sizeof shifts);
        memcpy(lattice->shifts[i], lattice->shifts[i - 1], sizeof shifts);
        memcpy(lattice->shifts[i - 1], shifts, sizeof shifts);
        make_vector(lattice, i - 1);
        make_vector(lattice, i);
        orthogonalise(lattice);
        i = nz_max(i - 1, 1);
    }
    return true;
}

static nearz_status refuse_cell(const nearz_neighbor_options *options, size_t group,
                                nearz_status status, const char *detail) {
    return options->cell_count || options->periodic_count
               ? NZ_FAIL(status, "the cell of group %zu %s", group, detail)
               : NZ_FAIL(status, "the cell %s", detail);
}

/* Reads the cell, and takes its periodic vectors as the basis. */
static nearz_status read_cell(const nearz_neighbor_options *options, size_t dims, size_t group,
                              struct nz_lattice *lattice) {
    const nearz_points cells = {.data = options->cells, .type = options->cell_type};
    const size_t first = options->cell_count ? group * dims * dims : 0;
    const size_t first_flag = options->periodic_count ? group * dims : 0;
    lattice->dims = dims;
    lattice->rank = 0;
    for (size_t i = 0; i < dims; i++) {
        double *vector = lattice->cell + i * dims;
        double largest = 0;
        for (size_t axis = 0; axis < dims; axis++) {
            vector[axis] = nz_value_at(&cells, first + i * dims + axis);
            if (!isfinite(vector[axis]))
                return refuse_cell(options, group, NEARZ_ERROR_VALUE, "has NaN or infinity");
            largest = fabs(vector[axis]) > largest ? fabs(vector[axis]) : largest;
        }
        if (options->periodic && !options->periodic[first_flag + i])
            continue;
        if (largest > NZ_LONGEST_IN_CELL || (largest > 0 && largest < 1 / NZ_LONGEST_IN_CELL))
            return refuse_cell(options, group, NEARZ_ERROR_RANGE,
                               "has a vector longer than 1e100 or shorter than 1e-100; rescale it");
        for (size_t axis = 0; axis < NZ_MAX_CELL_DIMS; axis++) {
            lattice->basis[lattice->rank][axis] = axis < dims ? vector[axis] : 0;
            lattice->shifts[lattice->rank][axis] = axis == i;
        }
        lattice->rank++;
    }
    return NEARZ_OK;
}

nearz_status nz_lattice_of(const nearz_neighbor_options *options, size_t dims, size_t group,
                           struct nz_lattice *lattice) {
    const nearz_status status = read_cell(options, dims, group, lattice);
    if (status)
        return status;
    const double squareness = orthogonalise(lattice);
    if (squareness < SINGULAR_SQUARENESS)
        return refuse_cell(options, group, NEARZ_ERROR_VALUE,
                           "is singular: its periodic vectors are zero or not independent");
    lattice->reduced = squareness < GOOD_SQUARENESS;
    if (lattice->reduced && !reduce(lattice))
        return refuse_cell(options, group, NEARZ_ERROR_RANGE,
                           "is so nearly singular that its shifts would overflow 32 bits");
    complete_duals(lattice);
    return NEARZ_OK;
}

double nz_cells_within(const struct nz_lattice *lattice, double radius) {
    static const double unit_balls[NZ_MAX_CELL_DIMS + 1] = {1,     2,     3.141, 4.188, 4.934,
                                                            5.263, 5.167, 4.724, 4.058};
    double cells = unit_balls[lattice->rank];
    for (size_t i = 0; i < lattice->rank; i++)
        cells *= radius / lattice->heights[i];
    return cells;
}

/* Boxes whose sides are the heights tile the span, one around each image. Those that touch a ball
 * smaller by half their diagonal have their centres within the radius. */
double nz_fewest_images(const struct nz_lattice *lattice, double radius) {
    const double inner = radius - nz_length(lattice->heights, lattice->rank) / 2;
    return inner > 0 ? nz_cells_within(lattice, inner) : 0;
}
