// Rows of coordinates as nanoflann reads them.
#pragma once

#include <cstddef>

template <class Real, size_t dims> struct RowCloud {
    const Real *points;
    size_t count;

    size_t kdtree_get_point_count() const {
        return count;
    }
    Real kdtree_get_pt(size_t row, size_t axis) const {
        return points[row * dims + axis];
    }
    template <class Box> bool kdtree_get_bbox(Box &) const {
        return false;
    }
};
