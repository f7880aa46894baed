package debugbroker.recorder.rewriting;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.tree.analysis.Value;

/** What is known of a value on the operand stack, or in a local that the source does not name. */
final class Operand implements Value {
    private static final int LONGEST_PATH = 100;

    private final int size;
    private Source source;
    /** As the source writes it. Null for a value that is in no place. */
    String path;
    /** The text of a literal string or integer. */
    String constant;
    /** The items so far of a literal array or pair. */
    Map<String, Operand> parts;
    /** How many items such an array is made with. */
    int length;
    /** Whether it is a compiler's or another agent's own, so that what is done with it is not logged. */
    boolean isHidden;
    /** Whether it is from a `new` whose constructor has not run. */
    boolean isUnmade;

    Operand(int size, Source source) {
        this.size = size;
        this.source = source;
    }

    static Operand hidden(int size) {
        Operand operand = new Operand(size, Source.CONSTANT);
        operand.isHidden = true;
        return operand;
    }

    static List<Source> sources(List<? extends Operand> operands) {
        List<Source> sources = new ArrayList<>();
        for (Operand operand : operands) {
            sources.add(operand.source());
        }
        return sources;
    }

    @Override
    public int getSize() {
        return size;
    }

    Source source() {
        if (parts == null) {
            return source;
        }
        Map<String, Source> known = new LinkedHashMap<>();
        for (Map.Entry<String, Operand> part : parts.entrySet()) {
            known.put(part.getKey(), part.getValue().source());
        }
        return Source.made(known, source);
    }

    /** A constructor finishes the object for each copy of it on the stack. */
    void become(Operand made) {
        source = made.source();
        path = made.path;
        isUnmade = false;
    }

    /** From here on, a write to one of its items is no part of the literal. */
    void endLiteral() {
        source = source();
        parts = null;
    }

    Operand at(String place) {
        path = place == null || place.length() <= LONGEST_PATH ? place : null;
        return this;
    }

    /** The same value, as after a cast or boxing. */
    Operand resized(int newSize) {
        Operand same = new Operand(newSize, source()).at(path);
        same.constant = constant;
        same.isHidden = isHidden;
        return same;
    }

    /** As it is in a later statement, where it is no longer new. */
    Operand kept() {
        Operand same = resized(size);
        same.source = Source.either(same.source);
        return isUnmade ? this : same;
    }

    String shown() {
        return path != null ? path : constant != null ? constant : "…";
    }
}
