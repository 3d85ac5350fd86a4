/* Seeded points in one of the spaces, and seeded questions about them. */
#ifndef TEST_SCENE_H
#define TEST_SCENE_H

#include "support/judge.h"

enum { MOST_DIMS = 35, SPACE_COUNT = 12 };

struct scene {
    struct space space;
    nearz_points points, queries;
    struct ranking ranking;
    double periods[MOST_DIMS];
    uint64_t dice;
    char name[160];
};

/* The number chooses the space, and seeds all other choices. No `queries` stands for the points. */
void open_scene(struct scene *scene, size_t number, enum shape shape, size_t count, size_t queries);
void close_scene(const struct scene *scene);

size_t roll(struct scene *scene, size_t sides);

/* Makes each kind of search once, and compares its answer with the ranking. */
void ask_everything(struct scene *scene, const nearz_index *index);

#endif
