package debugbroker.recorder;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The little JSON that the recorder needs. A library for it would be visible to the program. */
public final class Json {
    private final String text;
    private int at;

    private Json(String text) {
        this.text = text;
    }

    /** Takes well-formed text, whose numbers are whole. */
    static Object parse(String text) {
        return new Json(text).value();
    }

    static void write(StringBuilder out, Object value) {
        if (value instanceof Map) {
            String before = "";
            out.append('{');
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                write(out.append(before), entry.getKey());
                write(out.append(':'), entry.getValue());
                before = ",";
            }
            out.append('}');
        } else if (value instanceof Iterable) {
            String before = "";
            out.append('[');
            for (Object item : (Iterable<?>) value) {
                write(out.append(before), item);
                before = ",";
            }
            out.append(']');
        } else if (value instanceof String) {
            out.append('"');
            for (char character : ((String) value).toCharArray()) {
                if (character < ' ' || character == '"' || character == '\\') {
                    out.append("\\u").append(Integer.toHexString(0x10000 | character), 1, 5);
                } else {
                    out.append(character);
                }
            }
            out.append('"');
        } else {
            out.append(value);
        }
    }

    private Object value() {
        if (takes('{')) {
            Map<Object, Object> members = new LinkedHashMap<>();
            while (!takes('}')) {
                members.put(value(), value());
            }
            return members;
        }
        if (takes('[')) {
            List<Object> items = new ArrayList<>();
            while (!takes(']')) {
                items.add(value());
            }
            return items;
        }
        if (takes('"')) {
            return string();
        }
        int start = at;
        while (Character.isLetterOrDigit(text.charAt(at))) {
            at++;
        }
        String word = text.substring(start, at);
        return Character.isDigit(word.charAt(0)) ? (Object) Integer.valueOf(word) : Boolean.valueOf(word);
    }

    private String string() {
        StringBuilder out = new StringBuilder();
        for (char character = text.charAt(at++); character != '"'; character = text.charAt(at++)) {
            if (character != '\\') {
                out.append(character);
            } else if (text.charAt(at) == 'u') {
                out.append((char) Integer.parseInt(text.substring(at + 1, at + 5), 16));
                at += 5;
            } else {
                out.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
            }
        }
        return out.toString();
    }

    private boolean takes(char wanted) {
        while (" ,:".indexOf(text.charAt(at)) >= 0) {
            at++;
        }
        boolean isNext = text.charAt(at) == wanted;
        at += isNext ? 1 : 0;
        return isNext;
    }
}
