/* What trees and flat clouds share. */
#include "base/memory.h"
#include "build/build.h"

#include <string.h>

void nz_cloud_free(struct nz_cloud *cloud) {
    if (!cloud->borrowed) {
        nz_free(cloud->coords);
        nz_free(cloud->ids);
        nz_free(cloud->nodes);
        nz_free(cloud->boxes);
    }
    nz_free(cloud->norms);
    nz_free(cloud->codes.centre);
    nz_free(cloud->codes.blocks);
    *cloud = (struct nz_cloud){0};
}

size_t nz_cloud_bytes(const struct nz_cloud *cloud, size_t coord_bytes) {
    const size_t row_bytes = cloud->dims * coord_bytes;
    const size_t own = cloud->capacity * (row_bytes + (cloud->ids ? sizeof *cloud->ids : 0)) +
                       cloud->node_capacity * (2 * row_bytes + sizeof *cloud->nodes);
    return (cloud->borrowed ? 0 : own) + (cloud->norms ? cloud->capacity * sizeof(double) : 0) +
           cloud->codes.bytes + (cloud->codes.centre ? cloud->dims * sizeof(double) : 0);
}

NZ_INLINE void leaf_rows(const struct nz_cloud *tree, const struct nz_node *leaf, const size_t size,
                         char *rows) {
    const char *values = (const char *)tree->coords + leaf->begin * tree->dims * size;
    for (size_t i = 0; i < leaf->count; i++)
        for (size_t axis = 0; axis < tree->dims; axis++)
            memcpy(rows + (tree->ids[leaf->begin + i] * tree->dims + axis) * size,
                   values + (axis * leaf->count + i) * size, size);
}

void nz_cloud_rows(const struct nz_cloud *cloud, size_t coord_bytes, void *rows) {
    if (!cloud->nodes && cloud->count)
        memcpy(rows, cloud->coords, cloud->count * cloud->dims * coord_bytes);
    for (const struct nz_node *node = cloud->nodes; node && node < cloud->nodes + cloud->node_count;
         node++) {
        if (nz_is_leaf(node) && coord_bytes == sizeof(float))
            leaf_rows(cloud, node, sizeof(float), rows);
        else if (nz_is_leaf(node))
            leaf_rows(cloud, node, sizeof(double), rows);
    }
}
