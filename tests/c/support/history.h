/* An index that takes in a scene's points and loses them again, beside a record of which remain. */
#ifndef TEST_HISTORY_H
#define TEST_HISTORY_H

#include "support/scene.h"

struct history {
    struct scene scene; /* whose points are those given so far */
    size_t supply;      /* the points that it has in all */
    uint8_t *live;
    nearz_index *index;
};

enum change {
    ADD_BATCH,
    ADD_SINGLY,
    REMOVE_OLDEST,
    REMOVE_NEWEST,
    REMOVE_SCATTERED,
    REMOVE_SINGLY,
    COMPACT,
    RELOAD,
    REFUSED_ADD,
    REFUSED_REMOVE,
    CHANGE_COUNT,
};

/* Builds from the first `count` points of the scene, which must be open. */
void start_history(struct history *history, nearz_engine engine, size_t count);
void end_history(const struct history *history);

/* To `amount` points, or as many as there are. */
void make_change(struct history *history, enum change change, size_t amount);

/* Compares each kind of search with the ranking, and predictions with a fresh index's. */
void check_history(struct history *history);

#endif
