package debugbroker.recorder.rewriting;

import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;

/** Sees through the methods that a compiler calls where the source has a field or another method. */
final class Accessors {
    private final ClassLoader loader;
    private final boolean isKotlin;
    private final Map<String, ClassNode> classes = new HashMap<>();

    Accessors(ClassLoader loader, boolean isKotlin) {
        this.loader = loader;
        this.isKotlin = isKotlin;
    }

    /** The instruction that the call stands for, which may be the call itself. */
    AbstractInsnNode meaningOf(MethodInsnNode call) {
        boolean isSynthetic = call.name.startsWith("access$") || call.name.endsWith("$default");
        boolean mayBeProperty = isKotlin && !call.owner.startsWith("java") && !call.owner.startsWith("kotlin/")
                && (call.name.startsWith("get") || call.name.startsWith("set") || call.name.startsWith("is"));
        MethodNode method = isSynthetic || mayBeProperty ? find(call) : null;
        AbstractInsnNode meaning = method == null ? null : isSynthetic ? mainAct(method) : plainProperty(method);
        return meaning != null && fits(call, meaning) ? meaning : call;
    }

    /** What `count++` or `count--` has added to the value that its accessor returns, or 0. */
    int laterChange(MethodInsnNode call) {
        boolean isCopied = false;
        for (AbstractInsnNode instruction : find(call).instructions) {
            int opcode = instruction.getOpcode();
            isCopied |= opcode >= Opcodes.DUP && opcode <= Opcodes.DUP2_X2
                    && instruction.getPrevious() instanceof FieldInsnNode;
            if (isCopied && opcode >= Opcodes.IADD && opcode <= Opcodes.DSUB) {
                return opcode <= Opcodes.DADD ? 1 : -1;
            }
        }
        return 0;
    }

    boolean alsoReads(MethodInsnNode call) {
        for (AbstractInsnNode instruction : find(call).instructions) {
            if (instruction.getOpcode() == Opcodes.GETFIELD || instruction.getOpcode() == Opcodes.GETSTATIC) {
                return true;
            }
        }
        return false;
    }

    /** Whether the call takes and gives what the instruction does, so that the same probes will do. */
    private static boolean fits(MethodInsnNode call, AbstractInsnNode meaning) {
        int opcode = meaning.getOpcode();
        Type[] parameters = Type.getArgumentTypes(call.desc);
        int operands = parameters.length + (call.getOpcode() == Opcodes.INVOKESTATIC ? 0 : 1);
        if (meaning instanceof MethodInsnNode) {
            return (operands > 0 || opcode == Opcodes.INVOKESTATIC)
                    && (call.name.startsWith("access$") || call.name.startsWith(((MethodInsnNode) meaning).name));
        }
        Type type = Type.getType(((FieldInsnNode) meaning).desc);
        boolean givesValue = Type.getReturnType(call.desc).equals(type);
        if (opcode == Opcodes.GETFIELD || opcode == Opcodes.GETSTATIC) {
            return givesValue && (opcode == Opcodes.GETSTATIC || operands == 1);
        }
        if (givesValue) {
            return opcode == Opcodes.PUTSTATIC || operands == 1 || operands == 2;
        }
        return call.desc.endsWith(type + ")V") && (opcode == Opcodes.PUTSTATIC || operands == 2);
    }

    private MethodNode find(MethodInsnNode call) {
        if (!classes.containsKey(call.owner)) {
            classes.put(call.owner, Classes.find(loader, call.owner));
        }
        for (MethodNode method : classes.get(call.owner).methods) {
            if (method.name.equals(call.name) && method.desc.equals(call.desc)) {
                return method;
            }
        }
        return null;
    }

    /** It comes last, after any default arguments have been worked out. */
    private static AbstractInsnNode mainAct(MethodNode method) {
        AbstractInsnNode instruction = method.instructions.getLast();
        while (instruction != null
                && !(instruction instanceof FieldInsnNode || instruction instanceof MethodInsnNode)) {
            instruction = instruction.getPrevious();
        }
        return instruction;
    }

    /** The one use of a field by a final accessor that does nothing else, or null. */
    private static AbstractInsnNode plainProperty(MethodNode method) {
        AbstractInsnNode use = null;
        for (AbstractInsnNode instruction : method.instructions) {
            int opcode = instruction.getOpcode();
            boolean isNullCheck = (opcode == Opcodes.LDC && instruction.getNext() instanceof MethodInsnNode)
                    || (instruction instanceof MethodInsnNode && ((MethodInsnNode) instruction).name.startsWith("check")
                        && ((MethodInsnNode) instruction).owner.equals("kotlin/jvm/internal/Intrinsics"));
            if (instruction instanceof FieldInsnNode && use == null) {
                use = instruction;
            } else if (!(instruction instanceof VarInsnNode || isNullCheck
                    || (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN))) {
                return null;
            }
        }
        return (method.access & Opcodes.ACC_FINAL) != 0 ? use : null;
    }
}
