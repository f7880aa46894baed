package debugbroker.adapter;

import com.sun.jdi.Field;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.Value;
import debugbroker.adapter.Containers.Contents;
import debugbroker.expressions.EvaluationError;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Scopes and the children of values, a page at a time. None of the program's code is run. */
final class Variables {
    private static final int LONGEST_KEY = 80;
    private static final Set<String> THROWABLE_FIELDS = Set.of("detailMessage", "cause");

    /** The declared type is shown for a null. */
    private record Child(String name, Value value, String declaredType) {}

    private final List<IntFunction<Stream<Child>>> parents = new ArrayList<>();
    private final Map<ObjectReference, Integer> references = new HashMap<>();

    synchronized void forget() {
        parents.clear();
        references.clear();
    }

    synchronized List<Map<String, ?>> scopes(Frame frame) {
        return List.of(scope("locals", locals(frame)), scope("globals", statics(frame).toList()));
    }

    /** With a name, only that child. */
    synchronized List<Map<String, Object>> children(int reference, int start, int count, String name) {
        if (reference < 1 || reference > parents.size()) {
            throw new EvaluationError("The program has moved on from that value.");
        }
        Stream<Child> children = parents.get(reference - 1).apply(start);
        if (name != null) {
            children = children.filter(child -> bare(child.name()).equals(bare(name))).limit(1);
        }
        return children.limit(count)
                .map(child -> describe(child.name(), child.value(), child.declaredType()))
                .toList();
    }

    synchronized Map<String, Object> describe(String name, Value value, String declaredType) {
        String text = Scalars.text(value);
        String type = value == null ? declaredType : value.type().name();
        var described =
                new HashMap<String, Object>(Map.of("name", name, "value", "", "variablesReference", 0));
        if (type != null && !type.equals("void")) {
            described.put("type", type.contains("$$Lambda") ? "lambda" : Jdi.simpleName(type));
        }
        if (text != null) {
            described.put("value", text);
            return described;
        }
        var object = (ObjectReference) value;
        Contents contents = Containers.of(object);
        described.put("variablesReference", references.computeIfAbsent(object, this::register));
        if (contents == null) {
            described.put("namedVariables", shownFields(object.referenceType()).size());
        } else if (contents.isMap() && contents.size() == 0) {
            described.putAll(Map.of("value", "{}", "variablesReference", 0));
        } else {
            described.put(contents.isMap() ? "namedVariables" : "indexedVariables", contents.size());
        }
        return described;
    }

    private Map<String, ?> scope(String name, List<Child> children) {
        return Map.of(
                "name", name, "presentationHint", name, "namedVariables", children.size(),
                "variablesReference", register(start -> children.stream().skip(start)));
    }

    /** It is read afresh each time, since an expression may have changed it. */
    private int register(ObjectReference object) {
        return register(start -> {
            Contents contents = Containers.of(object);
            return contents == null ? fields(object).skip(start) : items(contents, start);
        });
    }

    private int register(IntFunction<Stream<Child>> children) {
        parents.add(children);
        return parents.size();
    }

    private static List<Child> locals(Frame frame) {
        StackFrame live = frame.live();
        var found = new ArrayList<Child>();
        if (live.location().method().isNative()) {
            return found;
        }
        List<LocalVariable> locals = frame.locals();
        if (locals == null) {
            live.getArgumentValues().forEach(
                    value -> found.add(new Child("arg" + found.size(), value, null)));
        } else {
            Map<LocalVariable, Value> values = live.getValues(locals);
            locals.forEach(local -> found.add(new Child(local.name(), values.get(local), local.typeName())));
        }
        if (live.thisObject() != null) {
            found.add(0, new Child("this", live.thisObject(), null));
        }
        return found;
    }

    private static Stream<Child> statics(Frame frame) {
        ReferenceType type = frame.live().location().declaringType();
        return type.visibleFields().stream()
                .filter(field -> field.isStatic() && !field.isSynthetic())
                .map(field -> new Child(field.name(), field.declaringType().getValue(field), field.typeName()));
    }

    private static Stream<Child> fields(ObjectReference object) {
        List<Field> fields = shownFields(object.referenceType());
        Map<Field, Value> values = object.getValues(fields);
        return fields.stream().map(field -> {
            // An exception with no cause stores itself there.
            boolean isNoCause = field.name().equals("cause") && object.equals(values.get(field));
            return new Child(field.name(), isNoCause ? null : values.get(field), field.typeName());
        });
    }

    /** A superclass's first. */
    private static List<Field> shownFields(ReferenceType type) {
        List<ReferenceType> lineage = Jdi.superclasses(type);
        Collections.reverse(lineage);
        return lineage.stream()
                .flatMap(ancestor -> ancestor.fields().stream())
                .filter(field -> !field.isStatic() && field.equals(type.fieldByName(field.name())))
                .filter(field -> THROWABLE_FIELDS.contains(field.name())
                        || !field.declaringType().name().equals("java.lang.Throwable"))
                .toList();
    }

    private static Stream<Child> items(Contents contents, int start) {
        if (start >= contents.size()) {
            return Stream.empty();
        }
        int[] next = {start};
        return contents.from().apply(start).map(item -> {
            String key = contents.isMap() ? keyText(item.key()) : String.valueOf(next[0]++);
            return new Child("[" + key + "]", item.value(), null);
        });
    }

    private static String keyText(Value key) {
        String text = Scalars.text(key);
        if (text == null) {
            text = fields((ObjectReference) key)
                    .map(child -> child.name() + "=" + Objects.toString(Scalars.text(child.value()), "…"))
                    .collect(Collectors.joining(", ", Jdi.shortName(key.type().name()) + "(", ")"));
        }
        return text.length() > LONGEST_KEY ? text.substring(0, LONGEST_KEY) + "…" : text;
    }

    /** `a.key`, `a["key"]` and `a['key']` are one and the same. */
    private static String bare(String name) {
        return name.replaceAll("^\\[[\"']?|[\"']?]$", "");
    }
}
