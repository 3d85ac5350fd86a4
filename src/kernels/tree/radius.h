/* Counts or lists the points of a tree within a radius, for one query or a packet of them. */
#ifndef NZ_KERNELS_TREE_RADIUS_H
#define NZ_KERNELS_TREE_RADIUS_H

#include "kernels/tree/radius_walk.h"

enum {
    /* The lists of a packet's queries are gathered in one walk as far as they fit in this many
     * entries. More would save walks for long lists, but spill out of the cache. */
    STAGED_NEIGHBOURS = 1 << 14,
    LIST_PADDING = NZ_LEAF + SORT_SLACK + 1,
    FIRST_GUESS = 128, /* at the length of a list that has not been counted */
};

struct radius_search {
    struct packet packet;
    const struct nz_question *question;
    struct nz_worker *worker;
    struct ball balls[PACKET];
    struct neighbours staged, spare; /* the balls' lists, and room to sort one */
    size_t staged_room;
    size_t guess;
    size_t total; /* of the results so far */
};

NZ_INLINE size_t lists_carve(struct radius_search *search, struct scratch *scratch, size_t room,
                             size_t longest) {
    search->staged_room = room;
    search->staged = neighbours_carve(scratch, room);
    search->spare = neighbours_carve(scratch, longest);
    return scratch->used;
}

NZ_INLINE size_t radius_search_carve(struct radius_search *search,
                                     const struct nz_question *question, void *memory) {
    const struct nz_radius *radius = radius_of(question);
    struct scratch scratch = {memory, 0};
    if (question->ordered)
        packet_carve(&search->packet, &scratch, question->space->dims);
    search->staged = search->spare = (struct neighbours){NULL, NULL};
    if (radius->counts)
        return scratch.used;
    const size_t least_room = question->ordered ? STAGED_NEIGHBOURS : FIRST_GUESS + LIST_PADDING;
    const size_t room = nz_max(radius->longest + LIST_PADDING, least_room);
    return lists_carve(search, &scratch, room, radius->offsets ? radius->longest : room);
}

static size_t radius_scratch(const struct nz_question *question) {
    struct radius_search search;
    return radius_search_carve(&search, question, NULL);
}

NZ_INLINE void radius_search_start(struct radius_search *search, const struct nz_question *question,
                                   struct nz_worker *worker) {
    search->question = question;
    search->worker = worker;
    search->guess = FIRST_GUESS;
    search->total = 0;
    radius_search_carve(search, question, worker->scratch);
}

/* The room to give a query's list: its length if that is known, and otherwise a guess. */
NZ_INLINE size_t expected_length(const struct radius_search *search, size_t query) {
    const struct nz_radius *radius = radius_of(search->question);
    if (radius->counts)
        return 0;
    return radius->offsets ? listed_length(search->question, query)
                           : nz_min(search->guess, search->staged_room - LIST_PADDING);
}

/* Makes sure that a list of that length fits. Returns false if memory runs out. */
static bool make_room(struct radius_search *search, size_t length) {
    if (length + LIST_PADDING <= search->staged_room)
        return true;
    const size_t room = 2 * length;
    struct radius_search measured;
    struct nz_sink *sink = search->worker->sink;
    struct scratch scratch = {
        sink->more_scratch(sink, lists_carve(&measured, &(struct scratch){NULL, 0}, room, room)),
        0};
    lists_carve(search, &scratch, room, room);
    return scratch.memory != NULL;
}

/* Writes a ball's result. Returns false instead if its guessed room was too small: the query then
 * has to be searched again, now that its length is known. */
NZ_INLINE bool finish_ball(struct radius_search *search, struct ball *ball) {
    const struct nz_radius *radius = radius_of(search->question);
    if (NZ_UNLIKELY(!radius->counts && !radius->offsets && ball->count > ball->room)) {
        ball->room = ball->count;
        return false;
    }
    search->total += ball_finish(ball, search->question, search->spare, search->worker);
    return true;
}

/* Nearby queries have lists of like lengths. The margin trades memory for second searches. */
NZ_INLINE size_t next_guess(size_t longest) {
    return longest + longest / 2 + FIRST_GUESS / 2;
}

static void radius_rows(const struct nz_question *question, struct nz_worker *worker, size_t begin,
                        size_t end) {
    struct radius_search search;
    radius_search_start(&search, question, worker);
    struct ball *ball = search.balls;
    for (size_t row = begin; row < end && nz_worker_poll(worker); row++) {
        const real *query = (const real *)question->rows + row * question->space->dims;
        ball->room = expected_length(&search, row);
        do {
            if (!radius_of(question)->counts && !make_room(&search, ball->room))
                return;
            ball->found = search.staged;
            search_one_ball(question, worker, ball, query, ball_start(ball, question, row));
        } while (!finish_ball(&search, ball));
        search.guess = next_guess(ball->count);
        worker->answered += 1;
    }
    add_to_counted(question, search.total);
}

/* Starts as many of the `waiting` lanes as have room for their lists, and returns those. Returns
 * none if memory runs out. */
NZ_INLINE uint32_t start_balls(struct radius_search *search, uint32_t waiting) {
    const struct nz_question *question = search->question;
    const bool listing = !radius_of(question)->counts;
    struct packet *packet = &search->packet;
    if (listing && !make_room(search, search->balls[nz_lowest_bit(waiting)].room))
        return 0;
    packet_set_limits(packet, NO_POINTS);
    uint32_t left = waiting;
    for (size_t staged = 0; left; left &= left - 1) {
        const size_t lane = nz_lowest_bit(left);
        struct ball *ball = &search->balls[lane];
        if (listing) {
            ball->found = neighbours_from(search->staged, staged);
            staged += ball->room + LIST_PADDING;
            if (staged > search->staged_room)
                break;
        }
        prefetch_ball(question, packet->ids[lane]);
        ((real *)packet->limits)[lane] = ball_start(ball, question, packet->ids[lane]);
    }
    return waiting & ~left;
}

/* Returns false if the call is cancelled or memory runs out. */
NZ_INLINE bool answer_packet(struct radius_search *search) {
    const struct packet *packet = &search->packet;
    for (size_t lane = 0; lane < packet->count; lane++)
        search->balls[lane].room = expected_length(search, packet->ids[lane]);
    size_t longest = 0;
    for (uint32_t waiting = nz_first_bits(packet->count); waiting;) {
        uint32_t lanes = nz_worker_poll(search->worker) ? start_balls(search, waiting) : 0;
        if (!lanes)
            return false;
        search_packet_balls(search->question, search->worker, search->balls, packet, lanes);
        for (; lanes; lanes &= lanes - 1) {
            struct ball *ball = &search->balls[nz_lowest_bit(lanes)];
            waiting ^= finish_ball(search, ball) ? lanes & -lanes : 0;
            longest = nz_max(longest, ball->count);
        }
    }
    search->guess = next_guess(longest);
    return true;
}

static void radius_leaves(const struct nz_question *question, struct nz_worker *worker,
                          size_t begin, size_t end) {
    struct radius_search search = {0};
    radius_search_start(&search, question, worker);
    struct packet *packet = &search.packet;
    struct packer packer = packer_start(question, begin, end);
    while (next_packet(&packer, packet)) {
        const bool by_position = question->self == NZ_SELF_PAIRED_BY_POSITION;
        for (size_t lane = 0; by_position && lane < packet->count; lane++)
            packet->ids[lane] = (uint32_t)(packet->end - packet->count + lane);
        if (!answer_packet(&search))
            return;
        worker->answered += packet->count;
    }
    add_to_counted(question, search.total);
}

#endif
