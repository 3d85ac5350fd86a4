// Answers one batch of queries.
#ifndef NZ_CUDA_SEARCH_HPP
#define NZ_CUDA_SEARCH_HPP

#include "cloud.hpp"

namespace nz {

void search(const Cloud &cloud, const nz_cuda_batch &batch);

} // namespace nz

#endif
