#include "base/float_mode.h"

_Thread_local nz_float_mode nz_caller_float_mode = NZ_STANDARD_MODE;
