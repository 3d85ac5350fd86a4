#include "cloud.hpp"

namespace nz {
namespace {

// Families are cells of the curve too, so their boxes never overlap. But data of many scales would
// nest them very deeply, so past these limits nodes are grouped NZ_FANOUT at a time. That adds
// seven levels at most, so a search's stack of 32 is enough.
constexpr size_t MOST_CUT_LEVELS = 24;
constexpr size_t MOST_NODES_PER_LEAF = 8;

Buffer<uint16_t> cuts_between(const Cells &cells, const uint16_t *finer, bool evenly) {
    const size_t count = cells.count;
    Buffer<uint16_t> result = make_buffer<uint16_t>(count + 1);
    uint16_t *cuts = result.get();
    const uint32_t *starts = cells.starts.get();
    for_each(
        count + 1, NZ_LAMBDA(size_t i) {
            const bool by_position = evenly && i > 0 && i < count;
            cuts[i] = by_position ? 1 + lowest_bit(static_cast<uint32_t>(i)) : finer[starts[i]];
        });
    return result;
}

// Returns the families of each level. The highest level is a single family, and is left out.
std::vector<Cells> plan_levels(Cloud &cloud) {
    std::vector<Cells> families;
    Buffer<uint16_t> cuts = std::move(cloud.order.cuts);
    const Cells *level = &cloud.order.leaves;
    cloud.levels = {0, level->count};
    while (level->count > NZ_FANOUT) {
        const bool evenly = families.size() >= MOST_CUT_LEVELS ||
                            cloud.levels.back() > MOST_NODES_PER_LEAF * cloud.order.leaves.count;
        cuts = cuts_between(*level, cuts.get(), evenly);
        level = &families.emplace_back(cut_cells(cuts.get(), level->count, NZ_FANOUT));
        cloud.levels.push_back(cloud.levels.back() + level->count);
    }
    if (cloud.levels.back() > UINT32_MAX / NZ_FANOUT)
        fail(NEARZ_ERROR_LIMIT, "a tree of %zu nodes is too large", cloud.levels.back());
    cloud.top = nz_family_of(cloud.levels[families.size()], level->count);
    return families;
}

Bounds make_bounds(const Cloud &cloud) {
    Bounds bounds;
    bounds.boxes = {nullptr, cloud.levels.back(), 2 * cloud.points.dims, cloud.points.doubles};
    bounds.nodes = make_buffer<nz_node>(bounds.boxes.count);
    bounds.memory = make_buffer<char>(bytes_of(bounds.boxes));
    bounds.boxes.data = bounds.memory.get();
    return bounds;
}

void link_nodes(const Cloud &cloud, const std::vector<Cells> &families) {
    nz_node *nodes = cloud.bounds.nodes.get();
    const uint32_t *starts = cloud.order.leaves.starts.get();
    for_each(
        cloud.order.leaves.count, NZ_LAMBDA(size_t i) {
            nodes[i] = {starts[i], starts[i + 1] - starts[i], 0, 0};
        });
    for (size_t level = 0; level < families.size(); level++) {
        const size_t children = cloud.levels[level];
        const size_t parents = cloud.levels[level + 1];
        starts = families[level].starts.get();
        for_each(
            families[level].count, NZ_LAMBDA(size_t i) {
                const size_t size = starts[i + 1] - starts[i];
                const size_t first = children + starts[i];
                const uint32_t begin = nodes[first].begin;
                const nz_node last = nodes[first + size - 1];
                // An only child takes its parent's place.
                nodes[parents + i] = {begin, last.begin + last.count - begin, 0,
                                      size > 1 ? nz_family_of(first, size) : last.children};
            });
    }
}

// Fills in a node's bounds on one axis, and its least id, from its points or its children.
struct NodeBounder {
    Rows points, boxes;
    nz_node *nodes;
    const uint32_t *ids;
    const uint8_t *mask;
    size_t first;

