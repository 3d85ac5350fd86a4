/* Makes an index of given points. */
#ifndef NZ_INDEX_MAKE_H
#define NZ_INDEX_MAKE_H

#include "index/index.h"

struct nz_make_options {
    nz_engine_chooser *choose_engine; /* if the user left the engine to us */
    size_t spare;                     /* room to leave for more points */
    /* Whether the points outlive the index, with that room and NZ_OVERREAD bytes after them. */
    bool borrow_rows;
    bool in_range; /* whether their distances are known not to overflow */
};

nearz_status nz_check_instruction_set(void);
nearz_status nz_check_build(const nearz_points *points, const nearz_build_options *options);

/* The request has passed nz_check_build. `monitor` may be NULL. On failure *index is NULL. */
nearz_status nz_index_make(const nearz_points *points, const nearz_build_options *options,
                           struct nz_make_options how, struct nz_monitor *monitor,
                           nearz_index **index);

#endif
