/* The exactness contract as a plain loop. It shares no code with the library. */
#ifndef TEST_NAIVE_H
#define TEST_NAIVE_H

#include "support/request.h"

/* Along one axis, from a query to a point, in the request's arithmetic. */
double gap_between(const struct request *request, size_t row, size_t id, size_t axis);

/* For L1, L2 and L-infinity, whose every bit the contract fixes. */
nearz_table naive_table(const struct request *request);

/* Compares `table` with the loop on about `rows` rows, spread evenly and ending with the last. */
void check_against_naive(const char *who, const struct request *request, const nearz_table *table,
                         size_t rows);

#endif
