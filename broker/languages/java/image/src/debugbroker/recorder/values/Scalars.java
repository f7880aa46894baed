package debugbroker.recorder.values;

import static debugbroker.recorder.values.Fields.get;

import java.io.File;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.Arrays;
import java.util.Date;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;

/** The values that are shown as one piece of text. Only the JDK's own immutable classes are asked for theirs. */
final class Scalars {
    static final String CUT = "…";
    private static final int LONGEST_STRING = 150;
    private static final int MOST_BITS = 512;
    private static final Set<String> PRINTABLE = new HashSet<>(Arrays.asList(
            "java.util.UUID", "java.util.Locale", "java.time.Instant", "java.time.Duration", "java.time.Period",
            "java.time.LocalDate", "java.time.LocalTime", "java.time.LocalDateTime", "java.time.OffsetDateTime",
            "java.time.ZonedDateTime", "java.time.ZoneOffset", "java.time.YearMonth"));

    private Scalars() {}

    static boolean isBox(Object value) {
        return value instanceof Integer || value instanceof Boolean || value instanceof Long
                || value instanceof Double || value instanceof Byte || value instanceof Float
                || value instanceof Short;
    }

    /** Null for a value that has an identity. */
    static String ofPlain(Object value) {
        if (value == null || isBox(value)) {
            return String.valueOf(value);
        }
        if (value instanceof String) {
            return quoted((String) value, LONGEST_STRING);
        }
        if (value instanceof Enum) {
            return Previews.nameOf(((Enum<?>) value).getDeclaringClass()) + "." + get(value, "name");
        }
        return value instanceof Character ? "'" + escaped(value.toString(), '\'') + "'" : null;
    }

    /** Null for an object that is shown by its parts. */
    static String ofPlatform(Object value) {
        Class<?> type = value.getClass();
        if (value instanceof StringBuilder || value instanceof StringBuffer) {
            return ofBuilder(value);
        }
        if (type == BigInteger.class || type == BigDecimal.class) {
            BigInteger digits = (BigInteger) (type == BigInteger.class ? value : get(value, "intVal"));
            return digits == null || digits.bitLength() <= MOST_BITS ? value.toString() : null;
        }
        if (value instanceof AtomicInteger || value instanceof AtomicLong) {
            return String.valueOf(get(value, "value"));
        }
        if (value instanceof AtomicBoolean) {
            return String.valueOf(Fields.number(value, "value") != 0);
        }
        if (value instanceof File || value instanceof Pattern) {
            return ofPlain(get(value, value instanceof File ? "path" : "pattern"));
        }
        if (value instanceof Thread) {
            return "<thread " + ((Thread) value).getName() + ">";
        }
        if (type == Date.class) {
            return Instant.ofEpochMilli((Long) get(value, "fastTime")).toString();
        }
        if (type == Class.class) {
            return ((Class<?>) value).getName() + ".class";
        }
        if (type.getName().equals("sun.nio.fs.UnixPath")) {
            return ofPlain(value.toString());
        }
        return PRINTABLE.contains(type.getName()) ? value.toString() : null;
    }

    static String quoted(String text, int longest) {
        return "\"" + escaped(shortened(text, longest), '"') + "\"";
    }

    static String shortened(String text, int longest) {
        if (text.length() <= longest) {
            return text;
        }
        return text.substring(0, Character.isHighSurrogate(text.charAt(longest - 1)) ? longest - 1 : longest) + CUT;
    }

    /** A StringBuffer's methods would take its lock. */
    private static String ofBuilder(Object builder) {
        Object held = get(builder, "value");
        int length = Math.min(Fields.number(builder, "count"), LONGEST_STRING + 1);
        if (held instanceof char[]) {
            return ofPlain(new String((char[]) held, 0, length));
        }
        return ofPlain(Fields.number(builder, "coder") == 0
                ? new String((byte[]) held, 0, length, StandardCharsets.ISO_8859_1)
                : new String((byte[]) held, 0, 2 * length, StandardCharsets.UTF_16LE));
    }

    private static String escaped(String text, char quote) {
        StringBuilder out = new StringBuilder(text.length());
        for (int index = 0; index < text.length(); index++) {
            char character = text.charAt(index);
            if (character == quote || character == '\\') {
                out.append('\\').append(character);
            } else if (character >= ' ') {
                out.append(character);
            } else if ("\n\r\t".indexOf(character) >= 0) {
                out.append('\\').append("nrt".charAt("\n\r\t".indexOf(character)));
            } else {
                out.append("\\u").append(Integer.toHexString(0x10000 | character), 1, 5);
            }
        }
        return out.toString();
    }
}
