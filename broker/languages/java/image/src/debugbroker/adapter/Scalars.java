package debugbroker.adapter;

import static debugbroker.adapter.Jdi.field;
import static debugbroker.adapter.Jdi.number;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.CharValue;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VoidValue;
import debugbroker.expressions.Primitives;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.Period;
import java.time.YearMonth;
import java.util.List;
import java.util.UUID;

/** The values that are shown as one piece of text, which is worked out from their fields. */
final class Scalars {
    private static final int LONGEST = 2000;

    private record Text(String head, int length) {
        String suffix() {
            return head.length() < length ? " (" + length + " chars)" : "";
        }

        String marked() {
            return head.length() < length ? head + "…" : head;
        }

        String quoted() {
            return "\"" + escape(marked(), '"') + "\"" + suffix();
        }
    }

    private Scalars() {}

    /** Null for a value that is shown by its children. */
    static String text(Value value) {
        if (value instanceof CharValue character) {
            return "'" + escape(String.valueOf(character.value()), '\'') + "'";
        }
        if (!(value instanceof ObjectReference object)) {
            return value instanceof VoidValue ? "" : String.valueOf(value);
        }
        String type = object.referenceType().name();
        if (Primitives.isBoxType(type)) {
            return text(field(object, "value"));
        }
        if (object instanceof ClassObjectReference kind) {
            return kind.reflectedType().name() + ".class";
        }
        if (object instanceof ThreadReference thread) {
            return "<thread " + thread.name() + ">";
        }
        if (type.contains("$$Lambda")) {
            return "<lambda>";
        }
        if (Jdi.inherits(object.referenceType(), "java.lang.Enum")) {
            return Jdi.shortName(type).replaceAll("\\$\\d+$", "") + "." + plain(field(object, "name"));
        }
        try {
            return ofPlatform(type, object);
        } catch (NullPointerException | DateTimeException halfMade) {
            return null;
        }
    }

    /** A string without quotes. */
    static String plain(Value string) {
        if (string == null) {
            return "null";
        }
        Text text = read((ObjectReference) string);
        return text.marked() + text.suffix();
    }

    private static String ofPlatform(String type, ObjectReference object) {
        return switch (type) {
            case "java.lang.String", "java.lang.StringBuilder", "java.lang.StringBuffer" ->
                read(object).quoted();
            case "java.util.concurrent.atomic.AtomicInteger", "java.util.concurrent.atomic.AtomicLong" ->
                text(field(object, "value"));
            case "java.util.concurrent.atomic.AtomicBoolean" -> String.valueOf(number(object, "value") != 0);
            case "java.math.BigInteger" -> integer(object).toString();
            case "java.math.BigDecimal" -> decimal(object).toString();
            case "java.util.UUID" ->
                new UUID(number(object, "mostSigBits"), number(object, "leastSigBits")).toString();
            case "java.io.File" -> text(field(object, "path"));
            case "sun.nio.fs.UnixPath" ->
                "\"" + StandardCharsets.UTF_8.decode(bytes(Jdi.array(object, "path"))) + "\"";
            case "java.util.regex.Pattern" -> text(field(object, "pattern"));
            case "java.net.URI" -> field(object, "string") == null ? null : text(field(object, "string"));
            default -> ofTime(type, object);
        };
    }

    private static String ofTime(String type, ObjectReference object) {
        return switch (type) {
            case "java.time.LocalDate" -> LocalDate.of(
                    small(object, "year"), small(object, "month"), small(object, "day")).toString();
            case "java.time.LocalTime" ->
                LocalTime
                        .of(small(object, "hour"), small(object, "minute"), small(object, "second"),
                            small(object, "nano"))
                        .toString();
            case "java.time.LocalDateTime" -> text(field(object, "date")) + "T" + text(field(object, "time"));
            case "java.time.ZoneOffset", "java.time.ZoneRegion" -> plain(field(object, "id"));
            case "java.time.OffsetDateTime" ->
                text(field(object, "dateTime")) + text(field(object, "offset"));
            case "java.time.ZonedDateTime" -> text(field(object, "dateTime")) + text(field(object, "offset"))
                    + "[" + text(field(object, "zone")) + "]";
            case "java.time.Instant" ->
                    Instant.ofEpochSecond(number(object, "seconds"), number(object, "nanos")).toString();
            case "java.time.Duration" ->
                    Duration.ofSeconds(number(object, "seconds"), number(object, "nanos")).toString();
            case "java.time.OffsetTime" -> text(field(object, "time")) + text(field(object, "offset"));
            case "java.time.YearMonth" -> YearMonth.of(small(object, "year"), small(object, "month")).toString();
            case "java.time.MonthDay" -> MonthDay.of(small(object, "month"), small(object, "day")).toString();
            case "java.time.Period" ->
                Period.of(small(object, "years"), small(object, "months"), small(object, "days")).toString();
            default -> moment(object);
        };
    }

