package debugbroker.recorder.values;

import static debugbroker.recorder.values.Scalars.CUT;

import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;

/** A value's one-line text, made without running the program's code. */
public final class Previews {
    private static final int ROOM = 160;
    private static final int SHORT_ROOM = 70;
    private static final int LEAST_ROOM = 24;
    private static final int DEEPEST = 3;
    private static final int SMALL_ITEMS = 12;
    private static final int SMALL_TEXT = 100;
    private static final String LAMBDA = "<lambda>";

    private static final ClassValue<String> NAMES = new ClassValue<String>() {
        @Override
        protected String computeValue(Class<?> type) {
            String name = type.getName();
            if (type.isArray()) {
                return get(type.getComponentType()) + "[]";
            }
            if (name.contains("$$Lambda") || name.equals("kotlin.jvm.internal.Lambda")
                    || name.endsWith(".SuspendLambda")) {
                return LAMBDA;
            }
            int start = Math.max(name.lastIndexOf('.'), name.lastIndexOf('$')) + 1;
            while (start < name.length() && Character.isDigit(name.charAt(start))) {
                start++;
            }
            if (start < name.length() && !name.contains("$MockitoMock$")) {
                return name.substring(start);
            }
            // An anonymous class is known by what it extends.
            boolean implementsOnly = type.getSuperclass() == Object.class && type.getInterfaces().length > 0;
            return type.getSuperclass() == null ? name
                    : get(implementsOnly ? type.getInterfaces()[0] : type.getSuperclass());
        }
    };

    private final StringBuilder out = new StringBuilder();
    /** The objects that are being opened, from the outermost. */
    private final Object[] above;

    private Previews(int depth) {
        above = new Object[depth];
    }

    /** Loads what previews need. */
    public static void rehearse() {
        full(Arrays.asList(new int[1], Collections.singletonMap("", 0.5), new StringBuilder()));
        ofError(new Error(""));
    }

    /** Whether it is known by its text, and has no identity. */
    public static boolean isPlain(Object value) {
        return value == null || value instanceof String || Scalars.isBox(value) || value instanceof Character
                || value instanceof Enum;
    }

    /** Null unless the value is plain. */
    public static String ofPlain(Object value) {
        return Scalars.ofPlain(value);
    }

    public static String full(Object value) {
        return of(value, ROOM, DEEPEST);
    }

    /** Opens the value, but no object in it. */
    public static String brief(Object value) {
        return of(value, SHORT_ROOM, 1);
    }

    /** Null unless it is a short container of plain values. */
    public static String ifSmall(Object container) {
        int size = Contents.sizeOf(container);
        Contents contents = size > SMALL_ITEMS ? null : Contents.of(container, SMALL_ITEMS);
        if (contents == null) {
            return null;
        }
        for (Object item : contents.items) {
            if (!isPlain(item)) {
                return null;
            }
        }
        String text = of(container, ROOM, 1);
        return text.length() <= SMALL_TEXT ? text : null;
    }

    /** From its fields, since getMessage may be the program's. The JVM words a null pointer's only on request. */
    public static String ofError(Throwable error) {
        Class<?> type = error.getClass();
        String message =
                type == NullPointerException.class ? error.getMessage() : (String) Fields.get(error, "detailMessage");
        if (message != null && !message.isEmpty()) {
            return nameOf(type) + ": " + Scalars.shortened(message, 2 * ROOM);
        }
        Previews fields = new Previews(2);
        fields.fields(error, ROOM, 1);
        return nameOf(type) + (fields.out.length() == 0 ? "" : ": " + fields.out);
    }

    static String nameOf(Class<?> type) {
        return NAMES.get(type);
    }

    private static String of(Object value, int room, int depth) {
        String plain = Scalars.ofPlain(value);
        if (plain != null) {
            return plain;
        }
        Previews preview = new Previews(depth);
        try {
            preview.append(value, room, 0);
            return preview.out.toString();
        } catch (RuntimeException halfMadeOrChanging) {
            return nameOf(value.getClass()) + "(" + CUT + ")";
        }
    }

    private void append(Object value, int room, int depth) {
        String text = value instanceof String ? Scalars.quoted((String) value, room) : Scalars.ofPlain(value);
        if (text == null && Fields.isPlatform(value.getClass())) {
            text = Scalars.ofPlatform(value);
        }
        if (text != null) {
            out.append(text);
            return;
        }
        String name = nameOf(value.getClass());
        boolean isClosed = depth >= above.length;
        for (int level = 0; level < depth && !isClosed; level++) {
            isClosed = above[level] == value;
        }
        if (!isClosed) {
            above[depth] = value;
        }
        Contents contents = Contents.of(value, isClosed ? 0 : room / 3);
        if (contents != null) {
            items(contents, room, depth + 1);
        } else if (name.equals(LAMBDA)) {
            out.append(name);
        } else if (isClosed) {
            out.append(name).append('(').append(CUT).append(')');
        } else if (value.getClass().getName().startsWith("kotlin.jvm.internal.Ref$")) {
            // Kotlin keeps a variable that a closure changes in one of these.
            fieldValue(Fields.of(value.getClass()).shown.get(0), value, room, depth + 1);
        } else {
            out.append(name).append('(');
            inside(value, room - name.length(), depth + 1);
            out.append(')');
        }
    }

    private void inside(Object value, int room, int depth) {
        boolean isPlatform = Fields.isPlatform(value.getClass());
        if (value instanceof Throwable) {
            append(Fields.get(value, "detailMessage"), Math.max(room, LEAST_ROOM), depth);
        } else if (value instanceof Optional || value instanceof AtomicReference) {
            append(Fields.get(value, "value"), share(room), depth);
        } else if (isPlatform && value instanceof Map.Entry) {
            append(Fields.get(value, "key"), LEAST_ROOM, depth);
            out.append(", ");
            append(Fields.get(value, "value"), share(room), depth);
        } else if (isPlatform) {
            out.append(CUT);
        } else {
            fields(value, room, depth);
        }
    }

    private void fields(Object owner, int room, int depth) {
        List<Field> fields = Fields.of(owner.getClass()).shown;
        int end = out.length() + room;
        for (int index = 0; index < fields.size(); index++) {
            out.append(index == 0 ? "" : ", ");
            if (out.length() >= end) {
                out.append(CUT);
                return;
            }
            out.append(fields.get(index).getName()).append('=');
            fieldValue(fields.get(index), owner, share(end - out.length()), depth);
        }
    }

    private void fieldValue(Field field, Object owner, int room, int depth) {
        append(Fields.read(field, owner), room, depth);
    }

    private void items(Contents contents, int room, int depth) {
        int end = out.length() + room;
        int shown = 0;
        out.append(contents.keys == null ? '[' : '{');
        for (; shown < contents.items.size() && out.length() < end; shown++) {
            out.append(shown == 0 ? "" : ", ");
            if (contents.keys != null) {
                append(contents.keys.get(shown), 2 * LEAST_ROOM, depth);
                out.append(": ");
            }
            append(contents.items.get(shown), share(end - out.length()), depth);
        }
        boolean isCut = shown < contents.size;
        out.append(!isCut ? "" : shown == 0 ? CUT : ", " + CUT).append(contents.keys == null ? ']' : '}');
        if (isCut && shown > 0) {
            out.append(" (").append(contents.size).append(" items)");
        }
    }

    /** One part may not take all that is left. */
    private static int share(int room) {
        return Math.max(room * 3 / 4, LEAST_ROOM);
    }
}
