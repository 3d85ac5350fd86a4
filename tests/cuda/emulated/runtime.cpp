// cuda/runtime.hpp on the host. A device's memory starts as junk, ends at a page that cannot be
// touched, and is open only to that device's kernels and to copies.
#include "controls.h"
#include "lanes.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <numeric>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

struct emulator emulator;

namespace nz {
namespace {

constexpr int DEVICES = 2;

struct Allocation {
    char *pages;
    size_t open_bytes, bytes;
    int device;
};

using Lock = std::lock_guard<std::mutex>;
std::mutex lock;
std::map<const char *, Allocation> allocations;
thread_local int current;

size_t page_bytes() {
    return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

void count_step(nearz_status status) {
    if (emulator.steps_to_failure && --emulator.steps_to_failure == 0)
        fail(status, "the emulated device has failed");
}

const Allocation *allocation_of(const void *memory, size_t bytes) {
    const auto *begin = static_cast<const char *>(memory);
    auto after = allocations.upper_bound(begin);
    if (after == allocations.begin())
        return nullptr;
    const auto &[start, allocation] = *--after;
    if (begin > start + allocation.bytes)
        return nullptr;
    if (begin + bytes > start + allocation.bytes)
        crash("a copy runs past the end of an array");
    return &allocation;
}

void set_open(const Allocation *allocation, bool open) {
    if (allocation && mprotect(allocation->pages, allocation->open_bytes,
                               open ? PROT_READ | PROT_WRITE : PROT_NONE))
        crash("mprotect failed");
}

void set_device_open(bool open) {
    for (const auto &[start, allocation] : allocations)
        if (allocation.device == current)
            set_open(&allocation, open);
}

} // namespace

void crash(const char *reason) {
    (void)fprintf(stderr, "emulator: %s\n", reason);
    abort();
}

int device_count() {
    return DEVICES;
}

int current_device() {
    return current;
}

DeviceScope::DeviceScope(int device) : switched(device != current), saved(current) {
    const Lock held(lock);
    emulator.devices_used |= size_t{1} << device;
    current = device;
}

DeviceScope::~DeviceScope() {
    if (switched)
        current = saved;
}

int device_of(const void *memory) {
    const Lock held(lock);
    const Allocation *allocation = allocation_of(memory, 0);
    return allocation ? allocation->device : HOST;
}

void *allocate(size_t bytes) {
    const Lock held(lock);
    count_step(NEARZ_ERROR_MEMORY);
    const size_t capacity = emulator.capacity ? emulator.capacity : size_t{1} << 32;
    if (bytes > capacity || emulator.bytes_in_use > capacity - bytes)
        fail(NEARZ_ERROR_MEMORY, "the CUDA device is out of memory");
    const size_t open_bytes = nz_round_up(bytes, page_bytes());
    auto *pages = static_cast<char *>(
        mmap(nullptr, open_bytes + page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (!bytes || pages == MAP_FAILED)
        crash("mmap failed, or was asked for nothing");
    const Allocation allocation = {pages, open_bytes, bytes, current};
    set_open(&allocation, true);
    memset(pages, 0xa5, open_bytes);
    set_open(&allocation, false);
    emulator.bytes_in_use += bytes;
    allocations[pages + open_bytes - bytes] = allocation;
    return pages + open_bytes - bytes;
}

void release(void *memory) noexcept {
    const Lock held(lock);
    const auto found = allocations.find(static_cast<char *>(memory));
    if (found == allocations.end() || found->second.device != current)
        crash("releasing what the current device does not hold");
    emulator.bytes_in_use -= found->second.bytes;
    munmap(found->second.pages, found->second.open_bytes + page_bytes());
    allocations.erase(found);
}

void *allocate_for_caller(size_t bytes) {
    return allocate(bytes);
}

void release_for_caller(void *memory) noexcept {
    if (emulator.on_free)
        emulator.on_free_total += emulator.on_free();
    release(memory);
}

void copy(void *to, const void *from, size_t bytes) {
    const Lock held(lock);
    count_step(NEARZ_ERROR_DEVICE);
    const Allocation *sides[] = {allocation_of(to, bytes), allocation_of(from, bytes)};
    for (const Allocation *side : sides)
        set_open(side, true);
    memcpy(to, from, bytes);
    for (const Allocation *side : sides)
        set_open(side, false);
    emulator.bytes_to_host += !sides[0] && sides[1] ? bytes : 0;
}

void wait() {
    const Lock held(lock);
    if (emulator.capturing)
        crash("waiting during a stream capture");
    count_step(NEARZ_ERROR_DEVICE);
}

bool stream_is_blocked() noexcept {
    return emulator.capturing;
}

void launch(size_t count, const std::function<void(size_t)> &body) {
    const Lock held(lock);
    count_step(NEARZ_ERROR_DEVICE);
    if (count == 0)
        crash("launching nothing");
    emulator.launches++;
    set_device_open(true);
    for (size_t i = 0; i < count; i++) // from both ends
        body(i % 2 ? i / 2 : count - 1 - i / 2);
    set_device_open(false);
}

void sort_pairs(const uint64_t *keys, const uint32_t *values, uint64_t *sorted_keys,
                uint32_t *sorted_values, size_t count, unsigned bits) {
    launch(1, [&](size_t /*number*/) {
        std::vector<std::pair<uint64_t, size_t>> order(count);
        for (size_t i = 0; i < count; i++)
            order[i] = {keys[i] << (64 - bits), i};
        std::sort(order.begin(), order.end());
        for (size_t i = 0; i < count; i++) {
            sorted_keys[i] = keys[order[i].second];
            sorted_values[i] = values[order[i].second];
        }
    });
}

void accumulate(uint64_t *values, size_t count) {
    launch(1, [&](size_t /*number*/) { std::partial_sum(values, values + count, values); });
}

} // namespace nz
