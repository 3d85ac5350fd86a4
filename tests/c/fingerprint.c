/* Prints hashes of answers and of saved files, which must be the same on every platform. Haversine
 * is left out, as it depends on the C library's sine. */
#include "support/calls.h"
#include "support/saved.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static uint64_t digest_of_file(const nearz_index *index) {
    CHECK_OK(nearz_index_save(index, own_path(), NULL));
    FILE *file = fopen(own_path(), "rb");
    CHECK(file);
    uint64_t digest = 0;
    char block[4096];
    for (size_t count = 0; (count = fread(block, 1, sizeof block, file));)
        absorb(&digest, block, count);
    CHECK(fclose(file) == 0 && remove(own_path()) == 0);
    return digest;
}

static void print_setting(const struct setting *setting, const char *name) {
    for (nearz_engine engine = NEARZ_ENGINE_AUTO; engine <= NEARZ_ENGINE_SCAN; engine++) {
        nearz_index *index = build_in(setting->space, &setting->points, engine, 2);
        printf("hash of %s, %s: file %016" PRIx64, name, engine_name(engine),
               digest_of_file(index));
        for (enum call call = 0; call < CALL_COUNT; call++) {
            uint64_t digest = 0;
            CHECK_OK(try_call(index, call, setting, &digest));
            printf(" %016" PRIx64, digest);
        }
        printf("\n");
        nearz_index_free(index);
    }
}

void run_tests(void) {
    for (size_t number = 0; number < SETTING_COUNT; number++) {
        struct setting setting = open_setting(number);
        char name[32];
        (void)snprintf(name, sizeof name, "setting %zu", number);
        if (setting.space.metric != NEARZ_METRIC_HAVERSINE)
            print_setting(&setting, name);
        if (setting.space.metric == NEARZ_METRIC_MANHATTAN) {
            setting.space = (struct space){.metric = NEARZ_METRIC_MINKOWSKI, .p = 2.5};
            print_setting(&setting, "Minkowski");
        }
        close_setting(&setting);
    }
}
