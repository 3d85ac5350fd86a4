#include "search.hpp"

#include "scan.hpp"
#include "walk.hpp"

#include <algorithm>

namespace nz {
namespace {

// A scan with few queries is sliced into about this many warps, which fill the largest devices.
constexpr size_t BUSY_WARPS = 4096;
constexpr size_t MOST_SLICES = 256;
constexpr size_t LEAST_SLICE = 256;
// A packet spans about this many points at most: queries any sparser would share no leaves.
constexpr size_t PACKET_SPAN = 1024;

template <class Real, unsigned D> void walk_padded(size_t packets, const TreeTask<Real> &task) {
    if (task.table.k <= FEW_SLOTS)
        for_each_warp<TreeKernel<Real, D, FEW_SLOTS>>(packets, task);
    else
        for_each_warp<TreeKernel<Real, D, MANY_SLOTS>>(packets, task);
}

// Without a `box`, the queries are the tree's own points, and its leaves serve as the packets.
template <class Real>
void walk(const Cloud &cloud, const Task<Real> &common, Buffer<uint64_t> box, bool refines) {
    const bool own = !box;
    const size_t most = PACKET_SPAN * common.queries.count / cloud.points.count;
    const Order fresh =
        own ? Order()
            : order_rows(common.queries, std::move(box), std::clamp<size_t>(most, 1, warp::SIZE));
    const Order &packets = own ? cloud.order : fresh;
    const Bounds masked = common.mask ? bounds_under(cloud, common.mask) : Bounds();
    const Bounds &bounds = common.mask ? masked : cloud.bounds;
    const TreeTask<Real> task = {
        common,    cloud.order.ids.get(),       bounds.nodes.get(), bounds.boxes,
        cloud.top, packets.leaves.starts.get(), packets.ids.get(),  own};
    if (refines) // This is rare, so one kernel serves every size.
        for_each_warp<TreeKernel<Real, NZ_CUDA_TREE_DIMS, MANY_SLOTS, true>>(packets.leaves.count,
                                                                             task);
    else if (cloud.points.dims <= 3)
        walk_padded<Real, 3>(packets.leaves.count, task);
    else if (cloud.points.dims <= 5)
        walk_padded<Real, 5>(packets.leaves.count, task);
    else
        walk_padded<Real, NZ_CUDA_TREE_DIMS>(packets.leaves.count, task);
}

template <class Real> void scan(const Task<Real> &common, bool refines) {
    const size_t rows = common.queries.count;
    const size_t packets = nz_ceil_div(rows, warp::SIZE);
    const size_t wanted_slices = std::clamp<size_t>(BUSY_WARPS / packets, 1, MOST_SLICES);
    const size_t slice_points = nz_round_up(
        nz_max(nz_ceil_div(common.points.count, wanted_slices), LEAST_SLICE), warp::SIZE);
    const size_t slices = nz_ceil_div(common.points.count, slice_points);
    const Table<Real> &table = common.table;
    const size_t slots = slices > 1 ? slices * rows * table.k : 0;
    const Buffer<Real> distances = make_buffer<Real>(slots);
    const Buffer<int64_t> ids = make_buffer<int64_t>(slots);
    ScanTask<Real> task = {common, packets, slice_points};
    if (slots)
        task.table = {distances.get(), ids.get(), table.k, table.k, table.missing, false};
    if (refines)
        for_each_warp<ScanKernel<Real, true>>(packets * slices, task);
    else
        for_each_warp<ScanKernel<Real, false>>(packets * slices, task);
    for_each(slots, SliceMerger<Real>{task.table, table, rows, slices});
}

template <class Real> void put_self_first(Table<Real> table, size_t rows, uint32_t first_id) {
    for_each(
        rows, NZ_LAMBDA(size_t row) {
            table.write(row, 0, {0, static_cast<uint32_t>(first_id + row)});
        });
}

template <class Real> void find_nothing(Table<Real> table, size_t rows) {
    for_each(
        rows * table.k, NZ_LAMBDA(size_t i) {
            table.write(i / table.k, i % table.k, {0, NO_ID});
        });
}

template <class Real> void report_all_refined(Real *distances, size_t count) {
    for_each(
        count, NZ_LAMBDA(size_t i) { distances[i] = report_refined(distances[i]); });
}

// A batch's queries on the device.
struct Queries {
    Input given;
    Buffer<char> copied;
    Rows rows;
    Extent extent; // It has no box if the queries are all of the cloud's points, in place.
};

Queries prepare_queries(const Cloud &cloud, const nz_cuda_batch &batch) {
    const size_t bytes = bytes_of(rows_of(nullptr, batch.queries));
    Queries queries = {Input(batch.queries.data, bytes, "queries"), nullptr, cloud.points, {}};
    if (batch.queries.data) {
        queries.rows = rows_of(queries.given.get(), batch.queries);
    } else if (batch.queries.count < cloud.points.count) {
        queries.copied = make_buffer<char>(bytes);
        queries.rows = rows_of(queries.copied.get(), batch.queries);
        copy_points(cloud, batch.first_id, queries.rows);
    } else {
        return queries;
    }
    queries.extent = validate_rows(queries.rows, batch.validator);
    return queries;
}

template <class Real>
void fill_table(const Cloud &cloud, const nz_cuda_batch &batch, void *distances, void *ids) {
    const size_t rows = batch.table.rows;
    Queries queries = prepare_queries(cloud, batch);
    const Input mask(batch.mask, cloud.points.count, "mask");
    const bool refines = batch.tiny_points || queries.extent.tiny;
    Task<Real> task = {cloud.points,
                       queries.rows,
                       static_cast<const uint8_t *>(mask.get()),
                       batch.queries.data ? NO_ID : static_cast<uint32_t>(batch.first_id),
                       static_cast<Real>(refines ? batch.refined_limit : batch.limit),
                       {static_cast<Real *>(distances), static_cast<int64_t *>(ids), batch.table.k,
                        static_cast<unsigned>(batch.table.k),
                        static_cast<uint32_t>(cloud.points.count), !refines}};
    if (batch.self_first) {
        put_self_first(task.table, rows, task.first_self);
        task.table.distances++;
        task.table.ids++;
        task.table.k--;
    }
    if (cloud.points.count == 0 || task.table.k == 0)
        find_nothing(task.table, rows);
    else if (cloud.order.ids)
        walk(cloud, task, std::move(queries.extent.box), refines);
    else
        scan(task, refines);
    if (refines)
        report_all_refined(static_cast<Real *>(distances), rows * batch.table.k);
}

} // namespace

void search(const Cloud &cloud, const nz_cuda_batch &batch) {
    const bool doubles = batch.table.type == NEARZ_FLOAT64;
    const size_t slots = batch.table.rows * batch.table.k;
    const Output distances(batch.table.distances,
                           slots * (doubles ? sizeof(double) : sizeof(float)), "distances");
    const Output ids(batch.table.ids, slots * sizeof(int64_t), "ids");
    (doubles ? fill_table<double> : fill_table<float>)(cloud, batch, distances.get(), ids.get());
    distances.copy_back();
    ids.copy_back();
}

} // namespace nz
