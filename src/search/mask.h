/* When to summarise a mask.
 *
 * With a summary, a walk skips whole subtrees that are hidden, but making one takes a pass over all
 * the points. So many queries get one at once. A few queries go without, until they have done about
 * as much work as the summary costs: then it is made in the middle of their walks. */
#ifndef NZ_SEARCH_MASK_H
#define NZ_SEARCH_MASK_H

#include "search/search.h"

/* Before a question on a tree is shared among threads. Returns false if memory runs out. */
bool nz_prepare_mask(struct nz_search *search, struct nz_question *question);

/* The work after which a worker should call nz_summarise_late, or SIZE_MAX if it need not. */
size_t nz_work_before_summary(const struct nz_question *question);

/* Gives a worker's own copy of the question the summary, and makes it if nobody has begun to. */
void nz_summarise_late(struct nz_search *search, struct nz_question *question);

#endif
