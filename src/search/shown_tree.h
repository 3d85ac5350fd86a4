/* Many queries under a selective mask go through a tree of only the points that the mask shows. In
 * the index's own tree, they would visit a leaf for nearly every point that they find. */
#ifndef NZ_SEARCH_SHOWN_TREE_H
#define NZ_SEARCH_SHOWN_TREE_H

#include "search/search.h"

/* Points the question at such a tree, if that would repay its build. The search keeps the tree for
 * its later questions. The mask has been prepared (mask.h). Returns false if memory runs out or the
 * call is cancelled. */
bool nz_use_shown_tree(struct nz_search *search, struct nz_question *question);

#endif
