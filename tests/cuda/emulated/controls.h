/* What tests can see and change of the emulated devices, of which there are two. */
#ifndef TEST_EMULATED_CONTROLS_H
#define TEST_EMULATED_CONTROLS_H

#include <nearz/nearz.h>

#ifdef __cplusplus
extern "C" {
#endif

struct emulator {
    size_t bytes_in_use, bytes_to_host;
    size_t launches;
    size_t meetings; /* of a warp's lanes: about one for every two points that it measures */

    size_t capacity; /* in bytes, or 0 for no limit */
    /* Each allocation, copy, launch and wait counts this down, and fails on bringing it to 0. */
    size_t fuse;
};

extern NEARZ_API struct emulator emulator;

#ifdef __cplusplus
}
#endif

#endif
