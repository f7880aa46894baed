package debugbroker.recorder;

import java.util.LinkedHashMap;
import java.util.Map;

/** A place in a method that logs events. */
public final class Site {
    /** What a call site means for the function that it leads to. */
    public enum Role { ORDINARY, OTHER_CONSTRUCTOR, ACCESSOR }

    public final int index;
    public final Map<String, Object> description = new LinkedHashMap<>();
    public Role role = Role.ORDINARY;
    public Items.Operation operation;
    final boolean isInCallStream;
    int line;
    int runs;

    Site(int index, String kind) {
        this.index = index;
        isInCallStream = kind.equals("argument") || kind.equals("return");
        description.put("kind", kind);
    }

    public Site with(String field, Object value) {
        description.put(field, value);
        return this;
    }

    public Site at(int sourceLine) {
        line = sourceLine;
        return with("line", sourceLine);
    }
}
