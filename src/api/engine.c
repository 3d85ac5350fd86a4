#include "api/engine.h"

nearz_engine nz_choose_engine(const nearz_points *points, const nearz_build_options *options) {
    (void)options;
    const bool prunes = points->dims <= 6 || points->dims + 12 <= nz_bit_width(points->count);
    return prunes ? NEARZ_ENGINE_ZCURVE : NEARZ_ENGINE_SCAN;
}
