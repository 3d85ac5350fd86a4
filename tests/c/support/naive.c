#include "support/naive.h"

#include <stdlib.h>
#include <string.h>

struct candidate {
    double square;
    size_t id;
};

static double square_between(const nearz_points *a, size_t row_a, const nearz_points *b,
                             size_t row_b) {
    if (a->type == NEARZ_FLOAT32 && b->type == NEARZ_FLOAT32) {
        const float *from = (const float *)a->data + row_a * a->dims;
        const float *to = (const float *)b->data + row_b * b->dims;
        float sum = 0;
        for (size_t axis = 0; axis < a->dims; axis++)
            sum += (from[axis] - to[axis]) * (from[axis] - to[axis]);
        return sum;
    }
    double sum = 0;
    for (size_t axis = 0; axis < a->dims; axis++) {
        const double difference = value_at(a->data, a->type, row_a * a->dims + axis) -
                                  value_at(b->data, b->type, row_b * b->dims + axis);
        sum += difference * difference;
    }
    return sum;
}

/* Keeps the k best in order, in room for one more. Ids rise, so a tie stays behind. */
static size_t insert(struct candidate *best, size_t count, size_t k, struct candidate candidate) {
    size_t place = count;
    while (place > 0 && best[place - 1].square > candidate.square)
        place--;
    if (place == k)
        return count;
    memmove(best + place + 1, best + place, (count - place) * sizeof *best);
    best[place] = candidate;
    return count < k ? count + 1 : k;
}

static void answer_row(const struct request *request, size_t row, const nearz_table *answer) {
    const nearz_points *points = request->points;
    const nearz_points *queries = request->queries ? request->queries : points;
    const size_t self = request->queries ? SIZE_MAX : request->first + row;
    struct candidate *best = allocate(request->k + 1, sizeof *best);
    size_t count = 0;
    if (!request->queries && request->self == NEARZ_SELF_FIRST)
        best[count++] = (struct candidate){0, self};
    for (size_t id = 0; id < points->count; id++) {
        const double square = square_between(queries, request->first + row, points, id);
        if (id != self)
            count = insert(best, count, request->k, (struct candidate){square, id});
    }
    for (size_t rank = 0; rank < request->k; rank++) {
        const double square = rank < count ? best[rank].square : INFINITY;
        const double distance = answer->type == NEARZ_FLOAT32 ? sqrtf((float)square) : sqrt(square);
        const bool present = rank < count && distance <= request->options.max_distance;
        set_value(answer->distances, answer->type, rank, present ? distance : INFINITY);
        answer->ids[rank] = (int64_t)(present ? best[rank].id : points->count);
    }
    free(best);
}

void check_against_naive(const char *who, const struct request *request, const nearz_table *table,
                         size_t rows) {
    struct request one_row = *request;
    one_row.rows = 1;
    const nearz_table answer = make_table(&one_row);
    const size_t step = table->rows / rows + 1;
    for (size_t row = (table->rows + step - 1) % step; row < table->rows; row += step) {
        answer_row(request, row, &answer);
        check_same_row(who, table, row, &answer, 0);
    }
    free_table(&answer);
}
