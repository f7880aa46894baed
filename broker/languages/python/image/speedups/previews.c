/* previews.py, for plain values, lists, tuples, dicts and bare objects. It leaves the others to that file. */
#include "speedups.h"

/* These are also in previews.py and shapes.py. */
enum { ROOM = 160, SHORT_ROOM = 70, KEY_ROOM = 60, LEAF_ROOM = 120, WIDTH = 50, SHORT_WIDTH = 6, DEEPEST = 4 };
enum { FULL_IN_ALL = 5000, FULL_AT_A_SITE = 20, MOST_FIELDS = 100 };

struct logger {
    struct stream *stream;
    uint32_t site;
    int is_read, full_left;
};

/* Bytes past the longest text are dropped, but their characters are still counted. */
struct text {
    Py_ssize_t size, characters;
    char bytes[LONGEST_TEXT];
};

/* The objects that hold a value, the innermost first. */
struct holders {
    PyObject *object;
    const struct holders *outer;
    int count;
};
static const struct holders NONE_ABOVE = {0};

/* It owns its references, since Python code that runs while they are shown lets other threads in. */
struct contents {
    Py_ssize_t total, count;
    PyObject *keys[WIDTH], *items[WIDTH];
};

static int full_left_in_all = FULL_IN_ALL;

static int add_value(struct text *text, PyObject *value, Py_ssize_t room, const struct holders *above);

static void add_bytes(struct text *text, const char *bytes, Py_ssize_t size, Py_ssize_t characters) {
    size = Py_MIN(size, LONGEST_TEXT - text->size);
    for (Py_ssize_t at = 0; at < size; at++) text->bytes[text->size + at] = bytes[at];
    text->size += size;
    text->characters += characters;
}

#define ADD_ASCII(text, literal) add_bytes(text, literal, sizeof literal - 1, sizeof literal - 1)

static int add_string(struct text *text, PyObject *string) {
    Py_ssize_t size;
    const char *bytes = PyUnicode_AsUTF8AndSize(string, &size);
    PyObject *replaced = NULL;
    if (!bytes) { /* a lone surrogate */
        PyErr_Clear();
        if (!(replaced = PyUnicode_AsEncodedString(string, "utf-8", "replace"))) return -1;
        bytes = PyBytes_AsString(replaced), size = PyBytes_Size(replaced);
    }
    add_bytes(text, bytes, size, PyUnicode_GetLength(string));
    Py_XDECREF(replaced);
    return 0;
}

/* Takes over the reference to a call's result, which is NULL if the call failed. */
static int add_result(struct text *text, PyObject *result) {
    if (!result) return -1;
    int status = 0;
    if (PyBytes_CheckExact(result)) add_bytes(text, PyBytes_AsString(result), PyBytes_Size(result), 0);
    else status = add_string(text, result);
    Py_DECREF(result);
    return status;
}

static void add_number(struct text *text, long long value) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    unsigned long long left = value < 0 ? -(unsigned long long)value : (unsigned long long)value;
    do *--first = '0' + left % 10;
    while (left /= 10);
    if (value < 0) *--first = '-';
    add_bytes(text, first, end - first, end - first);
}

/* Returns whether it was a plain value. */
static int add_if_plain(struct text *text, PyObject *value, Py_ssize_t room) {
    if (PyLong_CheckExact(value)) {
        int is_large;
        long long whole = PyLong_AsLongLongAndOverflow(value, &is_large);
        if (!is_large) return add_number(text, whole), 1;
        PyObject *shown = PyObject_CallFunction(shared.text_of, "On", value, room);
        return add_result(text, shown) < 0 ? -1 : 1;
    }
    if (value == Py_None) return ADD_ASCII(text, "None"), 1;
    if (value == Py_True) return ADD_ASCII(text, "True"), 1;
    if (value == Py_False) return ADD_ASCII(text, "False"), 1;
    int is_short = PyUnicode_CheckExact(value) && PyUnicode_GetLength(value) <= Py_MIN(room, LEAF_ROOM);
    if (!is_short && !PyFloat_CheckExact(value)) return 0;
    return add_result(text, PyObject_Repr(value)) < 0 ? -1 : 1;
}

static PyObject *shape_of(PyObject *value) {
    PyObject *key = PyLong_FromVoidPtr(Py_TYPE(value));
    if (!key) return NULL;
    PyObject *shape = Py_XNewRef(PyDict_GetItemWithError(shared.shapes, key));
    Py_DECREF(key);
    return shape ? shape : PyObject_CallFunctionObjArgs(shared.examine, value, NULL);
}

/* Every attribute of a shape is set, so this cannot fail. */
static int is(PyObject *shape, PyObject *attribute, PyObject *wanted) {
    PyObject *found = PyObject_GetAttr(shape, attribute);
    Py_XDECREF(found);
    return found == wanted;
}

