/* nearz._core: one function for each of the library's. _core.pyi lists their arguments. */
#include "buffer.h"
#include "containers.h"
#include "jobs.h"
#include "library.h"
#include "lifecycle.h"
#include "neighbor_list.h"
#include "predict.h"
#include "search.h"
#include "shards.h"
#include "spanning_tree.h"
#include "spans.h"

/* Other packages have a file named _core too. threadpoolctl tells ours by this symbol. */
Py_EXPORTED_SYMBOL const char nearz_python_binding[] = NEARZ_VERSION;

static PyMethodDef *const function_tables[] = {
    container_functions,     job_functions,           library_functions, lifecycle_functions,
    neighbor_list_functions, predict_functions,       search_functions,  shard_functions,
    span_functions,          spanning_tree_functions,
};

static bool fill_state(struct module_state *state) {
    PyObject *errors = PyImport_ImportModule("nearz._errors");
    const bool filled =
        errors && (state->device_error = PyObject_GetAttrString(errors, "DeviceError")) &&
        (state->device_memory_error = PyObject_GetAttrString(errors, "DeviceMemoryError")) &&
        (state->row_error = PyObject_GetAttrString(errors, "RowError")) &&
        (state->buffer_type = PyType_FromSpec(&buffer_spec)) &&
        (state->span_type = PyType_FromSpec(&span_spec));
    Py_XDECREF(errors);
    return filled;
}

static int execute_module(PyObject *module) {
    if (!watch_forks() || !fill_state(PyModule_GetState(module)))
        return -1;
    for (size_t i = 0; i < sizeof function_tables / sizeof(PyMethodDef *); i++)
        if (PyModule_AddFunctions(module, function_tables[i]) < 0)
            return -1;
    if (PyModule_AddIntConstant(module, "FLOAT32", NEARZ_FLOAT32) < 0 ||
        PyModule_AddIntConstant(module, "FLOAT64", NEARZ_FLOAT64) < 0 ||
        PyModule_AddIntConstant(module, "FLOAT16", NEARZ_FLOAT16) < 0 ||
        PyModule_AddIntConstant(module, "INT8", NEARZ_INT8) < 0 ||
        PyModule_AddIntConstant(module, "UINT8", NEARZ_UINT8) < 0)
        return -1;
    return PyModule_AddStringConstant(module, "__version__", nearz_version());
}

static int visit_state(PyObject *module, visitproc visit, void *arg) {
    const struct module_state *state = PyModule_GetState(module);
    Py_VISIT(state->buffer_type);
    Py_VISIT(state->span_type);
    Py_VISIT(state->device_error);
    Py_VISIT(state->device_memory_error);
    Py_VISIT(state->row_error);
    return 0;
}

/* Nothing in the state refers back to the module, so no m_clear is needed to break a cycle. */
static void free_state(void *module) {
    struct module_state *state = PyModule_GetState(module);
    Py_CLEAR(state->buffer_type);
    Py_CLEAR(state->span_type);
    Py_CLEAR(state->device_error);
    Py_CLEAR(state->device_memory_error);
    Py_CLEAR(state->row_error);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)execute_module},
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0, NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, .m_name = "nearz._core",   .m_size = sizeof(struct module_state),
    .m_slots = slots,      .m_traverse = visit_state, .m_free = free_state,
};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
