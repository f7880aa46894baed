package debugbroker.recorder.rewriting;

import debugbroker.recorder.Site;
import java.util.Collections;
import java.util.List;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;

/** The calls that a method makes, and the lambdas that it creates. */
final class Invocations {
    private final MethodRewriter method;
    private final Subject subject;
    private final Containers containers;

    Invocations(MethodRewriter method) {
        this.method = method;
        subject = method.subject;
        containers = new Containers(method);
    }

    Operand call(MethodInsnNode call, List<? extends Operand> operands) {
        int size = Type.getReturnType(call.desc).getSize();
        if (Library.passesOn(call)) {
            return operands.get(0).resized(size);
        }
        if (Library.isUnwritten(call)) {
            return Operand.hidden(size);
        }
        if (call.name.equals("<init>")) {
            construct(call, operands);
            return null;
        }
        AbstractInsnNode meaning = subject.accessors.meaningOf(call);
        if (meaning instanceof FieldInsnNode) {
            return useField(call, (FieldInsnNode) meaning, operands);
        }
        if (Library.expectsError(call)) {
            method.probes.before(call).hook("expectError", "", 0);
        }
        String name = Names.ofCallee(((MethodInsnNode) meaning).name);
        Site site = siteOf(call, name, meaning.getOpcode() != Opcodes.INVOKESTATIC, operands);
        Operand result = containers.resultOf(call, operands, new Operand(size, resultOf(call, site)).at(name + "()"));
        if (size == 0) {
            method.statements.use(result.source());
        }
        return result;
    }

    /** A lambda's captured variables are logged as written here, and as read in its body. */
    Operand dynamic(InvokeDynamicInsnNode instruction, List<? extends Operand> operands) {
        Handle body = subject.lambdaMadeBy(instruction);
        Type[] types = Type.getArgumentTypes(instruction.desc);
        int first = body != null && body.getTag() == Opcodes.H_INVOKESTATIC ? 0 : 1;
        int here = method.node.instructions.indexOf(instruction);
        for (int index = first; body != null && index < types.length; index++) {
            Operand captured = operands.get(index);
            int slot = method.variables.slotOf(captured.path, here, types[index]);
            if (slot >= 0 && !Places.isSharedVariable(types[index].getDescriptor().substring(1))) {
                Site site = method.site("write").with("path", captured.path).with("place", "field")
                        .with("key", subject.captureKey(body.getName(), index - first))
                        .with("source", captured.source());
                method.valuesAfter(instruction).load(types[index], slot).logValue(types[index], site);
            }
        }
        return new Operand(Type.getReturnType(instruction.desc).getSize(), Source.computed(Operand.sources(operands)));
    }

    private void construct(MethodInsnNode call, List<? extends Operand> operands) {
        Operand object = operands.get(0);
        List<? extends Operand> arguments = operands.subList(1, operands.size());
        Site site = siteOf(call, Names.simple(call.owner), false, arguments);
        Source source = resultOf(call, site);
        if (!object.isUnmade) {
            site.role = Site.Role.OTHER_CONSTRUCTOR;
            method.statements.use(source);
            method.passSuper(call);
        } else if (call.owner.startsWith("java/util/") && Library.isContainer(call.owner)) {
            Source copied = arguments.isEmpty() ? Source.CONSTANT : Source.items(arguments.get(0).source());
            object.become(new Operand(1, Source.made(Collections.emptyMap(), copied)));
        } else {
            object.become(new Operand(1, source));
        }
    }

    private Site siteOf(MethodInsnNode call, String name, boolean hasReceiver, List<? extends Operand> operands) {
        Site site = method.site("call").with("name", name.substring(name.lastIndexOf('$') + 1));
        if (hasReceiver) {
            site.with("receiver", operands.get(0).source());
        }
        method.valuesBefore(call).markCall(site);
        return site.with("arguments", Operand.sources(operands.subList(hasReceiver ? 1 : 0, operands.size())));
    }

    private static Source resultOf(MethodInsnNode call, Site site) {
        String cause = Library.variesWith(call);
        return cause == null ? Source.of(site) : Source.varying(cause);
    }

    /** The accessor itself is then not recorded. */
    private Operand useField(MethodInsnNode call, FieldInsnNode field, List<? extends Operand> operands) {
        Site site = method.site("call").with("name", field.name);
        site.role = Site.Role.ACCESSOR;
        method.valuesBefore(call).markCall(site);
        method.valuesAfter(call).markCall(method.function.entry());
        int opcode = field.getOpcode();
        Operand holder = opcode == Opcodes.GETFIELD || opcode == Opcodes.PUTFIELD ? operands.get(0) : null;
        Type result = Type.getReturnType(call.desc);
        if (opcode == Opcodes.GETFIELD || opcode == Opcodes.GETSTATIC) {
            return method.places.read(call, field, holder);
        }
        if (result.getSize() == 0) {
            method.places.write(call, field, holder, operands.get(operands.size() - 1));
            return null;
        }
        boolean isPlain = !subject.accessors.alsoReads(call);
        List<? extends Operand> given = operands.subList(holder == null ? 0 : 1, operands.size());
        Operand value = isPlain ? given.get(0) : new Operand(result.getSize(), Source.computed(Operand.sources(given)));
        logReturnedWrite(call, method.places.siteForWrite(field, holder, value), holder != null);
        return value;
    }

    /** Before Java 11, a nested class sets a private field through a method that returns the assignment's value. */
    private void logReturnedWrite(MethodInsnNode call, Site site, boolean hasHolder) {
        Type[] parameters = Type.getArgumentTypes(call.desc);
        Type type = Type.getReturnType(call.desc);
        int change = subject.accessors.laterChange(call);
        if (site == null || (change != 0 && type.getSort() != Type.INT && type.getSort() != Type.LONG)) {
            return;
        }
        Code before = method.valuesBefore(call);
        Code after = method.valuesAfter(call);
        if (!hasHolder) {
            after.copy(type);
        } else {
            if (parameters.length > 1) {
                before.stash(parameters[1], 0).run(Opcodes.DUP).unstash(parameters[1], 0).forget(parameters[1], 0);
            } else {
                before.run(Opcodes.DUP);
            }
            after.run(type.getSize() == 2 ? Opcodes.DUP2_X1 : Opcodes.DUP_X1);
        }
        if (change != 0) {
            after.add(new LdcInsnNode(type.getSize() == 2 ? (Object) (long) change : (Object) change))
                    .run(type.getOpcode(Opcodes.IADD));
        }
        if (hasHolder) {
            after.logField(type, site);
        } else {
            after.logValue(type, site);
        }
    }
}
