#include "library.h"

#include "base/memory.h"

enum morton_action { ENCODE, DECODE, ARGSORT };

FUNCTION(morton) {
    const size_t action = take_size(call);
    nearz_morton_format format;
    format.dims = take_size(call);
    format.number = (nearz_number)take_size(call);
    format.bytes = (unsigned)take_size(call);
    format.bits = (unsigned)take_size(call);
    const nearz_points from = take_array(call, 0);
    void *to = take_output(call);
    return none_if(
        RUN(call, action == ENCODE   ? nearz_morton_encode(format, from.data, from.count, to)
                  : action == DECODE ? nearz_morton_decode(format, from.data, from.count, to)
                                     : nearz_morton_argsort(format, from.data, from.count, to)));
}

FUNCTION(instruction_set) {
    (void)call;
    return Py_BuildValue("z", nearz_instruction_set());
}

FUNCTION(default_threads) {
    (void)call;
    return PyLong_FromUnsignedLong(nearz_default_threads());
}

FUNCTION(set_default_threads) {
    const size_t threads = take_size(call);
    if (!call->failed)
        nearz_set_default_threads(threads < UINT_MAX ? (unsigned)threads : UINT_MAX);
    return none_if(!call->failed);
}

FUNCTION(require_memory) {
    const size_t bytes = take_size(call);
    return call->failed || nz_memory_fits(bytes) ? none_if(!call->failed) : refuse_size(bytes);
}

FUNCTION(result_type) {
    const nearz_type points = (nearz_type)take_size(call);
    const nearz_type queries = (nearz_type)take_size(call);
    return call->failed ? NULL : PyLong_FromLong(nearz_result_type(points, queries));
}

FUNCTION(describe_metric) {
    const nearz_metric_info *info = nearz_describe_metric((nearz_metric)take_size(call));
    if (call->failed || !info)
        return none_if(!call->failed);
    return Py_BuildValue("sdiinii", info->name, info->p, info->takes_unit, info->maps,
                         (Py_ssize_t)info->mapped_dims, (int)info->mapped_type, info->is_signed);
}

PyMethodDef library_functions[] = {
    ENTRY(morton),          ENTRY(instruction_set),
    ENTRY(default_threads), ENTRY(set_default_threads),
    ENTRY(require_memory),  ENTRY(result_type),
    ENTRY(describe_metric), {NULL, NULL, 0, NULL},
};
