/* streams.py */
#include "speedups.h"

struct stream {
    PyObject *next_segment;
    /* Held while `next_segment` runs, since that lets other threads in. */
    PyThread_type_lock lock;
    Py_buffer segment;
    /* The room that is left is between these. */
    Py_ssize_t front, back;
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

int append(struct stream *stream, struct event event, const char *text, Py_ssize_t size) {
    size = Py_MIN(size, LONGEST_TEXT);
    while (!has_room(stream, size)) {
        PyThread_type_lock lock = stream->lock;
        Py_BEGIN_ALLOW_THREADS
        PyThread_acquire_lock(lock, WAIT_LOCK);
        Py_END_ALLOW_THREADS
        int goes_on = has_room(stream, size) || begin_segment(stream);
        PyThread_release_lock(lock);
        if (!goes_on) return PyErr_Occurred() ? -1 : 0;
    }
    char *segment = stream->segment.buf, *end = segment + (stream->back -= size);
    for (Py_ssize_t at = 0; at < size; at++) end[at] = text[at];
    volatile struct event *place = (struct event *)(segment + stream->front);
    place->call = event.call;
    place->holder = event.holder;
    place->identity = event.identity;
    place->stamp = ++clock_of_events << 16 | size;
    place->site = event.site;
    stream->front += sizeof event;
    return 0;
}

static FUNCTION(write_event) {
    EXPECT(5);
    struct event event = {number(given[0]), number(given[1]), number(given[2]), number(given[3]), 0};
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(given[4], &text, &size) < 0 || PyErr_Occurred()) return NULL;
    return append(PyCapsule_GetPointer(self, NULL), event, text, size) < 0 ? NULL : Py_NewRef(Py_None);
}

/* After a fork, the lock may belong to a thread that is gone. */
static PyObject *reset(PyObject *self, PyObject *Py_UNUSED(nothing)) {
    struct stream *stream = PyCapsule_GetPointer(self, NULL);
    drop_segment(stream);
    return (stream->lock = PyThread_allocate_lock()) ? Py_NewRef(Py_None) : PyErr_NoMemory();
}

static PyMethodDef WRITE = {"write", FAST(write_event), NULL}, RESET = {"reset", reset, METH_NOARGS, NULL};

struct stream *stream_of(PyObject *write) { return state_of(write, &WRITE); }

FUNCTION(new_stream) {
    EXPECT(1);
    struct stream *stream = PyMem_Calloc(1, sizeof *stream);
    if (!stream || !(stream->lock = PyThread_allocate_lock())) return PyErr_NoMemory();
    stream->next_segment = Py_NewRef(given[0]);
    return Py_BuildValue("NN", bound(&WRITE, stream), bound(&RESET, stream));
}
