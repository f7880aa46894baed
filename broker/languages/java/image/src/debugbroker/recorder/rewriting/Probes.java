package debugbroker.recorder.rewriting;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;

/**
 * The code to add round a method's instructions. The method is untouched until all of it is known.
 *
 * <p>The JVM words a NullPointerException by tracing the null back through the bytecode. So a probe only ever
 * copies an operand that may be dereferenced, and the added locals come after the method's own.
 */
final class Probes {
    /** One spare for a holder, and one for each argument of a container's method. */
    static final int SPARES = 4;
    private static final int MOST_PUSHED = 8;

    private final MethodNode method;
    private final int callSlot;
    private final Map<AbstractInsnNode, Code> before = new HashMap<>();
    private final Map<AbstractInsnNode, Code> after = new HashMap<>();
    private final Set<AbstractInsnNode> ownHandlers = new HashSet<>();

    Probes(MethodNode method) {
        this.method = method;
        callSlot = method.maxLocals;
        InsnList all = method.instructions;
        for (TryCatchBlockNode block : method.tryCatchBlocks) {
            if (all.indexOf(block.start) <= all.indexOf(block.handler)) {
                for (int index = all.indexOf(block.handler); index < all.indexOf(block.end); index++) {
                    ownHandlers.add(all.get(index));
                }
            }
        }
    }

    static AbstractInsnNode firstFrom(AbstractInsnNode node) {
        AbstractInsnNode instruction = node;
        while (instruction != null && instruction.getOpcode() < 0) {
            instruction = instruction.getNext();
        }
        return instruction;
    }

    Code fresh() {
        return new Code(callSlot);
    }

    Code before(AbstractInsnNode instruction) {
        return in(before, instruction);
    }

    Code after(AbstractInsnNode instruction) {
        return in(after, instruction);
    }

    /** Ahead of all that has been put before the instruction so far. */
    void first(AbstractInsnNode instruction, Code code) {
        before(instruction).instructions.insert(code.instructions);
    }

    /** The handler of a `finally` covers its own start. A hook there that overflowed the stack would loop. */
    boolean isBarred(AbstractInsnNode instruction) {
        return ownHandlers.contains(instruction);
    }

    void apply() {
        Map<LabelNode, LabelNode> moved = new HashMap<>();
        for (AbstractInsnNode instruction : method.instructions.toArray()) {
            if (before.containsKey(instruction) && !isBarred(instruction)) {
                LabelNode label = instruction.getOpcode() == Opcodes.NEW ? relabel(instruction, moved) : null;
                method.instructions.insertBefore(instruction, before.get(instruction).instructions);
                if (label != null) {
                    method.instructions.insertBefore(instruction, label);
                }
            }
            if (after.containsKey(instruction) && !isBarred(instruction)) {
                method.instructions.insert(instruction, after.get(instruction).instructions);
            }
        }
        for (AbstractInsnNode instruction = method.instructions.getFirst(); instruction != null;
                instruction = instruction.getNext()) {
            if (instruction instanceof FrameNode) {
                replace(((FrameNode) instruction).local, moved);
                replace(((FrameNode) instruction).stack, moved);
                addCall(((FrameNode) instruction).local);
            }
        }
        method.maxLocals += 1 + 2 * SPARES;
        method.maxStack += MOST_PUSHED;
    }

    void addCall(List<Object> locals) {
        int slots = 0;
        for (Object type : locals) {
            slots += type == Opcodes.LONG || type == Opcodes.DOUBLE ? 2 : 1;
        }
        for (; slots < callSlot; slots++) {
            locals.add(Opcodes.TOP);
        }
        locals.add(Code.CALL);
    }

    /** A frame knows an unmade object by the label of its `new`, so that must stay next to it. */
    private static LabelNode relabel(AbstractInsnNode creation, Map<LabelNode, LabelNode> moved) {
        LabelNode label = new LabelNode();
        for (AbstractInsnNode previous = creation.getPrevious(); previous != null && previous.getOpcode() < 0;
                previous = previous.getPrevious()) {
            if (previous instanceof LabelNode) {
                moved.put((LabelNode) previous, label);
            }
        }
        return label;
    }

    private static void replace(List<Object> types, Map<LabelNode, LabelNode> moved) {
        for (int index = 0; index < types.size(); index++) {
            if (types.get(index) instanceof LabelNode && moved.containsKey(types.get(index))) {
                types.set(index, moved.get(types.get(index)));
            }
        }
    }

    private Code in(Map<AbstractInsnNode, Code> codes, AbstractInsnNode instruction) {
        Code code = codes.get(instruction);
        if (code == null) {
            code = fresh();
            codes.put(instruction, code);
        }
        return code;
    }
}
