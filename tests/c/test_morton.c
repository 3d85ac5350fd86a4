/* Z-values against a loop over their bits. The Python tests cover signed and floating rows. */
#include "support/check.h"

#include <stdlib.h>

enum { ROWS = 131 };

static int compare_keys(const uint64_t *a, const uint64_t *b, size_t words) {
    for (size_t word = 0; word < words; word++)
        if (a[word] != b[word])
            return a[word] < b[word] ? -1 : 1;
    return 0;
}

static void check_format(nearz_morton_format format) {
    const size_t dims = format.dims;
    const size_t words = nearz_morton_words(format);
    uint64_t *rows = allocate(ROWS * dims, sizeof *rows);
    uint64_t *decoded = allocate(ROWS * dims, sizeof *decoded);
    uint64_t *keys = allocate(ROWS * words, sizeof *keys);
    for (size_t at = 0; at < ROWS * dims; at++)
        rows[at] = scramble(at % (100 * dims)) >> (64 - format.bits) >>
                   (at / dims % 2 * (format.bits - 1));
    CHECK_OK(nearz_morton_encode(format, rows, ROWS, keys));
    for (size_t row = 0; row < ROWS; row += 13) {
        for (size_t place = 0; place < 64 * words; place++) {
            const uint64_t value = rows[row * dims + dims - 1 - place % dims];
            CHECK((keys[(row + 1) * words - 1 - place / 64] >> place % 64 & 1) ==
                  (place / dims < 64 && value >> place / dims & 1));
        }
    }
    CHECK_OK(nearz_morton_decode(format, keys, ROWS, decoded));
    CHECK(memcmp(rows, decoded, ROWS * dims * sizeof *rows) == 0);
    int64_t order[ROWS];
    CHECK_OK(nearz_morton_argsort(format, rows, ROWS, order));
    for (size_t i = 1; i < ROWS; i++) {
        const int sign = compare_keys(keys + (size_t)order[i - 1] * words,
                                      keys + (size_t)order[i] * words, words);
        CHECK(sign < 0 || (sign == 0 && order[i - 1] < order[i]));
    }
    free(keys);
    free(decoded);
    free(rows);
}

static void every_width_and_dimension(void) {
    static const size_t dims[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 21, 22, 32, 33, 63, 64, 65, 130};
    for (size_t i = 0; i < 64 * COUNT_OF(dims); i++) {
        describe_case("%zu dimensions, %zu bits", dims[i / 64], 64 - i % 64);
        if (!skip_case())
            check_format((nearz_morton_format){dims[i / 64], NEARZ_UNSIGNED, 8, 64 - i % 64});
    }
}

void run_tests(void) {
    RUN(every_width_and_dimension);
}
