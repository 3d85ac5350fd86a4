/* Stands for the back end in a build without CUDA. */
#include "entry_points.h"

const struct nz_cuda *const nz_cuda_backend = NULL;
