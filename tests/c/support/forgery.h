/* Files with any contents and valid checksums. Whatever loads must be safe to search and change. */
#ifndef TEST_FORGERY_H
#define TEST_FORGERY_H

#include "support/saved.h"

enum { EDIT_BYTES = 8 };

/* The first byte chooses a sound file, and each EDIT_BYTES after it make one alteration. Returns
 * whether the result loaded. */
bool try_forgery(const uint8_t *recipe, size_t count);

#endif
