#include "api/check.h"

nearz_status nearz_device_alloc(int device_number, size_t bytes, void **memory) {
    if (!memory)
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "memory must not be NULL");
    *memory = NULL;
    return nz_cuda_alloc(device_number, bytes, memory);
}

void nearz_device_free(void *memory) {
    nz_cuda_free(memory);
}

nearz_status nearz_device_copy(void *to, const void *from, size_t bytes) {
    if (bytes && (!to || !from))
        return NZ_FAIL(NEARZ_ERROR_ARGUMENT, "to and from must not be NULL");
    return nz_cuda_copy(to, from, bytes);
}
