/* Searching on a GPU. docs/gpu.md has more.
 *
 * An index built for NEARZ_DEVICE_CUDA answers nearz_query() and nearz_graph(), by Euclidean
 * distance, with the same bits as the CPU. Other searches, changes and saving are refused.
 *
 * For such an index, the points, queries, masks and tables may each be in host or device memory,
 * and nearz finds out which. Work goes on the legacy default stream, and is complete when a call
 * returns. An index on the CPU takes host memory only. Any call that involves a GPU can fail with
 * NEARZ_ERROR_DEVICE. */
#ifndef NEARZ_DEVICE_H
#define NEARZ_DEVICE_H

#include <nearz/common.h>

NEARZ_BEGIN_DECLARATIONS

#define NEARZ_CUDA_MAX_K 1024

/* Allocates memory on a device, for programs that do not call CUDA themselves. A negative number
 * stands for the current device. No bytes give NULL. */
NEARZ_API nearz_status nearz_device_alloc(int device_number, size_t bytes, void **memory);

/* Frees that memory as cudaFree() does, so work on other streams may still be using it. Like
 * nearz_index_free(), it may be called while a CUDA graph is being captured. Accepts NULL. */
NEARZ_API void nearz_device_free(void *memory);

/* Copies between the host and a device, in either direction. */
NEARZ_API nearz_status nearz_device_copy(void *to, const void *from, size_t bytes);

NEARZ_END_DECLARATIONS

#endif
