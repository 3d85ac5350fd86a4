/* The scan's collector for the points within a radius: a ball for each query. */
#ifndef NZ_KERNELS_COLLECT_RADIUS_H
#define NZ_KERNELS_COLLECT_RADIUS_H

#include "kernels/collect/ball.h"
#include "kernels/collect/offer.h"

struct balls {
    size_t count;
    struct neighbours spare;
    struct {
        struct ball ball;
        real limit;
    } of[];
};

NZ_INLINE size_t balls_carve(const struct nz_question *question, size_t queries, void *state) {
    const struct nz_radius *radius = radius_of(question);
    struct scratch scratch = {state, 0};
    struct balls *balls = carve(&scratch, 1, sizeof *balls + queries * sizeof *balls->of);
    for (size_t i = 0; !radius->counts && i <= queries; i++) {
        const struct neighbours list = neighbours_carve(&scratch, radius->longest);
        if (balls)
            *(i < queries ? &balls->of[i].ball.found : &balls->spare) = list;
    }
    return scratch.used;
}

static size_t balls_scratch(const struct nz_question *question, size_t queries) {
    return balls_carve(question, queries, NULL);
}

static void balls_start(const struct nz_question *question, void *state, const size_t *ids,
                        size_t queries, double *limits) {
    struct balls *balls = state;
    *balls = (struct balls){.count = queries};
    balls_carve(question, queries, state);
    for (size_t q = 0; q < queries; q++) {
        struct ball *ball = &balls->of[q].ball;
        limits[q] = balls->of[q].limit = ball_start(ball, question, ids[q]);
        ball->room = radius_of(question)->counts ? 0 : listed_length(question, ids[q]);
    }
}

static struct nz_limit balls_offer(const struct nz_question *question, void *state, size_t query,
                                   const void *distances, const uint32_t *ids, uint32_t lanes) {
    struct balls *balls = state;
    struct ball *ball = &balls->of[query].ball;
    ball_offer(ball, question->self, !radius_of(question)->counts, distances, OFFER_VECTORS, ids,
               lanes);
    return (struct nz_limit){ball->count >= ball->most ? NO_POINTS : balls->of[query].limit, false};
}

static void balls_merge(const struct nz_question *question, void *state, void *other) {
    struct balls *balls = state;
    for (size_t q = 0; q < balls->count; q++) {
        struct ball *ball = &balls->of[q].ball;
        const struct ball *more = &((struct balls *)other)->of[q].ball;
        if (!radius_of(question)->counts && ball->count + more->count <= ball->room)
            copy_neighbours(more->found, neighbours_from(ball->found, ball->count), more->count);
        ball->count += more->count;
    }
}

static void balls_finish(const struct nz_question *question, void *state,
                         struct nz_worker *worker) {
    const struct balls *balls = state;
    size_t total = 0;
    for (size_t q = 0; q < balls->count; q++)
        total += ball_finish(&balls->of[q].ball, question, balls->spare, worker);
    add_to_counted(question, total);
}

#endif
