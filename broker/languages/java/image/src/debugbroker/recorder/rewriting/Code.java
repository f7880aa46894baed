package debugbroker.recorder.rewriting;

import debugbroker.recorder.Call;
import debugbroker.recorder.Hooks;
import debugbroker.recorder.Site;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/** A run of added instructions. None jumps, so the method's frames stay true. */
final class Code {
    static final String CALL = Type.getInternalName(Call.class);
    static final String OBJECT = "Ljava/lang/Object;";
    static final Type ANY = Type.getType(OBJECT);
    private static final String HOOKS = Type.getInternalName(Hooks.class);
    // By Type's sort.
    private static final String[] BOXES =
            {null, "Boolean", "Character", "Byte", "Short", "Integer", "Float", "Long", "Double"};

    final InsnList instructions = new InsnList();
    private final int callSlot;

    Code(int callSlot) {
        this.callSlot = callSlot;
    }

    Code add(AbstractInsnNode instruction) {
        instructions.add(instruction);
        return this;
    }

    Code run(int... opcodes) {
        for (int opcode : opcodes) {
            add(new InsnNode(opcode));
        }
        return this;
    }

    Code push(int number) {
        return add(number <= Short.MAX_VALUE ? new IntInsnNode(Opcodes.SIPUSH, number) : new LdcInsnNode(number));
    }

    Code load(Type type, int slot) {
        return add(new VarInsnNode(type.getOpcode(Opcodes.ILOAD), slot));
    }

    Code copy(Type type) {
        return run(type.getSize() == 2 ? Opcodes.DUP2 : Opcodes.DUP);
    }

    Code box(Type type) {
        if (type.getSort() >= BOXES.length) {
            return this;
        }
        String box = "java/lang/" + BOXES[type.getSort()];
        return add(new MethodInsnNode(Opcodes.INVOKESTATIC, box, "valueOf", "(" + type + ")L" + box + ";"));
    }

    /** Moves the top of the stack to the spare local with that number. */
    Code stash(Type type, int spare) {
        return add(new VarInsnNode(type.getOpcode(Opcodes.ISTORE), callSlot + 1 + 2 * spare));
    }

    Code unstash(Type type, int spare) {
        return load(type, callSlot + 1 + 2 * spare);
    }

    /** A spare local must keep no object alive. */
    Code forget(Type type, int spare) {
        return type.getSort() >= Type.ARRAY ? run(Opcodes.ACONST_NULL).stash(type, spare) : this;
    }

    Code markCall(Site site) {
        return load(ANY, callSlot).push(site.index).add(new FieldInsnNode(Opcodes.PUTFIELD, CALL, "calling", "I"));
    }

    /** {@code parameters} describes those that are on the stack. The call and the site follow them. */
    Code hook(String name, String parameters, int site) {
        return load(ANY, callSlot).push(site)
                .add(new MethodInsnNode(Opcodes.INVOKESTATIC, HOOKS, name, "(" + parameters + "L" + CALL + ";I)V"));
    }

    Code enter(String name, String parameters, int function) {
        return push(function)
                .add(new MethodInsnNode(Opcodes.INVOKESTATIC, HOOKS, name, "(" + parameters + "I)L" + CALL + ";"))
                .add(new VarInsnNode(Opcodes.ASTORE, callSlot));
    }

    /** Takes the value from the stack. */
    Code logValue(Type type, Site site) {
        return box(type).hook("value", OBJECT, site.index);
    }

    /** Takes the holder and the value from the stack. */
    Code logField(Type type, Site site) {
        return box(type).hook("field", OBJECT + OBJECT, site.index);
    }
}
