/* Classification, regression and choosing k, as reducers of the neighbourhood stream. */
#ifndef NZ_JOBS_PREDICT_H
#define NZ_JOBS_PREDICT_H

#include "jobs/vote.h"
#include "search/search.h"

/* These do what the public functions of like names do, in a search that has been started. The
 * training data has been checked but for its values. */
nearz_status nz_classify(struct nz_search *search, const struct nz_training *training,
                         int32_t *winners, double *probabilities);
nearz_status nz_regress(struct nz_search *search, const struct nz_training *training,
                        double *means);
nearz_status nz_score(struct nz_search *search, const struct nz_training *training, double *scores);

#endif
