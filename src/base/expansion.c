/* The running sum is one of Shewchuk's expansions: nonzero doubles of rising magnitude whose bits
 * do not overlap. */
#include "base/expansion.h"

#include <math.h>

struct expansion {
    double parts[2 + 2 * NZ_MOST_PRODUCTS];
    size_t count;
};

/* Returns the rounded sum, and sets *error to what rounding lost (Knuth's two-sum). */
static double two_sum(double a, double b, double *error) {
    const double sum = a + b;
    const double part = sum - a;
    *error = (a - (sum - part)) + (b - part);
    return sum;
}

static void add(struct expansion *sum, double value) {
    if (value == 0)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < sum->count; i++) {
        value = two_sum(value, sum->parts[i], &sum->parts[kept]);
        kept += sum->parts[kept] != 0;
    }
    sum->parts[kept] = value;
    sum->count = kept + (value != 0);
}

static double rounded(const struct expansion *sum) {
    double total = 0;
    double error = 0;
    size_t left = sum->count;
    while (left && error == 0)
        total = two_sum(total, sum->parts[--left], &error);
    /* If that rounding broke a tie, the parts that remain decide which way it should have gone. */
    const double across = total + 2 * error;
    const bool beyond_tie =
        left && (error < 0) == (sum->parts[left - 1] < 0) && across - total == 2 * error;
    return beyond_tie ? across : total;
}

double nz_rounded_once(double a, double b, const double *integers, const double *values,
                       size_t stride, size_t count) {
    struct expansion sum = {0};
    add(&sum, a);
    add(&sum, -b);
    for (size_t i = 0; i < count; i++) {
        const double product = integers[i] * values[i * stride];
        add(&sum, product);
        if (fabs(integers[i]) > 2)
            add(&sum, fma(integers[i], values[i * stride], -product));
    }
    return rounded(&sum);
}
