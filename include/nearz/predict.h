/* Classification, regression and choosing k.
 *
 * The neighbours of each query vote on its class, or average their values. `queries` may be NULL,
 * which predicts each point of the index from the others. Lists of neighbours are never stored.
 *
 * Each function fails as any search can (see search.h), and with NEARZ_ERROR_VALUE when it comes to
 * use a bad label, target or sample weight. */
#ifndef NEARZ_PREDICT_H
#define NEARZ_PREDICT_H

#include <nearz/search.h>

NEARZ_BEGIN_DECLARATIONS

typedef enum nearz_weighting {
    NEARZ_WEIGHT_UNIFORM = 0,
    NEARZ_WEIGHT_DISTANCE, /* 1 / distance^power; exact matches, if any, share all the weight */
} nearz_weighting;

typedef enum nearz_ties {
    NEARZ_TIES_NEAREST = 0, /* the tied class with the nearest voter; renaming changes nothing */
    NEARZ_TIES_SMALLEST,
} nearz_ties;

/* Every function here also accepts NULL for the defaults. */
typedef struct nearz_voting {
    size_t size;
    /* The k nearest vote or, with 0, all. Either way the search's max_distance limits them. */
    size_t k;
    nearz_weighting weighting;
    nearz_ties ties;
    /* NULL, or a finite factor of 0 or more on each point's vote. A point of weight 0 has no vote
     * but is still one of the k: a mask hides it altogether. */
    const double *sample_weights;
    /* Scores that are not plain counts are added up in order of id, a block of points at a time.
     * This is about the most memory for one block's terms; 0 lets nearz choose. */
    size_t block_bytes;
    double power; /* for NEARZ_WEIGHT_DISTANCE: finite and above 0, and by default 1 */
} nearz_voting;

/* Fills options of `size` bytes with the defaults: the 5 nearest have equal votes. */
NEARZ_API void nearz_voting_init(nearz_voting *voting, size_t size);

/* Returns those defaults. */
static inline nearz_voting nearz_voting_defaults(void) {
    nearz_voting voting;
    nearz_voting_init(&voting, sizeof voting);
    return voting;
}

/* For each id, a row of `outputs` class numbers from 0 to classes - 1. Outputs are independent. */
typedef struct nearz_labels {
    const int32_t *data;
    size_t count;
    size_t outputs;
    size_t classes;
} nearz_labels;

/* For each id, a row of `outputs` finite values. */
typedef struct nearz_targets {
    const double *data;
    size_t count;
    size_t outputs;
} nearz_targets;

/* Writes the winning class for each query and output, or -1 where nobody voted. `probabilities` has
 * `classes` shares of the vote for each of those, all 0 where nobody voted. Either may be NULL. */
NEARZ_API nearz_status nearz_classify(const nearz_index *index, const nearz_points *queries,
                                      nearz_labels labels, const nearz_voting *voting,
                                      const nearz_search_options *options, int32_t *winners,
                                      double *probabilities);

/* Writes the weighted mean for each query and output, or NaN where nobody voted. */
NEARZ_API nearz_status nearz_regress(const nearz_index *index, const nearz_points *queries,
                                     nearz_targets targets, const nearz_voting *voting,
                                     const nearz_search_options *options, double *means);

/* For choosing k: from one search, writes the leave-one-out accuracy of every k from 1 to
 * voting->k, as a row of `outputs` scores each. A score is a mean over the points, weighted by
 * their sample weights. Points that are hidden or have no neighbour are left out, and a mean of
 * none is NaN. */
NEARZ_API nearz_status nearz_score_labels(const nearz_index *index, nearz_labels labels,
                                          const nearz_voting *voting,
                                          const nearz_search_options *options, double *accuracies);

/* The same for regression, where a score is the mean squared error. */
NEARZ_API nearz_status nearz_score_targets(const nearz_index *index, nearz_targets targets,
                                           const nearz_voting *voting,
                                           const nearz_search_options *options,
                                           double *squared_errors);

NEARZ_END_DECLARATIONS

#endif
