package debugbroker.expressions;

import com.sun.source.tree.Tree;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Java's conversions and operators on primitive values. */
public final class Primitives {
    private static final Map<Class<?>, String> TYPES = Map.of(
            Boolean.class, "boolean", Character.class, "char", Byte.class, "byte", Short.class, "short",
            Integer.class, "int", Long.class, "long", Float.class, "float", Double.class, "double");
    private static final List<String> BY_WIDTH = List.of("byte", "short", "int", "long", "float", "double");

    private Primitives() {}

    public static boolean isType(String name) {
        return TYPES.containsValue(name);
    }

    public static boolean isBoxType(String name) {
        return TYPES.keySet().stream().anyMatch(box -> box.getName().equals(name));
    }

    /** Null if the value is not a primitive. */
    public static String typeOf(Object value) {
        return value == null ? null : TYPES.get(value.getClass());
    }

    static boolean widens(String from, String to) {
        int rank = BY_WIDTH.indexOf(from.equals("char") ? "short" : from);
        return from.equals(to) || (rank >= 0 && rank < BY_WIDTH.indexOf(to));
    }

    static Object cast(Object value, String type) {
        if (type.equals(typeOf(value))) {
            return value;
        }
        if (value instanceof Boolean || type.equals("boolean")) {
            throw new EvaluationError(typeOf(value) + " cannot be converted to " + type);
        }
        Number number = number(value);
        return switch (type) {
            case "char" -> (Object) (char) number.intValue();
            case "byte" -> (Object) number.byteValue();
            case "short" -> (Object) number.shortValue();
            case "int" -> (Object) number.intValue();
            case "long" -> (Object) number.longValue();
            case "float" -> (Object) number.floatValue();
            default -> (Object) number.doubleValue();
        };
    }

    static Object unary(Tree.Kind operator, Object value) {
        return switch (operator) {
            case LOGICAL_COMPLEMENT -> !(Boolean) cast(value, "boolean");
            case BITWISE_COMPLEMENT -> binary(Tree.Kind.XOR, value, -1);
            case UNARY_MINUS -> binary(Tree.Kind.MULTIPLY, value, -1);
            default -> binary(Tree.Kind.MULTIPLY, value, 1);
        };
    }

    static Object binary(Tree.Kind operator, Object left, Object right) {
        Object result = null;
        if (left instanceof Boolean a && right instanceof Boolean b) {
            result = logical(operator, a, b);
        } else if (!(left instanceof Boolean || right instanceof Boolean)) {
            result = numeric(operator, left, right);
        }
        if (result == null) {
            String name = operator.name().toLowerCase(Locale.ROOT).replace('_', ' ');
            throw new EvaluationError(
                    "bad operand types for " + name + ": " + typeOf(left) + " and " + typeOf(right));
        }
        return result;
    }

    private static Object numeric(Tree.Kind operator, Object left, Object right) {
        String type = promoted(left, right);
        boolean isReal = type.equals("float") || type.equals("double");
        if (operator.name().endsWith("SHIFT")) {
            return isReal ? null : shift(operator, number(left), number(right).intValue());
        }
        Number a = (Number) cast(left, type);
        Number b = (Number) cast(right, type);
        // Computing in the wider type and narrowing gives the same bits as computing in the narrow one.
        Object wide = isReal
                ? real(operator, a.doubleValue(), b.doubleValue())
                : integral(operator, a.longValue(), b.longValue());
        return wide instanceof Number ? cast(wide, type) : wide;
    }

    private static String promoted(Object left, Object right) {
        int rank = Math.max(BY_WIDTH.indexOf(typeOf(left)), BY_WIDTH.indexOf(typeOf(right)));
        return BY_WIDTH.get(Math.max(rank, BY_WIDTH.indexOf("int")));
    }

    private static Number number(Object value) {
        return value instanceof Character character ? (Number) (int) character : (Number) value;
    }

    private static Object logical(Tree.Kind operator, boolean a, boolean b) {
        return switch (operator) {
            case AND -> a & b;
            case OR -> a | b;
            case XOR, NOT_EQUAL_TO -> a ^ b;
            case EQUAL_TO -> a == b;
            default -> null;
        };
    }

    private static Object shift(Tree.Kind operator, Number value, int by) {
        if (value instanceof Long a) {
            return operator == Tree.Kind.LEFT_SHIFT ? a << by
                    : operator == Tree.Kind.RIGHT_SHIFT ? a >> by : a >>> by;
        }
        int a = value.intValue();
        return operator == Tree.Kind.LEFT_SHIFT ? a << by
                : operator == Tree.Kind.RIGHT_SHIFT ? a >> by : a >>> by;
    }

    private static Object integral(Tree.Kind operator, long a, long b) {
        if (b == 0 && (operator == Tree.Kind.DIVIDE || operator == Tree.Kind.REMAINDER)) {
            throw new EvaluationError("java.lang.ArithmeticException: / by zero");
        }
        return switch (operator) {
            case PLUS -> a + b;
            case MINUS -> a - b;
            case MULTIPLY -> a * b;
            case DIVIDE -> a / b;
            case REMAINDER -> a % b;
            case AND -> a & b;
            case OR -> a | b;
            case XOR -> a ^ b;
            default -> real(operator, Long.compare(a, b), 0);
        };
    }

    private static Object real(Tree.Kind operator, double a, double b) {
        return switch (operator) {
            case PLUS -> a + b;
            case MINUS -> a - b;
            case MULTIPLY -> a * b;
            case DIVIDE -> a / b;
            case REMAINDER -> a % b;
            case LESS_THAN -> a < b;
            case LESS_THAN_EQUAL -> a <= b;
            case GREATER_THAN -> a > b;
            case GREATER_THAN_EQUAL -> a >= b;
            case EQUAL_TO -> a == b;
            case NOT_EQUAL_TO -> a != b;
            default -> null;
        };
    }
}