    NZ_DEVICE void operator()(size_t i) const {
        const size_t axis = i % points.dims;
        const size_t row = first + i / points.dims;
        nz_node *node = nodes + row;
        const bool leaf = nz_is_leaf(node);
        const size_t begin = leaf ? node->begin : nz_family_first(node->children);
        const size_t end = begin + (leaf ? node->count : nz_family_size(node->children));
        const Rows parts = leaf ? points : boxes;
        double low = HUGE_VAL;
        double high = -HUGE_VAL;
        uint32_t least_id = NO_ID;
        for (size_t part = begin; part < end; part++) {
            const uint32_t id = leaf ? ids[part] : nodes[part].least_id;
            if (leaf && mask && !mask[id])
                continue;
            low = fmin(low, parts.at<double>(part, axis));
            high = fmax(high, parts.at<double>(part, parts.dims - points.dims + axis));
            least_id = id < least_id ? id : least_id;
        }
        boxes.set(row, axis, low);
        boxes.set(row, points.dims + axis, high);
        if (axis == 0)
            node->least_id = least_id;
    }
};

void enclose_nodes(const Cloud &cloud, const uint8_t *mask, const Bounds &bounds) {
    for (size_t level = 0; level + 1 < cloud.levels.size(); level++)
        for_each((cloud.levels[level + 1] - cloud.levels[level]) * cloud.points.dims,
                 NodeBounder{cloud.points, bounds.boxes, bounds.nodes.get(), cloud.order.ids.get(),
                             mask, cloud.levels[level]});
}

void build_tree(Rows given, const nz_cuda_validator &validator, Cloud &cloud) {
    cloud.order = order_rows(given, validate_rows(given, validator).box, NZ_LEAF);
    const Rows points = cloud.points;
    const uint32_t *ids = cloud.order.ids.get();
    for_each(
        points.count, NZ_LAMBDA(size_t i) {
            for (size_t axis = 0; axis < points.dims; axis++)
                points.set(i, axis, given.at<double>(ids[i], axis));
        });
    const std::vector<Cells> families = plan_levels(cloud);
    cloud.bounds = make_bounds(cloud);
    link_nodes(cloud, families);
    enclose_nodes(cloud, nullptr, cloud.bounds);
}

} // namespace

void build_cloud(const nearz_points &points, bool tree, const nz_cuda_validator &validator,
                 Cloud &cloud) {
    cloud.points = rows_of(nullptr, points);
    if (points.count == 0)
        return;
    const size_t bytes = bytes_of(cloud.points);
    cloud.memory = make_buffer<char>(bytes);
    cloud.points.data = cloud.memory.get();
    if (tree) {
        const Input input(points.data, bytes, "points");
        build_tree(rows_of(input.get(), points), validator, cloud);
    } else {
        (void)is_resident(points.data, "points"); // Refuses another device's, as for a tree.
        copy(cloud.points.data, points.data, bytes);
        validate_rows(cloud.points, validator);
    }
}

Bounds bounds_under(const Cloud &cloud, const uint8_t *mask) {
    Bounds bounds = make_bounds(cloud);
    copy(bounds.nodes.get(), cloud.bounds.nodes.get(), cloud.levels.back() * sizeof(nz_node));
    enclose_nodes(cloud, mask, bounds);
    return bounds;
}

void copy_points(const Cloud &cloud, size_t first, Rows to) {
    const Rows points = cloud.points;
    const uint32_t *ids = cloud.order.ids.get();
    if (!ids) {
        const size_t row_bytes = bytes_of(points) / points.count;
        copy(to.data, cloud.memory.get() + first * row_bytes, bytes_of(to));
        return;
    }
    for_each(
        points.count, NZ_LAMBDA(size_t i) {
            const size_t row = ids[i] - first;
            for (size_t axis = 0; row < to.count && axis < points.dims; axis++)
                to.set(row, axis, points.at<double>(i, axis));
        });
}

size_t bytes_of(const Cloud &cloud) {
    const size_t words = cloud.order.ids ? cloud.points.count + cloud.order.leaves.count + 1 : 0;
    return bytes_of(cloud.points) + words * sizeof(uint32_t) + bytes_of(cloud.bounds.boxes) +
           cloud.bounds.boxes.count * sizeof(nz_node);
}

} // namespace nz
