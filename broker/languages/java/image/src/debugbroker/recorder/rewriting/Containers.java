package debugbroker.recorder.rewriting;

import debugbroker.recorder.Items.Operation;
import debugbroker.recorder.Site;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.MethodInsnNode;

/** Turns calls of the libraries' containers into reads and writes of items. */
final class Containers {
    private final MethodRewriter method;

    Containers(MethodRewriter method) {
        this.method = method;
    }

    /** {@code called} is the result as any call gives it. The program's own collection is followed by that. */
    Operand resultOf(MethodInsnNode call, List<? extends Operand> operands, Operand called) {
        if (operands.isEmpty()) {
            return called;
        }
        if (Library.isLiteral(call)) {
            return literal(call, operands);
        }
        Operand holder = operands.get(Library.holderOf(call));
        Operation operation = Library.operationOf(call);
        boolean isBuilder = call.owner.startsWith("java/lang/StringBu");
        if (isBuilder && (holder.path == null || operation == null)) {
            // As in a concatenation that is compiled for Java 8.
            return new Operand(called.getSize(), Source.computed(Operand.sources(operands)));
        }
        if (operation == Operation.ITERATE && !holder.source().isVariable()) {
            holder = keptForLoop(call, holder);
        }
        Site site = operation == null ? null : siteOf(operation, holder, operands, called);
        if (site != null) {
            site.operation = operation;
            log(call, site);
        }
        if (isBuilder && called.getSize() > 0) {
            method.statements.use(called.source());
            return holder;
        }
        if (operation == Operation.GET || operation == Operation.NEXT) {
            String key = operation == Operation.GET ? operands.get(1).shown() : "…";
            Source unlogged = operation == Operation.NEXT ? Source.someItem(holder.source())
                    : operands.size() > 2 ? operands.get(2).source() : Source.CONSTANT;
            return also(called, Source.either(unlogged, Source.of(site))).at(holder.shown() + "[" + key + "]");
        }
        if (Library.copies(call)) {
            String path = operation == Operation.ITERATE ? holder.path : called.path;
            return also(called, Source.items(holder.source())).at(path);
        }
        if (operation == Operation.COMPUTE) {
            return called.at(holder.shown() + "[" + operands.get(1).shown() + "]");
        }
        return Library.takesItem(call) ? also(called, Source.someItem(holder.source())).at(called.path) : called;
    }

    /** A source reaches only its own statement's reads and calls, and each round of a loop is another. */
    private Operand keptForLoop(MethodInsnNode call, Operand collection) {
        String name = "<items at " + method.statements.line() + ">";
        Site site = method.site("write").with("path", name).with("source", collection.source());
        method.valuesBefore(call).copy(Code.ANY).logValue(Code.ANY, site);
        return new Operand(1, Source.variable(name)).at(collection.path);
    }

    private static Operand also(Operand called, Source other) {
        return new Operand(called.getSize(), Source.either(other, called.source()));
    }

    private Site siteOf(Operation operation, Operand holder, List<? extends Operand> operands, Operand called) {
        switch (operation) {
            case GET:
            case NEXT:
            case ITERATE:
                return method.places.item("read", holder);
            case COMPUTE:
                return method.places.item("write", holder).with("source", called.source());
            case CHANGE:
                List<Operand> given = new ArrayList<>(operands);
                given.remove(holder);
                return method.places.item("write", holder).with("place", "whole")
                        .with("source", Source.computed(Operand.sources(given)));
            default:
                return method.places.item("write", holder).with("source", operands.get(operands.size() - 1).source());
        }
    }

    private void log(MethodInsnNode call, Site site) {
        List<Type> types = new ArrayList<>(Arrays.asList(Type.getArgumentTypes(call.desc)));
        if (call.getOpcode() != Opcodes.INVOKESTATIC) {
            types.add(0, Code.ANY);
        }
        types = types.subList(Library.holderOf(call), types.size());
        if (types.size() > Probes.SPARES || types.get(0).getSort() < Type.ARRAY) {
            return;
        }
        Code before = method.valuesBefore(call);
        for (int spare = types.size() - 1; spare > 0; spare--) {
            before.stash(types.get(spare), spare);
        }
        before.copy(Code.ANY).stash(Code.ANY, 0);
        for (int spare = 1; spare < types.size(); spare++) {
            before.unstash(types.get(spare), spare);
        }
        Type result = Type.getReturnType(call.desc);
        Code after = method.valuesAfter(call);
        if (result.getSize() == 0) {
            after.run(Opcodes.ACONST_NULL);
        } else {
            after.copy(result).box(result);
        }
        for (int spare = 0; spare < 3; spare++) {
            if (spare < types.size()) {
                after.unstash(types.get(spare), spare).box(types.get(spare));
            } else {
                after.run(Opcodes.ACONST_NULL);
            }
        }
        after.hook("container", Code.OBJECT + Code.OBJECT + Code.OBJECT + Code.OBJECT, site.index);
        for (int spare = 0; spare < types.size(); spare++) {
            after.forget(types.get(spare), spare);
        }
    }

    /** Such as `List.of(a, b)`, `Map.of("a", a)` and Kotlin's `mapOf("a" to a)`. */
    private static Operand literal(MethodInsnNode call, List<? extends Operand> operands) {
        List<Operand> given = new ArrayList<>(operands);
        if (call.desc.startsWith("([")) {
            if (operands.get(0).parts == null) {
                return new Operand(1, Source.made(Collections.emptyMap(), Source.items(operands.get(0).source())));
            }
            given = new ArrayList<>(operands.get(0).parts.values());
        }
        Map<String, Operand> parts = new LinkedHashMap<>();
        if (call.name.equals("to")) {
            parts.put("first", given.get(0));
            parts.put("second", given.get(1));
        } else if (call.desc.endsWith("Map;")) {
            addEntries(parts, given, call.owner.startsWith("kotlin/"));
        } else {
            for (Operand item : given) {
                add(parts, call.desc.endsWith("Set;") ? null : String.valueOf(parts.size()), item);
            }
        }
        Operand made = new Operand(1, Source.CONSTANT);
        made.parts = parts;
        return made;
    }

    private static void addEntries(Map<String, Operand> parts, List<Operand> given, boolean arePairs) {
        for (int index = 0; index < given.size(); index += arePairs ? 1 : 2) {
            Map<String, Operand> pair = given.get(index).parts;
            if (!arePairs && index + 1 < given.size()) {
                add(parts, given.get(index).constant, given.get(index + 1));
            } else if (pair != null && pair.containsKey("first")) {
                add(parts, pair.get("first").constant, pair.get("second"));
            }
        }
    }

    /** The items whose keys are not known share one entry. */
    private static void add(Map<String, Operand> parts, String key, Operand item) {
        Operand others = key == null ? parts.get("*") : null;
        parts.put(key == null ? "*" : key, others == null ? item : also(item, others.source()));
    }
}
