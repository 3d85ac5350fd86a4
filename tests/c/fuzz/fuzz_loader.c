/* Loads files as they come, and sound ones with alterations and repaired checksums. */
#include "support/forgery.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t count) {
    nearz_index *index = NULL;
    const nearz_status status = nearz_index_load_bytes(data, count, NULL, &index);
    CHECK((status == NEARZ_OK) == (index != NULL));
    nearz_index_free(index);
    (void)try_forgery(data, count);
    return 0;
}
