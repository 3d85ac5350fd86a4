// Rows are sorted in rounds. The first gives every row a key. A bucket is a run of rows with one
// key that is too long for a leaf, and each later round gives a bucket's rows finer keys, inside
// the box around them. Sorts are stable, so equal rows stay in order of id, which lets a search
// prune them.
#include "order.hpp"

#include "layout/cloud.h"
#include "layout/key_plan.h"

#include <vector>

namespace nz {
namespace {

// After the plain rounds, every other round spaces its cells by exponent, because data of many
// scales would otherwise need hundreds of rounds. Together they split any box of doubles before the
// last round.
constexpr unsigned PLAIN_ROUNDS = 5;
constexpr unsigned LAST_ROUND = 48;
constexpr uint64_t SIGN = UINT64_C(1) << 63;

// A code is an integer that orders as its value does, with NaN beyond the infinities. A box holds
// the least code on each axis and then the complement of the greatest, so that an atomic minimum
// serves for both.
NZ_DEVICE uint64_t code_of(double value) {
    const auto bits = same_bits<uint64_t>(value + 0.0); // no minus zero
    return bits & SIGN ? ~bits : bits | SIGN;
}

NZ_ANYWHERE double value_of(uint64_t code) {
    return same_bits<double>(code & SIGN ? code ^ SIGN : ~code);
}

// The rows of all the buckets, one after the other.
struct Buckets {
    size_t count, members;
    Buffer<uint32_t> places; // in the order
    Buffer<uint32_t> ids;
    Buffer<uint64_t> keys; // with the bucket's number in the high half
};

Buckets make_buckets(size_t count, size_t members) {
    return {count, members, make_buffer<uint32_t>(members), make_buffer<uint32_t>(members),
            make_buffer<uint64_t>(members)};
}

// Finds the box around each bucket. Without ids and keys, the rows are one bucket, and the code of
// their least magnitude other than 0 follows its box.
Buffer<uint64_t> find_boxes(Rows rows, size_t count, size_t members, const uint32_t *ids,
                            const uint64_t *keys) {
    constexpr size_t RUN = 64; // rows to a thread: more mean fewer atomics, but fewer threads
    const size_t dims = rows.dims;
    Buffer<uint64_t> result = make_buffer<uint64_t>(count * 2 * dims + 1);
    uint64_t *boxes = result.get();
    for_each(
        count * 2 * dims + 1, NZ_LAMBDA(size_t i) { boxes[i] = UINT64_MAX; });
    for_each(
        nz_ceil_div(members, RUN) * dims, NZ_LAMBDA(size_t i) {
            const size_t axis = i % dims;
            const size_t end = nz_min((i / dims + 1) * RUN, members);
            double least = 1;
            for (size_t member = i / dims * RUN; member < end;) {
                const uint64_t bucket = keys ? keys[member] >> 32 : 0;
                uint64_t low = UINT64_MAX;
                uint64_t high = 0;
                for (; member < end && (!keys || keys[member] >> 32 == bucket); member++) {
                    const auto value = rows.at<double>(ids ? ids[member] : member, axis);
                    const uint64_t code = code_of(value);
                    least = value != 0 && fabs(value) < least ? fabs(value) : least;
                    low = code < low ? code : low;
                    high = code > high ? code : high;
                }
                lower_to(boxes + bucket * 2 * dims + axis, low);
                lower_to(boxes + bucket * 2 * dims + dims + axis, ~high);
            }
            if (!keys)
                lower_to(boxes + 2 * dims, code_of(least));
        });
    return result;
}

// Where a value lies in its bucket's box, on the round's scale.
NZ_DEVICE double offset_of(uint64_t code, uint64_t low, unsigned round) {
    const bool by_exponent = round >= PLAIN_ROUNDS && round % 2;
    return by_exponent ? static_cast<double>(code - low) : value_of(code) - value_of(low);
}

Buffer<nz_key_plan> plan_keys(const uint64_t *boxes, size_t count, size_t dims, unsigned round) {
    Buffer<nz_key_plan> result = make_buffer<nz_key_plan>(count);
    nz_key_plan *plans = result.get();
    for_each(
        count, NZ_LAMBDA(size_t bucket) {
            const uint64_t *codes = boxes + bucket * 2 * dims;
            double box[2 * NZ_CUDA_TREE_DIMS] = {};
            for (size_t axis = 0; axis < dims && round < LAST_ROUND; axis++)
                box[dims + axis] = offset_of(~codes[dims + axis], codes[axis], round);
            nz_plan_keys(box, dims, plans + bucket);
        });
    return result;
}

void key_buckets(Rows rows, const Buckets &buckets, const uint64_t *boxes, unsigned round) {
    const Buffer<nz_key_plan> planned = plan_keys(boxes, buckets.count, rows.dims, round);
    const nz_key_plan *plans = planned.get();
    const uint32_t *ids = buckets.ids.get();
    uint64_t *keys = buckets.keys.get();
    for_each(
        buckets.members, NZ_LAMBDA(size_t member) {
            const uint64_t bucket = keys[member] >> 32;
            const nz_key_plan &plan = plans[bucket];
            // Equal rows give no axis to sort on, so they are cut by their positions.
            uint32_t key = plan.axis_count ? 0 : static_cast<uint32_t>(member);
            for (unsigned a = 0; a < plan.axis_count; a++) {
                const size_t axis = plan.axes[a].axis;
                const double offset = offset_of(code_of(rows.at<double>(ids[member], axis)),
                                                boxes[bucket * 2 * rows.dims + axis], round);
                const auto cell = static_cast<uint32_t>(offset * plan.axes[a].scale);
                NZ_UNROLLED
                for (unsigned bit = 0; bit < NZ_KEY_BITS; bit++)
                    if (plan.source_axis[bit] == a)
                        key |= (cell >> plan.source_bit[bit] & 1) << (NZ_KEY_BITS - 1 - bit);
            }
            keys[member] = bucket << 32 | key;
        });
}

void sort_buckets(const Buckets &buckets, unsigned round, const Order &order) {
    const Buffer<uint64_t> sorted_keys = make_buffer<uint64_t>(buckets.members);
    const Buffer<uint32_t> sorted_ids = make_buffer<uint32_t>(buckets.members);
    sort_pairs(buckets.keys.get(), buckets.ids.get(), sorted_keys.get(), sorted_ids.get(),
               buckets.members, NZ_KEY_BITS + nz_bit_width(buckets.count - 1));
    const uint64_t *keys = sorted_keys.get();
    const uint32_t *sorted = sorted_ids.get();
    const uint32_t *places = buckets.places.get();
    uint32_t *ids = order.ids.get();
    uint16_t *cuts = order.cuts.get();
    for_each(
        buckets.members, NZ_LAMBDA(size_t member) {
            ids[places[member]] = sorted[member];
            const uint64_t change = member ? keys[member] ^ keys[member - 1] : 0;
            if (change && change >> 32 == 0)
                cuts[places[member]] = static_cast<uint16_t>(
                    (LAST_ROUND - round) * NZ_KEY_BITS + bit_width(static_cast<uint32_t>(change)));
        });
}

// Whether more than `most` rows lie around `place` with no cut above `coarsest` between them.
NZ_DEVICE bool cell_exceeds(const uint16_t *cuts, size_t place, unsigned coarsest, unsigned most) {
    unsigned size = 1;
    for (size_t i = place; size <= most && cuts[i] <= coarsest; i--)
        size++;
    for (size_t i = place + 1; size <= most && cuts[i] <= coarsest; i++)
        size++;
    return size > most;
}

Buckets start_order(size_t count, const Order &order) {
    Buckets all = make_buckets(1, count);
    uint32_t *places = all.places.get();
    uint32_t *ids = all.ids.get();
    uint64_t *keys = all.keys.get();
    uint16_t *cuts = order.cuts.get();
    for_each(
        count + 1, NZ_LAMBDA(size_t i) {
            cuts[i] = i == 0 || i == count ? OUTER_CUT : 0;
            if (i == count)
                return;
            places[i] = ids[i] = static_cast<uint32_t>(i);
            keys[i] = 0;
        });
    return all;
}

Buckets find_buckets(size_t count, const Order &order) {
    const Buffer<uint64_t> prefix_sums = make_buffer<uint64_t>(count);
    uint64_t *sums = prefix_sums.get(); // buckets in the high half, and their members in the low
    const uint16_t *cuts = order.cuts.get();
    for_each(
        count, NZ_LAMBDA(size_t i) {
            sums[i] = cell_exceeds(cuts, i, 0, NZ_LEAF) ? uint64_t{cuts[i] != 0} << 32 | 1 : 0;
        });
    accumulate(sums, count);
    const uint64_t total = fetch(sums + count - 1);
    Buckets buckets = make_buckets(total >> 32, static_cast<uint32_t>(total));
    const uint32_t *ordered = order.ids.get();
    uint32_t *places = buckets.places.get();
    uint32_t *ids = buckets.ids.get();
    uint64_t *keys = buckets.keys.get();
    for_each(
        total ? count : 0, NZ_LAMBDA(size_t i) {
            if (sums[i] == (i ? sums[i - 1] : 0))
                return;
            const uint32_t member = static_cast<uint32_t>(sums[i]) - 1;
            places[member] = static_cast<uint32_t>(i);
            ids[member] = ordered[i];
            keys[member] = ((sums[i] >> 32) - 1) << 32;
        });
    return buckets;
}

} // namespace

// A cell starts at each cut that divides a cell with too many items.
Cells cut_cells(const uint16_t *cuts, size_t items, unsigned most) {
    const Buffer<uint64_t> prefix_sums = make_buffer<uint64_t>(items);
    uint64_t *sums = prefix_sums.get();
    for_each(
        items, NZ_LAMBDA(size_t i) {
            sums[i] = i == 0 || (cuts[i] && cell_exceeds(cuts, i, cuts[i], most));
        });
    accumulate(sums, items);
    const size_t count = fetch(sums + items - 1);
    Cells cells = {count, make_buffer<uint32_t>(count + 1)};
    uint32_t *starts = cells.starts.get();
    for_each(
        items + 1, NZ_LAMBDA(size_t i) {
            const uint64_t before = i ? sums[i - 1] : 0;
            if (i == items || sums[i] != before)
                starts[before] = static_cast<uint32_t>(i);
        });
    return cells;
}

Extent validate_rows(Rows rows, const nz_cuda_validator &validator) {
    Buffer<uint64_t> box = find_boxes(rows, 1, rows.count, nullptr, nullptr);
    std::vector<uint64_t> codes(2 * rows.dims + 1);
    copy(codes.data(), box.get(), codes.size() * sizeof(uint64_t));
    for (size_t i = 0; i < 2 * rows.dims; i++)
        validator.box[i] = value_of(i < rows.dims ? codes[i] : ~codes[i]);
    const nz_cuda_verdict verdict = validator.validate(validator.context, value_of(codes.back()));
    if (verdict == NZ_CUDA_INVALID)
        fail(NEARZ_ERROR_VALUE, "a row is not finite, or is out of range");
    return {std::move(box), verdict == NZ_CUDA_TINY};
}

Order order_rows(Rows rows, Buffer<uint64_t> box, unsigned most) {
    Order order;
    order.ids = make_buffer<uint32_t>(rows.count);
    order.cuts = make_buffer<uint16_t>(rows.count + 1);
    Buckets buckets = start_order(rows.count, order);
    for (unsigned round = 0; buckets.count; round++) {
        if (round)
            box = find_boxes(rows, buckets.count, buckets.members, buckets.ids.get(),
                             buckets.keys.get());
        key_buckets(rows, buckets, box.get(), round);
        sort_buckets(buckets, round, order);
        buckets = find_buckets(rows.count, order);
    }
    order.leaves = cut_cells(order.cuts.get(), rows.count, most);
    return order;
}

} // namespace nz
