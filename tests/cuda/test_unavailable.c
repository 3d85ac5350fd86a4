/* A build without CUDA, or one with it that finds no driver or is shown no device. */
#include "gpu.h"

#include <stdio.h>

#ifdef TEST_WITH_CUDA
static const char cause[] = "there is no "; /* driver, or device */
#else
static const char cause[] = "-DNEARZ_CUDA=ON";
#endif

static void the_cause_is_named(void) {
    const nearz_points points = {(const float[]){0, 1}, 2, 1, NEARZ_FLOAT32};
    const nearz_build_options options = cuda_options(NEARZ_ENGINE_AUTO);
    nearz_index *index = NULL;
    void *memory = NULL;
    float value = 0;
    CHECK_REFUSED(nearz_index_build(&points, &options, &index), NEARZ_ERROR_DEVICE, cause);
    printf("%s\n", nearz_error_message());
    CHECK_REFUSED(nearz_device_alloc(0, 4, &memory), NEARZ_ERROR_DEVICE, cause);
    CHECK_REFUSED(nearz_device_copy(&value, points.data, 4), NEARZ_ERROR_DEVICE, cause);
    CHECK(!index && !memory);
    nearz_device_free(NULL);
    nearz_index_free(build(&points, NEARZ_ENGINE_AUTO, 1));
}

void run_tests(void) {
    RUN(the_cause_is_named);
}
