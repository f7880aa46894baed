package debugbroker.adapter;

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.Value;
import debugbroker.expressions.EvaluationError;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Small readings through JDI. None runs code in the program. */
final class Jdi {
    static final List<String> PLATFORM = List.of("java.", "jdk.", "sun.", "kotlin.");

    interface Request<T> {
        T send() throws Exception;
    }

    private Jdi() {}

    /** Turns JDI's many checked exceptions into a message for the caller. */
    static <T> T ask(Request<T> request) {
        try {
            return request.send();
        } catch (RuntimeException error) {
            throw error;
        } catch (IncompatibleThreadStateException error) {
            throw new EvaluationError("The thread is running.");
        } catch (Exception error) {
            throw new EvaluationError(error.toString());
        }
    }

    /** Null if there is no such field. Where a subclass has one of the same name, the JDK's is meant. */
    static Value field(Value owner, String name) {
        if (!(owner instanceof ObjectReference object)) {
            return null;
        }
        Field found = null;
        for (ReferenceType type : superclasses(object.referenceType())) {
            found = type.fields().stream().filter(field -> field.name().equals(name)).findAny().orElse(found);
        }
        return found == null ? null : object.getValue(found);
    }

    static long number(Value owner, String name) {
        return ((PrimitiveValue) field(owner, name)).longValue();
    }

    static ArrayReference array(Value owner, String name) {
        return (ArrayReference) field(owner, name);
    }

    /** Beginning with the type itself. */
    static List<ReferenceType> superclasses(ReferenceType type) {
        var found = new ArrayList<ReferenceType>();
        for (var ancestor = type; ancestor != null;
             ancestor = ancestor instanceof ClassType kind ? kind.superclass() : null) {
            found.add(ancestor);
        }
        return found;
    }

    static boolean inherits(ReferenceType type, String name) {
        return superclasses(type).stream().anyMatch(ancestor -> ancestor.name().equals(name));
    }

    static boolean isPlatform(ReferenceType type) {
        return PLATFORM.stream().anyMatch(type.name()::startsWith);
    }

    static List<Location> lines(Method method) {
        try {
            return method.allLineLocations();
        } catch (AbsentInformationException absent) {
            return List.of();
        }
    }

    /** As Class.forName takes it. */
    static String binaryName(String type) {
        if (!type.endsWith("[]")) {
            return type;
        }
        String element = type.substring(0, type.length() - "[]".length());
        return "[" + switch (element) {
            case "boolean" -> "Z";
            case "long" -> "J";
            case "byte", "char", "short", "int", "float", "double" ->
                element.substring(0, 1).toUpperCase(Locale.ROOT);
            default -> element.endsWith("[]") ? binaryName(element) : "L" + element + ";";
        };
    }

    static String packageOf(String className) {
        return className.substring(0, Math.max(0, className.lastIndexOf('.')));
    }

    /** Without its package, or the classes round it unless it has no name of its own. */
    static String shortName(String className) {
        return simpleName(className).replaceFirst(".*\\.", "");
    }

    /** Without its package. */
    static String simpleName(String className) {
        return className.substring(className.lastIndexOf('.') + 1).replaceAll("\\$(?=\\p{Lu})", ".");
    }
}
