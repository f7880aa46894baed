package debugbroker.expressions;

import debugbroker.expressions.Machine.Kind;
import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Slot;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What a simple name means at one place in the program.
 *
 * @param imports as the source file has them: {@code a.B}, {@code a.*}, {@code static a.B.c}
 */
public record Names(Machine machine, Map<String, Slot> locals, Kind kind, Ref self, List<String> imports) {
    private static final String STATIC = "static ";
    private static final List<String> ALWAYS_IMPORTED = List.of(
            "java.lang.*", "java.util.*", "java.util.function.*", "java.util.stream.*");

    /** A class whose members are in scope, with its instance if there is one. */
    record Owner(Kind kind, Ref instance) {}

    Names nested() {
        return new Names(machine, new HashMap<>(locals), kind, self, imports);
    }

    void declare(String name, String type, Object value) {
        Object[] cell = {value};
        locals.put(name, new Slot(type, () -> cell[0], given -> cell[0] = given));
    }

    Slot variable(String name) {
        if (locals.containsKey(name)) {
            return locals.get(name);
        }
        for (Owner owner : owners(name)) {
            // The others are what javac and kotlinc call a captured variable.
            for (String spelling : List.of(name, "val$" + name, "$" + name)) {
                Slot slot = Types.field(owner.kind(), spelling, owner.instance());
                if (slot != null) {
                    return slot;
                }
            }
        }
        return null;
    }

    /** Where to look for a member, innermost first. */
    List<Owner> owners(String member) {
        var owners = new ArrayList<Owner>();
        Ref instance = self;
        for (Kind outer : enclosing()) {
            owners.add(new Owner(outer, instance));
            instance = instance == null ? null : outerInstance(outer, instance);
        }
        for (String declaration : imports) {
            if (declaration.startsWith(STATIC) && (declaration.endsWith("." + member) || declaration.endsWith(".*"))) {
                Kind imported = qualified(declaration.substring(STATIC.length(), declaration.lastIndexOf('.')));
                if (imported != null) {
                    owners.add(new Owner(imported, null));
                }
            }
        }
        return owners;
    }

    /** Null if no class has this simple name here. */
    Kind type(String name) {
        var spellings = new ArrayList<String>();
        for (Kind outer : enclosing()) {
            Types.lineage(outer).forEach(ancestor -> spellings.add(ancestor.name() + "$" + name));
        }
        List<String> imported = imports.stream().map(declaration -> declaration.replace(STATIC, "")).toList();
        imported.stream().filter(path -> path.endsWith("." + name)).forEach(spellings::add);
        spellings.add(kind.name().substring(0, kind.name().lastIndexOf('.') + 1) + name);
        for (List<String> group : List.of(imported, ALWAYS_IMPORTED)) {
            group.stream()
                    .filter(path -> path.endsWith("*"))
                    .forEach(path -> spellings.add(path.replace("*", name)));
        }
        for (String spelling : spellings) {
            Kind found = qualified(spelling);
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    /** A name with dots, some of which may lead to nested classes. */
    Kind qualified(String name) {
        return machine.findKind(name.replaceAll("(?<=(?:^|\\.)\\p{Lu}[\\w$]{0,200})\\.", "\\$"));
    }

    private List<Kind> enclosing() {
        var kinds = new ArrayList<>(List.of(kind));
        String name = kind.name();
        for (int end = name.lastIndexOf('$'); end > 0; end = name.lastIndexOf('$', end - 1)) {
            Kind outer = machine.findKind(name.substring(0, end));
            if (outer != null) {
                kinds.add(outer);
            }
        }
        return kinds;
    }

    private static Ref outerInstance(Kind inner, Ref instance) {
        long depth = inner.name().chars().filter(character -> character == '$').count();
        for (int level = 0; level < depth; level++) {
            Slot outer = inner.field("this$" + level, instance);
            if (outer != null) {
                return (Ref) outer.reader().get();
            }
        }
        return null;
    }
}
