/* actions.py */
#include "speedups.h"

/* The arguments of every action. */
enum { CALL, SCOPE, FRAME };

struct action;
typedef PyObject *Run(const struct action *action, PyObject *const *given);

/* One that is written in C is run directly. */
struct getter {
    PyObject *function;
    const struct action *action;
};

struct action {
    Run *run;
    struct getter get, get_key;
    struct logger *logger;
    PyObject *name, *otherwise;
    int is_global;
};

static FUNCTION(run_action) {
    EXPECT(3);
    const struct action *action = PyCapsule_GetPointer(self, NULL);
    return action->run(action, given);
}

static PyMethodDef ACTION = {"action", FAST(run_action), NULL};

static PyObject *new_action(struct action action) {
    struct action *kept = PyMem_Malloc(sizeof action);
    if (!kept) return PyErr_NoMemory();
    *kept = action;
    return bound(&ACTION, kept);
}

static struct getter getter_of(PyObject *function) {
    return (struct getter){Py_NewRef(function), state_of(function, &ACTION)};
}

static PyObject *get(struct getter getter, PyObject *const *given) {
    if (!getter.action) return PyObject_CallFunctionObjArgs(getter.function, given[CALL], given[SCOPE], given[FRAME], NULL);
    /* A path can be as long as the parser allows. */
    if (Py_EnterRecursiveCall("")) return NULL;
    PyObject *value = getter.action->run(getter.action, given);
    Py_LeaveRecursiveCall();
    return value;
}

/* Takes over the reference to `value`, and returns it. */
static PyObject *logged(const struct action *action, PyObject *const *given, uint32_t holder, PyObject *value,
                        PyObject *key) {
    if (!value || value == shared.nothing || !action->logger) return value;
    PyObject *serial = PyObject_GetAttr(given[CALL], shared.serial);
    if (!serial || log_value(action->logger, number(serial), holder, value, key) < 0) Py_CLEAR(value);
    Py_XDECREF(serial);
    return value;
}

static PyObject *from_dict(PyObject *dict, PyObject *key, PyObject *otherwise) {
    PyObject *value = PyDict_GetItemWithError(dict, key);
    return value ? Py_NewRef(value) : PyErr_Occurred() ? NULL : Py_NewRef(otherwise);
}

static PyObject *get_local(const struct action *action, PyObject *const *given) {
    /* A subclass's `__missing__` is the program's code. */
    if (PyDict_Check(given[SCOPE])) return from_dict(given[SCOPE], action->name, shared.nothing);
    PyObject *value = PyObject_GetItem(given[SCOPE], action->name);
    if (value || !PyErr_ExceptionMatches(PyExc_KeyError)) return value;
    PyErr_Clear();
    return Py_NewRef(shared.nothing);
}

FUNCTION(local_variable) {
    EXPECT(1);
    return new_action((struct action){get_local, .name = Py_NewRef(given[0])});
}

static PyObject *get_global(const struct action *action, PyObject *const *given) {
    PyObject *globals = PyObject_GetAttr(given[FRAME], shared.globals);
    PyObject *value = globals ? from_dict(globals, action->name, action->otherwise) : NULL;
    Py_XDECREF(globals);
    return value;
}

FUNCTION(global_variable) {
    EXPECT(2);
    return new_action((struct action){get_global, .name = Py_NewRef(given[0]), .otherwise = Py_NewRef(given[1])});
}

static PyObject *log_variable(const struct action *action, PyObject *const *given) {
    PyObject *globals = action->is_global ? PyObject_GetAttr(given[FRAME], shared.globals) : NULL;
    if (action->is_global && !globals) return NULL;
    Py_XDECREF(globals);
    return logged(action, given, identity_of(globals), get(action->get, given), NULL);
}

FUNCTION(logged_variable) {
    EXPECT(3);
    return new_action((struct action){log_variable, .get = getter_of(given[0]), .logger = logger_of(given[1]),
                                      .is_global = given[2] == Py_True});
}

static PyObject *field_of(const struct action *action, PyObject *const *given, PyObject *holder) {
    PyObject *fields = bare_fields(holder);
    if (!fields) return NULL;
    PyObject *value = fields == Py_None ? Py_NewRef(shared.nothing) : from_dict(fields, action->name, shared.nothing);
    Py_DECREF(fields);
    if (value != shared.nothing) return logged(action, given, identity_of(holder), value, NULL);
    Py_DECREF(value);
    PyObject *pair = PyObject_CallFunctionObjArgs(action->otherwise, holder, action->name, NULL);
    if (!pair) return NULL;
    value = logged(action, given, identity_of(PyTuple_GetItem(pair, 0)), Py_XNewRef(PyTuple_GetItem(pair, 1)), NULL);
    Py_DECREF(pair);
    return value;
}

static PyObject *get_field(const struct action *action, PyObject *const *given) {
    PyObject *holder = get(action->get, given);
    if (!holder || holder == shared.nothing) return holder;
    PyObject *value = field_of(action, given, holder);
    Py_DECREF(holder);
    return value;
}

FUNCTION(field) {
    EXPECT(4);
    return new_action((struct action){get_field, .get = getter_of(given[0]), .name = Py_NewRef(given[1]),
                                      .otherwise = Py_NewRef(given[2]), .logger = logger_of(given[3])});
}

static PyObject *item_of(const struct action *action, PyObject *const *given, PyObject *holder, PyObject *key) {
    uint32_t identity = PyUnicode_CheckExact(holder) ? 0 : identity_of(holder);
    if (PyDict_CheckExact(holder) && (PyUnicode_CheckExact(key) || PyLong_CheckExact(key))) {
        return logged(action, given, identity, from_dict(holder, key, shared.nothing), key);
    }
    if (PyLong_CheckExact(key) && (PyList_CheckExact(holder) || PyTuple_CheckExact(holder) || PyUnicode_CheckExact(holder))) {
        int is_large;
        long long index = PyLong_AsLongLongAndOverflow(key, &is_large);
        if (index >= 0 && index < PyObject_Size(holder)) {
            return logged(action, given, identity, PySequence_GetItem(holder, index), key);
        }
    }
    PyObject *pair = PyObject_CallFunctionObjArgs(action->otherwise, holder, key, NULL);
    if (!pair) return NULL;
    PyObject *value = logged(action, given, identity, Py_XNewRef(PyTuple_GetItem(pair, 1)), PyTuple_GetItem(pair, 0));
    Py_DECREF(pair);
    return value;
}

static PyObject *get_item(const struct action *action, PyObject *const *given) {
    PyObject *holder = get(action->get, given), *key = holder ? get(action->get_key, given) : NULL, *value = NULL;
    if (key) {
        int is_known = holder != shared.nothing && key != shared.nothing;
        value = is_known ? item_of(action, given, holder, key) : Py_NewRef(shared.nothing);
    }
    Py_XDECREF(holder);
    Py_XDECREF(key);
    return value;
}

FUNCTION(item) {
    EXPECT(4);
    return new_action((struct action){get_item, .get = getter_of(given[0]), .get_key = getter_of(given[1]),
                                      .otherwise = Py_NewRef(given[2]), .logger = logger_of(given[3])});
}
