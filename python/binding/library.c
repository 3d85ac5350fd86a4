#include "library.h"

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

PyMethodDef library_functions[] = {
    ENTRY(morton),
    ENTRY(instruction_set),
    {NULL, NULL, 0, NULL},
};
