package debugbroker.recorder.rewriting;

import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.DUP2_X1;
import static org.objectweb.asm.Opcodes.DUP2_X2;
import static org.objectweb.asm.Opcodes.DUP_X1;
import static org.objectweb.asm.Opcodes.DUP_X2;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;

import debugbroker.recorder.Items;
import debugbroker.recorder.Site;
import debugbroker.recorder.rewriting.Variables.Variable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** The reads and writes of variables, fields and elements of arrays. */
final class Places {
    private final MethodRewriter method;
    private final Subject subject;
    private final List<Operand> literals = new ArrayList<>();

    Places(MethodRewriter method) {
        this.method = method;
        subject = method.subject;
    }

    Operand load(VarInsnNode load, Operand held) {
        int size = load.getOpcode() == Opcodes.LLOAD || load.getOpcode() == Opcodes.DLOAD ? 2 : 1;
        Variable variable = method.variables.at(load.var, method.node.instructions.indexOf(load));
        if (variable == null) {
            if (held.parts != null && held.parts.size() >= held.length) {
                literals.remove(held);
            }
            return held.getSize() == size ? held : Operand.hidden(size);
        }
        method.statements.noteWork();
        if (variable.captureKey == null) {
            return new Operand(size, Source.variable(variable.name)).at(variable.name);
        }
        Site site = method.site("read").with("path", variable.name).with("place", "field")
                .with("key", variable.captureKey);
        if (!isSharedVariable(variable.type.getDescriptor().substring(1))) {
            method.valuesAfter(load).copy(variable.type).logValue(variable.type, site);
        }
        return new Operand(size, Source.of(site)).at(variable.name);
    }

    Operand store(VarInsnNode store, Operand value) {
        Variable variable = method.variables.storedBy(store);
        if (variable == null && subject.isKotlin && beginsFilling(store, value)) {
            literals.add(value);
            return value;
        }
        value.endLiteral();
        method.statements.use(value.source());
        // Kotlin restores a suspended function's variables from hidden fields.
        boolean isWritten = !(value.isHidden && subject.isKotlin) && !method.variables.isPlaceholder(store);
        if (variable != null && isWritten && !value.isUnmade && fits(variable, store)) {
            logVariable(store, variable, value.source());
        }
        return value.kept();
    }

    /** Kotlin keeps a literal array in a local as it fills it, so the stack is empty in mid-statement. */
    boolean isFillingLiteral() {
        return !literals.isEmpty();
    }

    void increment(IincInsnNode increment) {
        Variable variable = method.variables.at(increment.var, method.node.instructions.indexOf(increment));
        if (variable != null) {
            logVariable(increment, variable, Source.computed(Arrays.asList(Source.variable(variable.name))));
        }
    }

    /** {@code instruction} reads the field, itself or through an accessor. It takes the holder, if there is one. */
    Operand read(AbstractInsnNode instruction, FieldInsnNode field, Operand holder) {
        Type type = Type.getType(field.desc);
        String path = pathOf(field, holder);
        if (path == null || field.desc.equals("Ljava/io/PrintStream;") && holder == null) {
            boolean isOuter = field.name.startsWith("this$") || field.name.equals("INSTANCE");
            return isOuter ? new Operand(1, Source.CONSTANT).at(Names.simple(type.getInternalName()) + ".this")
                           : Operand.hidden(type.getSize());
        }
        Site site = site("read", field, holder, path);
        if (holder == null) {
            method.valuesAfter(instruction).copy(type).logValue(type, site);
        } else {
            method.valuesBefore(instruction).run(DUP);
            method.valuesAfter(instruction).run(type.getSize() == 2 ? DUP2_X1 : DUP_X1).logField(type, site);
        }
        return new Operand(type.getSize(), Source.of(site)).at(path);
    }

    void write(FieldInsnNode field, Operand holder, Operand value) {
        if (holder != null && method.isBeforeSuper() && field.owner.equals(subject.node.name)) {
            method.logOnceMade(field, siteForWrite(field, holder, value));
        } else {
            write(field, field, holder, value);
        }
    }

    /** {@code instruction} takes the holder, if there is one, and the value. It leaves nothing. */
    void write(AbstractInsnNode instruction, FieldInsnNode field, Operand holder, Operand value) {
        Type type = Type.getType(field.desc);
        Site site = siteForWrite(field, holder, value);
        if (site == null) {
            return;
        }
        if (holder == null) {
            // The accessor of a Kotlin object's field takes a receiver too.
            method.valuesBefore(instruction).copy(type).stash(type, 0);
            method.valuesAfter(instruction).unstash(type, 0).logValue(type, site).forget(type, 0);
        } else if (type.getSize() == 1) {
            method.valuesBefore(instruction).run(DUP2);
            method.valuesAfter(instruction).logField(type, site);
        } else {
            method.valuesBefore(instruction).stash(type, 0).run(DUP).unstash(type, 0);
            method.valuesAfter(instruction).unstash(type, 0).logField(type, site);
        }
    }

