/* debuggee/recording/streams.py in C, for any CPython from 3.11 on. It takes up to a third off a recorded run.
 *
 * It names no C library, so that it also loads in a project's own image. The GIL keeps events apart. */
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

enum { LONGEST_TEXT = 2000, LONGEST_STRING = 120, DIGITS = 20 };

struct __attribute__((packed)) event {
    uint32_t site, call, holder, identity;
    uint64_t stamp;
};

struct text {
    const char *bytes;
    Py_ssize_t size;
};

struct stream {
    PyObject *next_segment;
    /* Held while `next_segment` runs, since that lets other threads in. */
    PyThread_type_lock lock;
    Py_buffer segment;
    /* The room that is left is between these. */
    Py_ssize_t front, back;
};

struct logger {
    struct stream *stream;
    uint32_t site;
    PyObject *log_any;
};

/* The count of events, in both streams. */
static uint64_t clock_of_events;

static int has_room(struct stream *stream, Py_ssize_t size) {
    return stream->back - stream->front >= (Py_ssize_t)sizeof(struct event) + size;
}

static void drop_segment(struct stream *stream) {
    stream->front = stream->back = 0;
    PyBuffer_Release(&stream->segment);
}

/* Returns whether there is one. If not, an error may be set. */
static int begin_segment(struct stream *stream) {
    drop_segment(stream);
    PyObject *segment = PyObject_CallNoArgs(stream->next_segment);
    if (segment && segment != Py_None && PyObject_GetBuffer(segment, &stream->segment, PyBUF_WRITABLE) == 0) {
        stream->back = stream->segment.len;
    }
    Py_XDECREF(segment);
    return stream->back > 0;
}

/* The event's text is `text` and then `rest`. */
static PyObject *append(struct stream *stream, struct event event, struct text text, struct text rest) {
    Py_ssize_t size = Py_MIN(text.size + rest.size, LONGEST_TEXT);
    while (!has_room(stream, size)) {
        PyThread_type_lock lock = stream->lock;
        Py_BEGIN_ALLOW_THREADS
        PyThread_acquire_lock(lock, WAIT_LOCK);
        Py_END_ALLOW_THREADS
        int goes_on = has_room(stream, size) || begin_segment(stream);
        PyThread_release_lock(lock);
        if (!goes_on) return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
    }
    char *segment = stream->segment.buf, *end = segment + (stream->back -= size);
    for (Py_ssize_t at = 0; at < size; at++) end[at] = at < text.size ? text.bytes[at] : rest.bytes[at - text.size];
    volatile struct event *place = (struct event *)(segment + stream->front);
    place->call = event.call;
    place->holder = event.holder;
    place->identity = event.identity;
    place->stamp = ++clock_of_events << 16 | size;
    place->site = event.site;
    stream->front += sizeof event;
    return Py_NewRef(Py_None);
}

static uint32_t number(PyObject *given) { return PyLong_AsUnsignedLongMask(given); }

static PyObject *miscounted(void) { return PyErr_Format(PyExc_TypeError, "the wrong number of arguments"); }

static PyObject *write_event(PyObject *self, PyObject *const *given, Py_ssize_t count) {
    if (count != 5) return miscounted();
    struct event event = {number(given[0]), number(given[1]), number(given[2]), number(given[3]), 0};
    struct text text, none = {"", 0};
    if (PyBytes_AsStringAndSize(given[4], (char **)&text.bytes, &text.size) < 0 || PyErr_Occurred()) return NULL;
    return append(PyCapsule_GetPointer(self, NULL), event, text, none);
}

