/* The exactness contract as a plain loop. It shares no code with the library. */
#ifndef TEST_NAIVE_H
#define TEST_NAIVE_H

#include "support/request.h"

/* Compares `table` with the loop on about `rows` rows, spread evenly and ending with the last. */
void check_against_naive(const char *who, const struct request *request, const nearz_table *table,
                         size_t rows);

#endif
