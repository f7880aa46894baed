package debugbroker.expressions;

import com.sun.source.tree.ArrayAccessTree;
import com.sun.source.tree.ArrayTypeTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.ParameterizedTypeTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.PrimitiveTypeTree;
import com.sun.source.tree.Tree;
import debugbroker.expressions.Machine.Kind;
import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Slot;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

/** The expressions that name something: a variable, a field, an element or a class. */
record Places(Machine machine, Types types, Calls calls, Names names, Function<Tree, Object> evaluate) {
    /** The start of a qualified name, until more of it shows what it is. */
    private record Unknown(String name) {}

    Slot slot(Tree tree) {
        if (known(resolve(tree)) instanceof Slot slot) {
            return slot;
        }
        throw new EvaluationError(tree + " is not a variable");
    }

    /** A class, or else a value. */
    Object qualifier(Tree tree) {
        Object found = known(resolve(tree));
        return found instanceof Slot slot ? slot.reader().get() : found;
    }

    String typeName(Tree tree) {
        if (tree instanceof ArrayTypeTree array) {
            return typeName(array.getType()) + "[]";
        }
        return tree instanceof PrimitiveTypeTree ? tree.toString() : kind(tree).name();
    }

    Kind kind(Tree tree) {
        if (tree instanceof ParameterizedTypeTree generic) {
            return kind(generic.getType());
        }
        String[] parts = tree.toString().split("\\.", 2);
        Kind found = names.type(parts[0]);
        if (parts.length > 1) {
            found = names.qualified((found == null ? parts[0] : found.name()) + "." + parts[1]);
        }
        if (found == null) {
            throw new EvaluationError("cannot find the class " + tree + "; try its full name");
        }
        return found;
    }

    Ref receiver(Object value, Tree tree) {
        if (value == null) {
            throw new EvaluationError("java.lang.NullPointerException: " + tree + " is null");
        }
        return types.object(value);
    }

    private Object resolve(Tree tree) {
        if (tree instanceof IdentifierTree identifier) {
            return simple(identifier.getName().toString());
        }
        if (tree instanceof MemberSelectTree select) {
            return member(select.getExpression(), select.getIdentifier().toString());
        }
        if (tree instanceof ArrayAccessTree access) {
            Ref container = receiver(evaluate.apply(access.getExpression()), access.getExpression());
            return element(container, evaluate.apply(access.getIndex()));
        }
        return tree instanceof ParenthesizedTree inner ? resolve(inner.getExpression())
                                                       : evaluate.apply(tree);
    }

    private Object simple(String name) {
        if (name.equals("this")) {
            if (names.self() == null) {
                throw new EvaluationError("there is no `this` in a static method");
            }
            return readOnly("this", names::self);
        }
        Object found = names.variable(name);
        // Looking for a class runs the class loader, which a misspelt variable is not worth.
        if (found == null && Character.isUpperCase(name.charAt(0))) {
            found = names.type(name);
        }
        return found == null ? new Unknown(name) : found;
    }

    private Object member(Tree ownerTree, String name) {
        if (name.equals("class")) {
            return readOnly(name, kind(ownerTree)::classObject);
        }
        Object owner = resolve(ownerTree);
        if (owner instanceof Unknown start) {
            String longer = start.name() + "." + name;
            Kind kind = Character.isUpperCase(name.charAt(0)) ? machine.findKind(longer) : null;
            return kind == null ? new Unknown(longer) : kind;
        }
        if (owner instanceof Kind kind) {
            return staticMember(kind, name);
        }
        Ref object = receiver(owner instanceof Slot slot ? slot.reader().get() : owner, ownerTree);
        Kind kind = machine.kindOf(object);
        if (kind.name().endsWith("[]") && name.equals("length")) {
            return readOnly(name, () -> machine.length(object));
        }
        Slot field = Types.field(kind, name, object);
        return field == null ? property(kind, object, name) : field;
    }

    private Object staticMember(Kind kind, String name) {
        if (name.equals("this")) {
            for (Names.Owner owner : names.owners(name)) {
                if (owner.kind().equals(kind) && owner.instance() != null) {
                    return readOnly(name, owner::instance);
                }
            }
        }
        Object found = Types.field(kind, name, null);
        found = found == null ? machine.findKind(kind.name() + "$" + name) : found;
        if (found == null) {
            throw new EvaluationError(kind.name() + " has no static field " + name);
        }
        return found;
    }

    /** Kotlin's `order.total` and `items.size` are methods on the JVM. */
    private Slot property(Kind kind, Ref object, String name) {
        for (String getter :
             List.of("get" + Character.toUpperCase(name.charAt(0)) + name.substring(1), name)) {
            if (calls.candidates(kind, getter, true).stream().anyMatch(routine -> routine.parameters().isEmpty())) {
                return readOnly(name, () -> calls.call(object, getter, List.of()));
            }
        }
        throw new EvaluationError(kind.name() + " has no field " + name);
    }

    /** Lists and maps too, since their children are shown as `items[0]` and `prices["tea"]`. */
    private Slot element(Ref container, Object key) {
        boolean isMap = types.isInstance(container, "java.util.Map");
        if (isMap || types.isInstance(container, "java.util.List")) {
            return new Slot(
                    Types.OBJECT,
                    () -> calls.call(container, "get", Arrays.asList(key)),
                    value -> calls.call(container, isMap ? "put" : "set", Arrays.asList(key, value)));
        }
        if (!types.nameOf(container).endsWith("[]")) {
            throw new EvaluationError(types.nameOf(container) + " is not an array, a list or a map");
        }
        int index = (Integer) types.convert(key, "int");
        int length = machine.length(container);
        if (index < 0 || index >= length) {
            throw new EvaluationError("java.lang.ArrayIndexOutOfBoundsException: Index " + index
                    + " out of bounds for length " + length);
        }
        return machine.element(container, index);
    }

    private static Object known(Object found) {
        if (found instanceof Unknown unknown) {
            throw new EvaluationError("cannot find symbol: " + unknown.name());
        }
        return found;
    }

    private static Slot readOnly(String name, Supplier<Object> reader) {
        return new Slot(Types.OBJECT, reader, value -> {
            throw new EvaluationError(name + " cannot be assigned");
        });
    }
}
