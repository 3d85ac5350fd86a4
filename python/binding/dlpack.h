/* The binary layout of DLPack 1.x and of the unversioned form before it. */
#ifndef NEARZ_PYTHON_DLPACK_H
#define NEARZ_PYTHON_DLPACK_H

#include <stdint.h>

enum { DL_CUDA = 2 };

/* A flag: the tensor is a copy that its consumer alone owns. */
enum { DL_IS_COPIED = 1 << 1 };

struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape;
    int64_t *strides; /* in items; NULL if they are contiguous */
    uint64_t byte_offset;
};

/* In a capsule named "dltensor". */
struct dl_managed {
    struct dl_tensor tensor;
    void *context;
    void (*deleter)(struct dl_managed *self);
};

/* In a capsule named "dltensor_versioned". */
struct dl_versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    struct dl_tensor tensor;
};

#endif
