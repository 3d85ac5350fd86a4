// A warp's lanes as fibers. Each runs alone up to the next barrier, so one that reads shared
// memory too soon sees what a GPU might show it: old values, or ones from too far ahead.
#include "controls.h"
#include "lanes.hpp"

#include <ucontext.h>

namespace nz::warp {
namespace {

constexpr size_t STACK_BYTES = 128 << 10;
constexpr int FINISHED = -1;

struct Place {
    void *registers[5];
};

struct Fiber {
    Place place;
    uint64_t value;
    int line;
    alignas(64) char stack[STACK_BYTES + 1024]; // so that the stacks' tops share no cache set
};

// One launch runs at a time.
Fiber fibers[SIZE];
Place scheduler;
Barrier barrier;
unsigned current;
const std::function<void()> *work;

// swapcontext() would make a system call each time.
__attribute__((noinline, no_sanitize("address"))) void jump(Place &to) {
    __builtin_longjmp(to.registers, 1);
}

__attribute__((noinline, no_sanitize("address"))) void swap(Place &from, Place &to) {
    if (!__builtin_setjmp(from.registers))
        jump(to);
}

// Out of the optimiser's sight, or it would take the call to change nothing.
void (*volatile hand_over)(Place &, Place &) = swap;

void serve() {
    for (;;) {
        barrier_at(0, FINISHED);
        (*work)();
    }
}

__attribute__((noinline, no_sanitize("address"))) void start(Fiber &fiber) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = fiber.stack;
    context.uc_stack.ss_size = sizeof fiber.stack;
    context.uc_link = nullptr;
    makecontext(&context, serve, 0);
    if (!__builtin_setjmp(scheduler.registers))
        setcontext(&context);
}

} // namespace

unsigned lane() {
    return current;
}

const Barrier &barrier_at(uint64_t value, int line) {
    Fiber &fiber = fibers[current];
    fiber.value = value;
    fiber.line = line;
    hand_over(fiber.place, scheduler);
    return barrier;
}

void run(const std::function<void()> &body, bool backwards) {
    for (current = 0; !work && current < SIZE; current++)
        start(fibers[current]);
    work = &body;
    do {
        for (unsigned turn = 0; turn < SIZE; turn++) {
            current = backwards ? SIZE - 1 - turn : turn;
            hand_over(scheduler, fibers[current].place);
        }
        barrier.either = 0;
        barrier.least = UINT64_MAX;
        for (unsigned i = 0; i < SIZE; i++) {
            if (fibers[i].line != fibers[0].line)
                crash("a warp's lanes have diverged");
            barrier.values[i] = fibers[i].value;
            barrier.either |= fibers[i].value;
            lower_to(&barrier.least, fibers[i].value);
        }
        emulator.barriers++;
    } while (fibers[0].line != FINISHED);
}

} // namespace nz::warp
