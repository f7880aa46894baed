package debugbroker.expressions;

import debugbroker.expressions.Machine.Kind;
import debugbroker.expressions.Machine.Lambda;
import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Slot;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Subtyping, and the conversions of assignments, calls and casts. A value's type is its run-time class. */
record Types(Machine machine) {
    static final String OBJECT = "java.lang.Object";
    static final String STRING = "java.lang.String";
    private static final Set<String> OF_ARRAYS = Set.of("java.lang.Cloneable", "java.io.Serializable");

    /** The class itself, its superclasses, and then its interfaces. */
    static List<Kind> lineage(Kind kind) {
        var found = new ArrayList<Kind>();
        for (Kind ancestor = kind; ancestor != null; ancestor = ancestor.parents().stream().findFirst().orElse(null)) {
            found.add(ancestor);
        }
        for (int index = 0; index < found.size(); index++) {
            found.get(index).parents().stream().filter(parent -> !found.contains(parent)).forEach(found::add);
        }
        return found;
    }

    static Slot field(Kind kind, String name, Ref owner) {
        for (Kind ancestor : lineage(kind)) {
            Slot slot = ancestor.field(name, owner);
            if (slot != null) {
                return slot;
            }
        }
        return null;
    }

    static String elementOf(String arrayType) {
        return arrayType.substring(0, arrayType.length() - "[]".length());
    }

    String nameOf(Object value) {
        if (value instanceof Ref object) {
            return machine.kindOf(object).name();
        }
        if (value == Machine.NOTHING) {
            return "void";
        }
        return value == null ? "null" : value instanceof Lambda ? "lambda"
                : value instanceof String ? STRING : Primitives.typeOf(value);
    }

    boolean isSubtype(String type, String parent) {
        if (Primitives.isType(type) || Primitives.isType(parent)) {
            return Primitives.isType(type) && Primitives.widens(type, parent);
        }
        if (type.equals(parent) || parent.equals(OBJECT)) {
            return true;
        }
        if (type.endsWith("[]")) {
            return OF_ARRAYS.contains(parent) || (parent.endsWith("[]")
                    && !Primitives.isType(elementOf(type)) && isSubtype(elementOf(type), elementOf(parent)));
        }
        Kind kind = machine.findKind(type);
        return kind != null && inherits(kind, parent);
    }

    boolean isInstance(Object value, String type) {
        if (value instanceof Ref object && !nameOf(value).endsWith("[]")) {
            return inherits(machine.kindOf(object), type);
        }
        return value != null && isSubtype(nameOf(value), type);
    }

    boolean fits(Object value, String type, boolean withBoxing) {
        if (value == null) {
            // A null variable's declared type is not known, and println(char[]) is rarely the one meant.
            return !Primitives.isType(type) && (withBoxing || !type.equals("char[]"));
        }
        if (value instanceof Lambda lambda) {
            int arity = machine.functionalArity(type);
            return arity >= 0
                    && (arity == lambda.arity() || (lambda.arity() < 0 && (withBoxing || arity < 2)));
        }
        if (value == Machine.NOTHING) {
            return false;
        }
        boolean isPrimitive = Primitives.typeOf(value) != null;
        if (isPrimitive == Primitives.isType(type)) {
            return isInstance(value, type);
        }
        if (!withBoxing) {
            return false;
        }
        return isPrimitive
                ? isSubtype(value.getClass().getName(), type)
                : value instanceof Ref object && isInstance(machine.unbox(object), type);
    }

    Object convert(Object value, String type) {
        if (value instanceof Integer number && Set.of("byte", "short", "char").contains(type)
                && number.equals(Primitives.cast(Primitives.cast(number, type), "int"))) {
            return Primitives.cast(number, type);
        }
        if (!fits(value, type, true)) {
            throw new EvaluationError(nameOf(value) + " cannot be converted to " + type);
        }
        if (value instanceof Lambda lambda) {
            return machine.implement(type, lambda);
        }
        if (Primitives.isType(type)) {
            return Primitives.cast(primitive(value), type);
        }
        return value == null ? null : object(value);
    }

    Object cast(Object value, String type) {
        return Primitives.isType(type) ? Primitives.cast(primitive(value), type) : convert(value, type);
    }

    /** Null if it neither is a primitive nor boxes one. */
    Object unboxed(Object value) {
        return value instanceof Ref box            ? machine.unbox(box)
                : Primitives.typeOf(value) == null ? null
                                                   : value;
    }

    Object primitive(Object value) {
        Object primitive = unboxed(value);
        if (primitive == null) {
            throw new EvaluationError("expected a number, a character or a boolean, not " + nameOf(value));
        }
        return primitive;
    }

    Ref object(Object value) {
        if (value instanceof Ref object) {
            return object;
        }
        if (value instanceof String text) {
            return machine.newString(text);
        }
        if (Primitives.typeOf(value) == null) {
            throw new EvaluationError("expected an object, not " + nameOf(value));
        }
        return machine.box(value);
    }

    /** Null if it is not a string. */
    String text(Object value) {
        return value instanceof String text   ? text
                : value instanceof Ref object ? machine.text(object)
                                              : null;
    }

    private static boolean inherits(Kind kind, String parent) {
        return parent.equals(OBJECT) || lineage(kind).stream().anyMatch(ancestor -> ancestor.name().equals(parent));
    }
}