static PyObject *fields_by_shape(PyObject *value, PyObject *shape) {
    if (!is(shape, shared.is_bare, Py_True)) return Py_NewRef(Py_None);
    PyObject *fields = PyObject_GenericGetAttr(value, shared.dict);
    if (!fields || PyDict_Check(fields)) return fields;
    Py_DECREF(fields);
    return Py_NewRef(Py_None);
}

PyObject *bare_fields(PyObject *value) {
    PyObject *shape = shape_of(value), *fields = shape ? fields_by_shape(value, shape) : NULL;
    Py_XDECREF(shape);
    return fields;
}

static void take(struct contents *contents, int width, PyObject *key, PyObject *value) {
    if (contents->count == width) return;
    contents->keys[contents->count] = Py_XNewRef(key);
    contents->items[contents->count++] = Py_NewRef(value);
}

/* Public fields come first, and those with two underscores are left out. */
static void take_fields(struct contents *contents, PyObject *fields, int width) {
    PyObject *name, *value, *private[2 * MOST_FIELDS];
    int privates = 0;
    Py_ssize_t position = 0;
    for (int seen = 0; seen < MOST_FIELDS && PyDict_Next(fields, &position, &name, &value); seen++) {
        if (!PyUnicode_CheckExact(name)) continue;
        Py_ssize_t length = PyUnicode_GetLength(name);
        if (length == 0 || PyUnicode_ReadChar(name, 0) != '_') take(contents, width, name, value);
        else if (length > 1 && PyUnicode_ReadChar(name, 1) == '_') continue;
        else private[privates++] = name, private[privates++] = value;
        contents->total++;
    }
    for (int at = 0; at < privates; at += 2) take(contents, width, private[at], private[at + 1]);
}

static void take_items(struct contents *contents, PyObject *container, int width) {
    PyObject *key, *value;
    Py_ssize_t position = 0;
    contents->total = PyObject_Size(container);
    while (contents->count < Py_MIN(contents->total, width)) {
        if (PyList_CheckExact(container)) take(contents, width, NULL, PyList_GetItem(container, position++));
        else if (PyTuple_CheckExact(container)) take(contents, width, NULL, PyTuple_GetItem(container, position++));
        else if (PyDict_Next(container, &position, &key, &value)) take(contents, width, key, value);
        else break;
    }
}

/* Returns how many it had room for. */
static Py_ssize_t add_parts(struct text *text, const struct contents *contents, int is_object, Py_ssize_t room,
                            const struct holders *above) {
    for (Py_ssize_t at = 0; at < contents->count; at++) {
        Py_ssize_t size = text->size, characters = text->characters;
        if (at) ADD_ASCII(text, ", ");
        Py_ssize_t start = text->characters;
        PyObject *key = contents->keys[at];
        if (key && (is_object ? add_string(text, key) : add_value(text, key, 40, above)) < 0) return -1;
        if (key) is_object ? ADD_ASCII(text, "=") : ADD_ASCII(text, ": ");
        if (room <= text->characters - start) return text->size = size, text->characters = characters, at;
        if (add_value(text, contents->items[at], room > 32 ? room * 3 / 4 : 24, above) < 0) return -1;
        room -= text->characters - start + 2;
    }
    return contents->count;
}

static int add_contents(struct text *text, PyObject *value, PyObject *brackets, const struct contents *contents,
                        int is_object, Py_ssize_t room, const struct holders *above) {
    PyObject *opening = PyTuple_GetItem(brackets, 0);
    struct holders inner = {value, above, above ? above->count + 1 : 0};
    if (add_string(text, opening) < 0) return -1;
    room -= PyUnicode_GetLength(opening);
    Py_ssize_t shown = add_parts(text, contents, is_object, room, above ? &inner : NULL);
    if (shown < 0) return -1;
    int is_cut = shown < contents->total;
    if (is_cut && shown) ADD_ASCII(text, ", ");
    if (is_cut) add_bytes(text, "…", sizeof "…" - 1, 1);
    else if (shown == 1 && PyTuple_CheckExact(value)) ADD_ASCII(text, ",");
    if (add_string(text, PyTuple_GetItem(brackets, 1)) < 0) return -1;
    if (is_cut && !is_object) ADD_ASCII(text, " ("), add_number(text, contents->total), ADD_ASCII(text, " items)");
    return 0;
}

static PyObject *ids_of(const struct holders *above) {
    PyObject *ids = PyTuple_New(above->count);
    for (; ids && above->count; above = above->outer) {
        PyObject *id = PyLong_FromVoidPtr(above->object);
        if (!id || PyTuple_SetItem(ids, above->count - 1, id) < 0) Py_CLEAR(ids);
    }
    return ids;
}

