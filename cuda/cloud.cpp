#include "cloud.hpp"

namespace nz {
namespace {

// A tier is cut into families at the coarsest cut in each window of this many nodes. So families
// follow the curve's cells, and yet the size of every tier and the depth are known beforehand.
constexpr size_t WINDOW = NZ_FANOUT / 2;

std::vector<size_t> plan_tiers(size_t leaves) {
    std::vector<size_t> tiers = {0, leaves};
    for (size_t size = leaves; size > NZ_FANOUT;) {
        size = nz_ceil_div(size + WINDOW / 2, WINDOW);
        tiers.push_back(tiers.back() + size);
    }
    if (tiers.back() > UINT32_MAX / NZ_FANOUT)
        fail(NEARZ_ERROR_LIMIT, "a tree of %zu nodes is too large", tiers.back());
    return tiers;
}

NZ_DEVICE size_t family_start(const nz_node *tier, size_t size, const uint16_t *cuts,
                              size_t family) {
    if (family == 0)
        return 0;
    const size_t begin = family * WINDOW - WINDOW / 2;
    size_t start = nz_min(begin, size);
    for (size_t i = begin + 1; i < nz_min(begin + WINDOW, size); i++)
        start = cuts[tier[i].begin] > cuts[tier[start].begin] ? i : start;
    return start;
}

Bounds make_bounds(const Cloud &cloud) {
    Bounds bounds;
    bounds.boxes = {nullptr, cloud.tiers.back(), 2 * cloud.points.dims, cloud.points.wide};
    bounds.nodes = make_buffer<nz_node>(bounds.boxes.count);
    bounds.memory = make_buffer<char>(bytes_of(bounds.boxes));
    bounds.boxes.data = bounds.memory.get();
    return bounds;
}

void link_nodes(const Cloud &cloud) {
    nz_node *nodes = cloud.bounds.nodes.get();
    const uint32_t *starts = cloud.order.starts.get();
    const uint16_t *cuts = cloud.order.cuts.get();
    for_each(
        cloud.order.leaves, NZ_LAMBDA(size_t i) {
            nodes[i] = {starts[i], starts[i + 1] - starts[i], 0, 0};
        });
    for (size_t tier = 1; tier + 1 < cloud.tiers.size(); tier++) {
        const size_t below = cloud.tiers[tier - 1];
        const size_t here = cloud.tiers[tier];
        for_each(
            cloud.tiers[tier + 1] - here, NZ_LAMBDA(size_t i) {
                const size_t first = below + family_start(nodes + below, here - below, cuts, i);
                const size_t end = below + family_start(nodes + below, here - below, cuts, i + 1);
                const uint32_t begin = nodes[first].begin;
                nodes[here + i] = {begin, nodes[end - 1].begin + nodes[end - 1].count - begin, 0,
                                   nz_family_of(first, end - first)};
            });
    }
}

// Fills in a node's bounds on one axis, and its least id, from its points or its children.
struct Encloser {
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
    for (size_t tier = 0; tier + 1 < cloud.tiers.size(); tier++)
        for_each((cloud.tiers[tier + 1] - cloud.tiers[tier]) * cloud.points.dims,
                 Encloser{cloud.points, bounds.boxes, bounds.nodes.get(), cloud.order.ids.get(),
                          mask, cloud.tiers[tier]});
}

void build_tree(Rows given, const nz_cuda_gate &gate, Cloud &cloud) {
    cloud.order = order_rows(given, survey(given, gate), NZ_LEAF);
    const Rows points = cloud.points;
    const uint32_t *ids = cloud.order.ids.get();
    for_each(
        points.count, NZ_LAMBDA(size_t i) {
            for (size_t axis = 0; axis < points.dims; axis++)
                points.set(i, axis, given.at<double>(ids[i], axis));
        });
    cloud.tiers = plan_tiers(cloud.order.leaves);
    const size_t highest = cloud.tiers[cloud.tiers.size() - 2];
    cloud.top = nz_family_of(highest, cloud.tiers.back() - highest);
    cloud.bounds = make_bounds(cloud);
    link_nodes(cloud);
    cloud.order.cuts.reset();
    enclose_nodes(cloud, nullptr, cloud.bounds);
}

} // namespace

void build_cloud(const nearz_points &points, bool tree, const nz_cuda_gate &gate, Cloud &cloud) {
    cloud.points = rows_of(nullptr, points);
    if (points.count == 0)
        return;
    const size_t bytes = bytes_of(cloud.points);
    cloud.memory = make_buffer<char>(bytes);
    cloud.points.data = cloud.memory.get();
    if (tree) {
        const Input input(points.data, bytes, "points");
        build_tree(rows_of(input.get(), points), gate, cloud);
    } else {
        (void)is_resident(points.data, "points"); // Refuses another device's, as for a tree.
        copy(cloud.points.data, points.data, bytes);
        survey(cloud.points, gate);
    }
}

Bounds bounds_under(const Cloud &cloud, const uint8_t *mask) {
    Bounds bounds = make_bounds(cloud);
    copy(bounds.nodes.get(), cloud.bounds.nodes.get(), cloud.tiers.back() * sizeof(nz_node));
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
    const size_t words = cloud.order.ids ? cloud.points.count + cloud.order.leaves + 1 : 0;
    return bytes_of(cloud.points) + words * sizeof(uint32_t) + bytes_of(cloud.bounds.boxes) +
           cloud.bounds.boxes.count * sizeof(nz_node);
}

} // namespace nz
