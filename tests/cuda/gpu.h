/* What the tests of the CUDA back end share. */
#ifndef TEST_GPU_H
#define TEST_GPU_H

#include "support/naive.h"

/* Ends the program as skipped, with the reason, if there is no device. */
void need_device(void);

nearz_build_options cuda_options(nearz_engine engine);
nearz_index *build_on_device(const nearz_points *points, nearz_engine engine);

/* Copies, for nearz_device_free(). */
void *upload(int device, const void *from, size_t bytes);
nearz_points upload_points(int device, const nearz_points *points);

/* As search(), but with the queries, the mask and the table all in the index's device. */
nearz_table search_in_place(const nearz_index *index, const struct request *request);

#endif