/* With NULL for `above`, it is a short preview. */
static int compose(struct text *text, PyObject *value, PyObject *shape, Py_ssize_t room, const struct holders *above) {
    int width = above ? WIDTH : SHORT_WIDTH;
    int is_container = PyList_CheckExact(value) || PyTuple_CheckExact(value) || PyDict_CheckExact(value);
    PyObject *fields = is_container ? Py_NewRef(Py_None) : fields_by_shape(value, shape);
    if (!fields) return -1;
    int is_object = fields != Py_None;
    struct contents contents;
    contents.total = contents.count = 0;
    if (is_object) take_fields(&contents, fields, width);
    else if (is_container) take_items(&contents, value, width);
    Py_DECREF(fields);
    if (!is_object && !is_container) {
        return add_result(text, above ? PyObject_CallFunction(shared.compose, "OOniN", value, shape, room, width, ids_of(above))
                                      : PyObject_CallFunctionObjArgs(shared.compose_short, value, shape, NULL));
    }
    PyObject *brackets = PyObject_GetAttr(shape, shared.brackets);
    int status = brackets ? add_contents(text, value, brackets, &contents, is_object, room, above) : -1;
    Py_XDECREF(brackets);
    for (Py_ssize_t at = 0; at < contents.count; at++) {
        Py_XDECREF(contents.keys[at]);
        Py_DECREF(contents.items[at]);
    }
    return status;
}

static int add_leaf(struct text *text, PyObject *value, PyObject *shape) {
    return add_result(text, PyObject_CallMethodObjArgs(shape, shared.describe, value, NULL));
}

static int is_among(PyObject *value, const struct holders *above) {
    return above->count && (above->object == value || is_among(value, above->outer));
}

/* This is `text_of`. With NULL for `above`, no object is opened. */
static int add_value(struct text *text, PyObject *value, Py_ssize_t room, const struct holders *above) {
    int status = add_if_plain(text, value, room);
    if (status) return Py_MIN(status, 0);
    if (PyUnicode_CheckExact(value) || PyBytes_CheckExact(value) || PyComplex_CheckExact(value)) {
        return add_result(text, PyObject_CallFunction(shared.text_of, "On", value, room));
    }
    PyObject *shape = shape_of(value);
    if (!shape) return -1;
    if (is(shape, shared.read, Py_None)) status = add_leaf(text, value, shape);
    else if (!above || above->count > DEEPEST) status = add_result(text, PyObject_GetAttr(shape, shared.brief));
    else if (is_among(value, above)) ADD_ASCII(text, "<cycle>");
    else status = compose(text, value, shape, room, above);
    Py_DECREF(shape);
    return status;
}

static int add_object(struct text *text, struct logger *logger, PyObject *value, PyObject *shape) {
    if (is(shape, shared.read, Py_None)) return add_leaf(text, value, shape);
    if (logger->full_left > 0 || (full_left_in_all > 0 && !logger->is_read)) {
        logger->full_left -= logger->full_left > 0;
        full_left_in_all -= full_left_in_all > 0;
        return compose(text, value, shape, ROOM, &NONE_ABOVE);
    }
    if (logger->is_read) return add_result(text, PyObject_GetAttr(shape, shared.brief));
    return compose(text, value, shape, SHORT_ROOM, NULL);
}

static int log_with(struct logger *logger, struct event event, PyObject *value, PyObject *key, PyObject *rest) {
    struct text text;
    text.size = text.characters = 0;
    int status = add_if_plain(&text, value, ROOM);
    if (status == 0) {
        PyObject *shape = shape_of(value);
        if (!shape) return -1;
        event.identity = is(shape, shared.has_identity, Py_True) ? identity_of(value) : 0;
        status = add_object(&text, logger, value, shape);
        Py_DECREF(shape);
    }
    if (status < 0 || (rest && add_string(&text, rest) < 0)) return -1;
    if (key && (ADD_ASCII(&text, "\x1f"), add_value(&text, key, KEY_ROOM, &NONE_ABOVE)) < 0) return -1;
    return append(logger->stream, event, text.bytes, text.size);
}

int log_value(struct logger *logger, uint32_t call, uint32_t holder, PyObject *value, PyObject *key) {
    return log_with(logger, (struct event){logger->site, call, holder, 0, 0}, value, key, NULL);
}

static FUNCTION(log_given) {
    EXPECT(4);
    struct logger *logger = PyCapsule_GetPointer(self, NULL);
    struct event event = {logger->site, number(given[0]), number(given[1]), 0, 0};
    return PyErr_Occurred() || log_with(logger, event, given[2], NULL, given[3]) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef LOG = {"log", FAST(log_given), NULL};

struct logger *logger_of(PyObject *log) { return state_of(log, &LOG); }

FUNCTION(logger) {
    if (count != 2) EXPECT(3);
    struct stream *stream = stream_of(given[0]);
    if (!stream) return PyErr_Format(PyExc_TypeError, "expected a stream's writer");
    struct logger *made = PyMem_Malloc(sizeof *made);
    if (!made) return PyErr_NoMemory();
    *made = (struct logger){stream, number(given[1]), count == 3 && given[2] == Py_True, FULL_AT_A_SITE};
    return bound(&LOG, made);
}
