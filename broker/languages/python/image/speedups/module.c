#include "speedups.h"

struct shared shared;

PyObject *bound(PyMethodDef *method, void *state) {
    PyObject *capsule = PyCapsule_New(state, NULL, NULL);
    PyObject *function = capsule ? PyCFunction_NewEx(method, capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    return function;
}

void *state_of(PyObject *function, PyMethodDef *method) {
    int is_one = PyCFunction_Check(function) && PyCFunction_GetFunction(function) == method->ml_meth;
    return is_one ? PyCapsule_GetPointer(PyCFunction_GetSelf(function), NULL) : NULL;
}

static FUNCTION(share) {
    EXPECT(6);
    PyObject **places[] = {&shared.nothing, &shared.shapes,  &shared.examine,
                           &shared.text_of, &shared.compose, &shared.compose_short};
    for (int at = 0; at < count; at++) *places[at] = Py_NewRef(given[at]);
    return Py_NewRef(Py_None);
}

/* Each object gets a reference that is never dropped, since some types crash if they are freed while untracked. */
static FUNCTION(untrack) {
    EXPECT(2);
    PyObject *found = PyList_New(0);
    for (Py_ssize_t at = 0; found && at < PyList_Size(given[0]); at++) {
        PyObject *one = PyList_GetItem(given[0], at);
        int is_wanted = PyObject_GC_IsTracked(one) ? PySet_Contains(given[1], (PyObject *)Py_TYPE(one)) : 0;
        if (is_wanted < 0 || (is_wanted && PyList_Append(found, one) < 0)) Py_CLEAR(found);
        else if (is_wanted) PyObject_GC_UnTrack(Py_NewRef(one));
    }
    return found;
}

#define EXPORT(function) {#function, FAST(function), NULL}
static PyMethodDef FUNCTIONS[] = {
    EXPORT(share),          EXPORT(untrack),         EXPORT(new_stream),      EXPORT(logger), EXPORT(field),
    EXPORT(local_variable), EXPORT(global_variable), EXPORT(logged_variable), EXPORT(item),   {0},
};
static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "speedups", .m_size = -1, .m_methods = FUNCTIONS};

#define NAME(member, text) (shared.member = PyUnicode_InternFromString(text))

PyMODINIT_FUNC PyInit_speedups(void) {
    int has_names = NAME(brackets, "brackets") && NAME(brief, "brief") && NAME(describe, "describe") &&
                    NAME(dict, "__dict__") && NAME(globals, "f_globals") && NAME(has_identity, "has_identity") &&
                    NAME(is_bare, "is_bare") && NAME(read, "read") && NAME(serial, "serial");
    return has_names ? PyModule_Create(&MODULE) : NULL;
}
