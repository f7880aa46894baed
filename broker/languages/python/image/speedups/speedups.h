/* The busiest functions of debuggee/recording, for any CPython from 3.11 on. Each does what the `@compiled`
 * function of its name does there.
 *
 * It names no C library, so that it also loads in a project's own image. The GIL keeps events apart.
 * Streams, loggers and actions last as long as the process, so none is freed. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

enum { LONGEST_TEXT = 2000 };

struct __attribute__((packed)) event {
    uint32_t site, call, holder, identity;
    uint64_t stamp;
};

struct stream;
struct logger;

/* What `share` was given, and the attribute names that are looked up. */
extern struct shared {
    PyObject *nothing, *shapes, *examine, *text_of, *compose, *compose_short;
    PyObject *brackets, *brief, *describe, *dict, *globals, *has_identity, *is_bare, *read, *serial;
} shared;

#define FAST(function) (PyCFunction)(void (*)(void)) function, METH_FASTCALL
#define FUNCTION(name) PyObject *name(PyObject *self __attribute__((unused)), PyObject *const *given, Py_ssize_t count)
#define EXPECT(arguments) \
    if (count != arguments) return PyErr_Format(PyExc_TypeError, "expected %d arguments", arguments)

/* A function that is `method` with `state`, and the state of such a function. */
PyObject *bound(PyMethodDef *method, void *state);
void *state_of(PyObject *function, PyMethodDef *method);

static inline uint32_t identity_of(PyObject *thing) { return (uintptr_t)thing >> 4; }
static inline uint32_t number(PyObject *given) { return PyLong_AsUnsignedLongMask(given); }

/* A function that returns an int returns -1 if it has set an error. */
struct stream *stream_of(PyObject *write);
int append(struct stream *stream, struct event event, const char *text, Py_ssize_t size);

struct logger *logger_of(PyObject *log);
/* `key` may be NULL. */
int log_value(struct logger *logger, uint32_t call, uint32_t holder, PyObject *value, PyObject *key);
/* The fields of an object that has them all in its `__dict__`, or None. */
PyObject *bare_fields(PyObject *value);

FUNCTION(new_stream);
FUNCTION(logger);
FUNCTION(local_variable);
FUNCTION(global_variable);
FUNCTION(logged_variable);
FUNCTION(field);
FUNCTION(item);
