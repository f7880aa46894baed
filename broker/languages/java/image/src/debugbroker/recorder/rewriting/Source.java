package debugbroker.recorder.rewriting;

import debugbroker.recorder.Site;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What a value is made from, as docs/recorders.md describes it. Iterating gives its JSON list. */
final class Source implements Iterable<Object> {
    static final Source CONSTANT = new Source("computed", Collections.emptyList(), Collections.emptyList());
    // Past this many parts at all depths, a source keeps only what it uses.
    private static final int HEAVIEST = 80;

    private final String kind;
    private final List<Object> labels;
    private final List<Source> parts;
    private int weight = 1;

    private Source(String kind, List<Object> labels, List<Source> parts) {
        this.kind = kind;
        this.labels = labels;
        this.parts = parts;
        for (Source part : parts) {
            weight += part.weight;
        }
    }

    static Source variable(String name) {
        return leaf("variable", name);
    }

    static Source varying(String what) {
        return leaf("varying", what);
    }

    /** What a site of the kind `read` or `call` gave. */
    static Source of(Site site) {
        return leaf((String) site.description.get("kind"), site.index);
    }

    static Source computed(List<Source> inputs) {
        List<Source> leaves = new ArrayList<>();
        for (Source input : inputs) {
            input.addLeaves(leaves);
        }
        return leaves.isEmpty() ? CONSTANT : new Source("computed", Collections.emptyList(), leaves);
    }

    static Source either(Source... choices) {
        List<Source> distinct = new ArrayList<>();
        for (Source choice : choices) {
            for (Source part : choice.kind.equals("either") ? choice.parts : Collections.singletonList(choice)) {
                if (part != CONSTANT && !part.isAmong(distinct)) {
                    distinct.add(part);
                }
            }
        }
        return distinct.isEmpty() ? CONSTANT : new Source("either", Collections.emptyList(), distinct).bounded();
    }

    static Source items(Source whole) {
        return new Source("items", Collections.emptyList(), Collections.singletonList(whole)).bounded();
    }

    static Source someItem(Source whole) {
        return new Source("part", Collections.singletonList(null), Collections.singletonList(whole)).bounded();
    }

    static Source made(Map<String, Source> known, Source... rest) {
        Map<String, Source> kept = new LinkedHashMap<>();
        Source made = new Source("new", Collections.singletonList(kept), Arrays.asList(rest));
        for (Map.Entry<String, Source> part : known.entrySet()) {
            if (part.getValue() != CONSTANT && made.weight + part.getValue().weight <= HEAVIEST) {
                kept.put(part.getKey(), part.getValue());
                made.weight += part.getValue().weight;
            }
        }
        return made;
    }

    boolean isVariable() {
        return kind.equals("variable");
    }

    @Override
    public Iterator<Object> iterator() {
        List<Object> all = new ArrayList<>();
        all.add(kind);
        all.addAll(labels);
        all.addAll(parts);
        return all.iterator();
    }

    private static Source leaf(String kind, Object label) {
        return new Source(kind, Collections.singletonList(label), Collections.emptyList());
    }

    private Source bounded() {
        return weight <= HEAVIEST ? this : computed(parts);
    }

    private boolean isLeaf() {
        return parts.isEmpty() && !labels.isEmpty() && !kind.equals("new");
    }

    private boolean isAmong(List<Source> others) {
        for (Source other : others) {
            if (other == this || (isLeaf() && kind.equals(other.kind) && labels.equals(other.labels))) {
                return true;
            }
        }
        return false;
    }

    private void addLeaves(List<Source> leaves) {
        if (isLeaf() && leaves.size() < HEAVIEST / 2 && !isAmong(leaves)) {
            leaves.add(this);
        }
        if (kind.equals("new")) {
            for (Object part : ((Map<?, ?>) labels.get(0)).values()) {
                ((Source) part).addLeaves(leaves);
            }
        }
        for (Source part : parts) {
            part.addLeaves(leaves);
        }
    }
}
