/* What tests can see and change of the emulated devices, of which there are two. */
#ifndef TEST_EMULATED_CONTROLS_H
#define TEST_EMULATED_CONTROLS_H

#include <nearz/nearz.h>

#ifdef __cplusplus
extern "C" {
#endif

struct emulator {
    size_t bytes_in_use, bytes_to_host;
    int (*on_free)(void); /* if set, it is called where freeing an array would block */
    size_t on_free_total; /* of what it has returned */
    size_t devices_used;  /* a bit for each device on which a GPU would have needed a context */
    size_t capturing;     /* nonzero while the program captures a graph, which forbids waiting */
    size_t launches;
    size_t barriers; /* of a warp's lanes: about one for every two points that it measures */

    size_t capacity; /* in bytes, or 0 for no limit */
    /* Each allocation, copy, launch and wait counts this down, and fails on bringing it to 0. */
    size_t steps_to_failure;
};

extern NEARZ_API struct emulator emulator;

#ifdef __cplusplus
}
#endif

#endif