    /** Null for a field that the source does not have. */
    Site siteForWrite(FieldInsnNode field, Operand holder, Operand value) {
        value.endLiteral();
        method.statements.use(value.source());
        String path = pathOf(field, holder);
        return path == null ? null : site("write", field, holder, path).with("source", value.source());
    }

    Operand readElement(AbstractInsnNode instruction, int size, Operand array, Operand index) {
        if (array.isHidden && array.path == null) {
            return new Operand(size, Source.computed(Arrays.asList(index.source())));
        }
        Site site = item("read", array);
        method.valuesBefore(instruction).run(DUP2);
        method.valuesAfter(instruction).run(size == 2 ? new int[] {DUP2_X2, POP2} : new int[] {DUP_X2, POP})
                .hook("element", Code.OBJECT + "I", site.index);
        return new Operand(size, Source.of(site)).at(array.shown() + "[" + index.shown() + "]");
    }

    void writeElement(AbstractInsnNode instruction, Operand array, Operand index, Operand value) {
        if (array.parts != null && index.constant != null) {
            array.parts.put(index.constant, value);
        } else if (!array.isHidden) {
            method.statements.use(value.source());
            Site site = item("write", array).with("source", value.source());
            site.operation = Items.Operation.PUT;
            // From array, index, value to array, index, array, index, value.
            method.valuesBefore(instruction).run(value.getSize() == 2
                    ? new int[] {DUP2_X2, POP2, DUP2_X2, DUP2_X2, POP2}
                    : new int[] {DUP_X2, POP, DUP2_X1, DUP2_X1, POP2});
            method.valuesAfter(instruction).hook("element", Code.OBJECT + "I", site.index);
        }
    }

    Site item(String kind, Operand holder) {
        return method.site(kind).with("path", holder.shown()).with("place", "item").with("of", holder.source());
    }

    /** Kotlin keeps a variable that a closure changes in an object. */
    static boolean isSharedVariable(String className) {
        return className.startsWith("kotlin/jvm/internal/Ref$");
    }

    private static boolean beginsFilling(VarInsnNode store, Operand value) {
        AbstractInsnNode next = store.getNext();
        return value.parts != null && value.parts.isEmpty() && value.length > 0 && next instanceof VarInsnNode
                && ((VarInsnNode) next).var == store.var && next.getNext().getOpcode() == Opcodes.ICONST_0;
    }

    private void logVariable(AbstractInsnNode instruction, Variable variable, Source source) {
        if (!isSharedVariable(variable.type.getDescriptor().substring(1))) {
            Site site = method.site("write").with("path", variable.name).with("source", source);
            method.valuesAfter(instruction).load(variable.type, variable.slot).logValue(variable.type, site);
        }
    }

    /** A table that a tool has rewritten may be wrong, and the verifier would then refuse the probe. */
    private static boolean fits(Variable variable, VarInsnNode store) {
        return variable.type.getOpcode(Opcodes.ISTORE) == store.getOpcode();
    }

    private Site site(String kind, FieldInsnNode field, Operand holder, String path) {
        Site site = method.site(kind).with("path", path).with("place", "field");
        return holder == null ? site.with("key", field.owner + "." + field.name)
                              : site.with("key", field.name).with("of", holder.source());
    }

    private String pathOf(FieldInsnNode field, Operand holder) {
        String name = subject.names.ofVariable(field.name);
        if (name == null || (subject.isKotlin && isKotlinsOwn(field, holder))) {
            return null;
        }
        if (holder == null) {
            String owner = Names.simple(field.owner);
            boolean isInScope = (subject.node.name + "$").startsWith(field.owner + "$")
                    || (subject.isKotlin && owner.endsWith("Kt"));
            return isInScope ? name : owner + "." + name;
        }
        boolean isCaptured = !name.equals(field.name);
        return isSharedVariable(field.owner) ? holder.shown() : isCaptured ? name : holder.shown() + "." + name;
    }

    private boolean isKotlinsOwn(FieldInsnNode field, Operand holder) {
        boolean isState = field.name.equals("label") || field.name.equals("result");
        return holder == null ? field.name.equals("INSTANCE") || field.name.equals("Companion")
                              : isState && holder.path == null && Names.simple(field.owner).isEmpty();
    }
}