/* After a fork, the lock may belong to a thread that is gone. */
static PyObject *reset(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    struct stream *stream = PyCapsule_GetPointer(self, NULL);
    drop_segment(stream);
    return (stream->lock = PyThread_allocate_lock()) ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static struct text decimal(long long value, char room[DIGITS]) {
    char *first = room + DIGITS;
    unsigned long long left = value < 0 ? -(unsigned long long)value : (unsigned long long)value;
    do *--first = '0' + left % 10;
    while (left /= 10);
    if (value < 0) *--first = '-';
    return (struct text){first, room + DIGITS - first};
}

/* Takes a call, a holder, a value, and what follows the value's text. */
static PyObject *log_value(PyObject *self, PyObject *const *given, Py_ssize_t count) {
    if (count != 4) return miscounted();
    struct logger *logger = PyCapsule_GetPointer(self, NULL);
    PyObject *value = given[2], *shown = NULL, *result;
    struct text text = {NULL, 0}, rest;
    char digits[DIGITS];
    if (PyLong_CheckExact(value)) {
        int is_too_large;
        long long whole = PyLong_AsLongLongAndOverflow(value, &is_too_large);
        if (!is_too_large) text = decimal(whole, digits);
    } else if (value == Py_None || PyBool_Check(value) || PyFloat_CheckExact(value) ||
               (PyUnicode_CheckExact(value) && PyUnicode_GetLength(value) <= LONGEST_STRING)) {
        if (!(shown = PyObject_Repr(value))) return NULL;
        text.bytes = PyUnicode_AsUTF8AndSize(shown, &text.size);
    }
    if (text.bytes && (rest.bytes = PyUnicode_AsUTF8AndSize(given[3], &rest.size))) {
        struct event event = {logger->site, number(given[0]), number(given[1]), 0, 0};
        result = PyErr_Occurred() ? NULL : append(logger->stream, event, text, rest);
    } else {
        PyErr_Clear(); /* a lone surrogate */
        result = PyObject_CallFunctionObjArgs(logger->log_any, given[0], given[1], value, given[3], NULL);
    }
    Py_XDECREF(shown);
    return result;
}

#define FAST(function) (PyCFunction)(void (*)(void)) function, METH_FASTCALL
static PyMethodDef WRITE = {"write", FAST(write_event), NULL}, LOG = {"log", FAST(log_value), NULL},
                   RESET = {"reset", reset, METH_NOARGS, NULL};

/* Streams and loggers last as long as the process, so none is freed. */
static PyObject *bound(PyMethodDef *method, void *state) {
    PyObject *capsule = PyCapsule_New(state, NULL, NULL);
    PyObject *function = capsule ? PyCFunction_NewEx(method, capsule, NULL) : NULL;
    Py_XDECREF(capsule);
    return function;
}

static PyObject *new_stream(PyObject *Py_UNUSED(module), PyObject *next_segment) {
    struct stream *stream = PyMem_Calloc(1, sizeof *stream);
    if (!stream || !(stream->lock = PyThread_allocate_lock())) return PyErr_NoMemory();
    stream->next_segment = Py_NewRef(next_segment);
    return Py_BuildValue("NN", bound(&WRITE, stream), bound(&RESET, stream));
}

static PyObject *with_plain_values(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    if (count != 3) return miscounted();
    PyObject *capsule = PyCFunction_GetSelf(given[0]);
    struct stream *stream = capsule ? PyCapsule_GetPointer(capsule, NULL) : NULL;
    if (!stream) return NULL;
    struct logger *logger = PyMem_Malloc(sizeof *logger);
    if (!logger) return PyErr_NoMemory();
    *logger = (struct logger){stream, number(given[1]), Py_NewRef(given[2])};
    return bound(&LOG, logger);
}

/* Takes a list and a set of types. Each object gets a reference that is never dropped, since some types crash
 * if they are freed while untracked. */
static PyObject *untrack(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count) {
    if (count != 2) return miscounted();
    PyObject *found = PyList_New(0);
    for (Py_ssize_t at = 0; found && at < PyList_Size(given[0]); at++) {
        PyObject *one = PyList_GetItem(given[0], at);
        int is_wanted = PyObject_GC_IsTracked(one) ? PySet_Contains(given[1], (PyObject *)Py_TYPE(one)) : 0;
        if (is_wanted < 0 || (is_wanted && PyList_Append(found, one) < 0)) Py_CLEAR(found);
        else if (is_wanted) PyObject_GC_UnTrack(Py_NewRef(one));
    }
    return found;
}

static PyMethodDef FUNCTIONS[] = {{"new_stream", new_stream, METH_O, NULL},
                                  {"with_plain_values", FAST(with_plain_values), NULL},
                                  {"untrack", FAST(untrack), NULL},
                                  {0}};
static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "compiled_streams", .m_size = -1, .m_methods = FUNCTIONS};

PyMODINIT_FUNC PyInit_compiled_streams(void) { return PyModule_Create(&MODULE); }
