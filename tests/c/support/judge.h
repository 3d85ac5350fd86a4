/* Asks an index each kind of question, and compares the bits of its answer with a ranking. */
#ifndef TEST_JUDGE_H
#define TEST_JUDGE_H

#include "support/ranking.h"

struct trial {
    const nearz_index *index;
    const struct ranking *ranking;
    nearz_search_options options;
};

void judge_nearest(const struct trial *trial, size_t k, nearz_self self);
void judge_neighborhoods(const struct trial *trial, size_t k, nearz_self self);
void judge_counts(const struct trial *trial, nearz_radii radii);
void judge_lists(const struct trial *trial, nearz_radii radii);
void judge_chunks(const struct trial *trial, nearz_radii radii, size_t max_bytes);
void judge_pairs(const struct trial *trial, double radius);

/* Counted, and weighed with weights whose sums are exact. */
void judge_pair_counts(const struct trial *trial, nearz_radii radii);

#endif
