/* Surface normals, from the covariance of each neighbourhood. */
#ifndef NZ_JOBS_NORMALS_H
#define NZ_JOBS_NORMALS_H

#include "search/search.h"

#include <nearz/point_clouds.h>

/* As nearz_normals(), once its arguments have been checked. */
nearz_status nz_find_normals(struct nz_search *search, size_t k, const double *toward,
                             nearz_normal_arrays result);

#endif
