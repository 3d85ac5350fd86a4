// An index's points on the device, as a tree or as a flat list.
#ifndef NZ_CUDA_CLOUD_HPP
#define NZ_CUDA_CLOUD_HPP

#include "layout/cloud.h"
#include "order.hpp"

#include <vector>

namespace nz {

// Nodes are those of the CPU's trees. Each has a row of lower and then upper bounds.
struct Bounds {
    Buffer<nz_node> nodes;
    Buffer<char> memory;
    Rows boxes = {};
};

} // namespace nz

struct nz_cuda_cloud {
    int device = 0;
    nz::Buffer<char> memory;
    nz::Rows points = {}; // in the tree's order, if there is one

    nz::Order order;
    // The first node of each level, from the leaves up, and then the number of nodes.
    std::vector<size_t> levels;
    nz::Bounds bounds;
    nz_family top = 0;
};

namespace nz {

using Cloud = nz_cuda_cloud;

void build_cloud(const nearz_points &points, bool tree, const nz_cuda_validator &validator,
                 Cloud &cloud);

// A tree's bounds around only the points that a mask shows. A node without any has lower bounds
// above its upper ones, so every search passes it by.
Bounds bounds_under(const Cloud &cloud, const uint8_t *mask);

// Writes the points with ids from `first` on.
void copy_points(const Cloud &cloud, size_t first, Rows to);

size_t bytes_of(const Cloud &cloud);

} // namespace nz

#endif
