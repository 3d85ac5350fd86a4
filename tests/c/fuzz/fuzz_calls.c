/* Sequences of changes and searches, checked against the ranking. Six bytes choose the scene and
 * the engine, and each two after them a change and its size. */
#include "support/history.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count) {
    enum { SETUP = 6, CHECKED = 128 };
    uint8_t setup[SETUP] = {0};
    memcpy(setup, data, count < SETUP ? count : SETUP);
    const size_t queries = setup[2] % 8 == 7 ? 64 : setup[2] % 8;
    struct history history;
    open_scene(&history.scene, setup[0], setup[1] % SHAPE_COUNT,
               queries % 64 ? 4U * setup[3] : setup[3] / 2U, queries);
    start_history(&history, setup[4] % 4, 3U * setup[5]);
    for (size_t at = SETUP; at + 2 <= count; at += 2) {
        make_change(&history, data[at] % CHANGE_COUNT, data[at + 1]);
        if (data[at] >= CHECKED)
            check_history(&history);
    }
    check_history(&history);
    end_history(&history);
    return 0;
}