    /**
     * The instant of a Date or a Calendar, or of a subclass that adds no fields. Null for any other object,
     * and for one whose setters have left it to be worked out again.
     */
    private static String moment(ObjectReference object) {
        boolean addsFields = Jdi.superclasses(object.referenceType()).stream()
                .anyMatch(type -> !Jdi.isPlatform(type) && type.fields().stream().anyMatch(field -> !field.isStatic()));
        if (addsFields) {
            return null;
        }
        if (Jdi.inherits(object.referenceType(), "java.util.Calendar")) {
            return isSet(object, "isTimeSet")
                    ? Instant.ofEpochMilli(number(object, "time")) + "[" + plain(field(field(object, "zone"), "ID")) + "]"
                    : null;
        }
        Value parts = field(object, "cdate");
        if (!Jdi.inherits(object.referenceType(), "java.util.Date") || (parts != null && !isSet(parts, "normalized"))) {
            return null;
        }
        Instant instant = Instant.ofEpochMilli(number(object, "fastTime"));
        boolean hasNanos = Jdi.inherits(object.referenceType(), "java.sql.Timestamp");
        return instant.plusNanos(hasNanos ? number(object, "nanos") : 0).toString();
    }

    private static boolean isSet(Value object, String flag) {
        return ((PrimitiveValue) field(object, flag)).booleanValue();
    }

    /** JDI would fetch the whole of a string, however long. */
    private static Text read(ObjectReference string) {
        ArrayReference stored = Jdi.array(string, "value");
        // Java 8 keeps characters, and later versions keep bytes.
        boolean hasChars = field(string, "coder") == null;
        int width = hasChars || number(string, "coder") == 0 ? 1 : 2;
        int length = string instanceof StringReference ? stored.length() / width : small(string, "count");
        if (string instanceof StringReference whole && length <= LONGEST) {
            return new Text(whole.value(), length);
        }
        if (hasChars) {
            var head = new StringBuilder();
            for (Value character : length == 0 ? List.<Value>of() : stored.getValues(0, Math.min(length, LONGEST))) {
                head.append(((CharValue) character).value());
            }
            return new Text(head.toString(), length);
        }
        ByteBuffer head = bytes(stored, Math.min(length, LONGEST) * width).order(ByteOrder.nativeOrder());
        return new Text(
                (width == 1 ? StandardCharsets.ISO_8859_1.decode(head) : head.asCharBuffer()).toString(),
                length);
    }

    private static ByteBuffer bytes(ArrayReference array) {
        return bytes(array, array.length());
    }

    private static ByteBuffer bytes(ArrayReference array, int count) {
        ByteBuffer bytes = ByteBuffer.allocate(count);
        for (Value octet : count == 0 ? List.<Value>of() : array.getValues(0, count)) {
            bytes.put(((PrimitiveValue) octet).byteValue());
        }
        return bytes.flip();
    }

    private static BigInteger integer(Value object) {
        List<Value> words = Jdi.array(object, "mag").getValues();
        ByteBuffer magnitude = ByteBuffer.allocate(words.size() * Integer.BYTES);
        words.forEach(word -> magnitude.putInt(((PrimitiveValue) word).intValue()));
        return new BigInteger(small(object, "signum"), magnitude.array());
    }

    private static BigDecimal decimal(Value object) {
        long compact = number(object, "intCompact");
        BigInteger digits =
                compact == Long.MIN_VALUE ? integer(field(object, "intVal")) : BigInteger.valueOf(compact);
        return new BigDecimal(digits, small(object, "scale"));
    }

    private static int small(Value object, String name) {
        return (int) number(object, name);
    }

    private static String escape(String text, char quote) {
        var escaped = new StringBuilder();
        for (char character : text.toCharArray()) {
            int named = "\n\r\t\\".indexOf(character);
            if (named >= 0 || character == quote) {
                escaped.append('\\').append(named >= 0 ? "nrt\\".charAt(named) : quote);
            } else {
                escaped.append(Character.isISOControl(character) ? "\\u%04x".formatted((int) character) : character);
            }
        }
        return escaped.toString();
    }
}
