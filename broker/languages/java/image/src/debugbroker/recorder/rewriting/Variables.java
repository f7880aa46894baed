package debugbroker.recorder.rewriting;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.LocalVariableNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;

/** A method's parameters and locals, by the source's names. */
final class Variables {
    // Kotlin may begin a variable's range a few instructions after it stores it.
    private static final int LONGEST_DELAY = 6;

    static final class Variable {
        final String name;
        final Type type;
        final int slot;
        /** For a parameter. It is negative for a receiver, and for a variable that a lambda captures. */
        int position = -1;
        /** For a variable that a lambda captures. */
        String captureKey;
        private int start;
        private int end = Integer.MAX_VALUE;

        Variable(String name, Type type, int slot) {
            this.name = name;
            this.type = type;
            this.slot = slot;
        }
    }

    /** Those that the source has, after any receiver. */
    final List<Variable> parameters = new ArrayList<>();
    /** The slot of the state that Kotlin gives a function that can suspend, or -1. */
    int continuation = -1;
    private final Subject subject;
    private final MethodNode method;
    private final Map<Integer, List<Variable>> bySlot = new HashMap<>();
    private final Map<Integer, String> namesAtEntry = new HashMap<>();

    Variables(Subject subject, MethodNode method) {
        this.subject = subject;
        this.method = method;
        int firstLocal = (Type.getArgumentsAndReturnSizes(method.desc) >> 2) - (isStatic() ? 1 : 0);
        for (LocalVariableNode local : method.localVariables) {
            String name = subject.names.ofVariable(local.name);
            if (local.index < firstLocal && !namesAtEntry.containsKey(local.index)) {
                namesAtEntry.put(local.index, local.name);
            } else if (name != null && !isOfOtherFile(local)) {
                Variable variable = add(new Variable(name, Type.getType(local.desc), local.index));
                variable.start = method.instructions.indexOf(local.start);
                variable.end = method.instructions.indexOf(local.end);
            }
        }
        addParameters();
    }

    /** Null if the slot has no name there. */
    Variable at(int slot, int index) {
        for (Variable variable : bySlot.containsKey(slot) ? bySlot.get(slot) : new ArrayList<Variable>()) {
            if (variable.start <= index && index < variable.end) {
                return variable;
            }
        }
        return null;
    }

    /** The slot of the variable that has this name and kind of type there, or -1. */
    int slotOf(String name, int index, Type type) {
        for (int slot : bySlot.keySet()) {
            Variable variable = at(slot, index);
            if (variable != null && variable.name.equals(name)
                    && variable.type.getOpcode(Opcodes.ILOAD) == type.getOpcode(Opcodes.ILOAD)) {
                return slot;
            }
        }
        return -1;
    }

    /** The slot of the object with which a function that suspends here is entered again. */
    int stateAt(AbstractInsnNode instruction) {
        int index = method.instructions.indexOf(instruction);
        for (LocalVariableNode local : method.localVariables) {
            if (local.name.equals("$continuation") && method.instructions.indexOf(local.start) <= index
                    && index < method.instructions.indexOf(local.end)) {
                return local.index;
            }
        }
        return continuation;
    }

    /** A variable's range begins only after its first store. */
    Variable storedBy(VarInsnNode store) {
        int index = method.instructions.indexOf(store);
        Variable found = at(store.var, index);
        AbstractInsnNode next = store.getNext();
        for (int delay = 1; found == null && next != null && delay <= (subject.isKotlin ? LONGEST_DELAY : 1); delay++) {
            if (next instanceof VarInsnNode && ((VarInsnNode) next).var == store.var) {
                break;
            }
            found = at(store.var, index + delay);
            next = next.getNext();
        }
        return found;
    }

    /** Kotlin gives some variables a zero just before it works out their first value. */
    boolean isPlaceholder(VarInsnNode store) {
        int given = store.getPrevious().getOpcode();
        if (!subject.isKotlin || given < Opcodes.ACONST_NULL || given > Opcodes.DCONST_0) {
            return false;
        }
        int line = lineAt(store);
        for (AbstractInsnNode instruction = store.getNext(); instruction != null; instruction = instruction.getNext()) {
            if (instruction instanceof VarInsnNode && ((VarInsnNode) instruction).var == store.var) {
                return instruction.getOpcode() == store.getOpcode();
            }
            if (instruction instanceof JumpInsnNode
                    || (instruction instanceof LineNumberNode && lineAt(instruction) != line)) {
                break;
            }
        }
        return false;
    }

    /** Kotlin marks the variables of an inlined function, which are shown only if its lines are. */
    private boolean isOfOtherFile(LocalVariableNode local) {
        return local.name.endsWith("$iv") && (lineAt(local.start) == SourceMap.ELSEWHERE
                || lineAt(local.end.getPrevious()) == SourceMap.ELSEWHERE);
    }

    private int lineAt(AbstractInsnNode place) {
        AbstractInsnNode instruction = place;
        while (instruction != null && !(instruction instanceof LineNumberNode)) {
            instruction = instruction.getPrevious();
        }
        return instruction == null ? 0 : subject.sourceMap.lineOf(((LineNumberNode) instruction).line);
    }

    private void addParameters() {
        int slot = isStatic() ? 0 : 1;
        if (!isStatic() && !subject.isKotlinLambda()) {
            parameters.add(add(new Variable("this", Type.getObjectType(subject.node.name), 0)));
        }
        if (subject.isKotlinLambda() && method.name.equals("invokeSuspend")) {
            continuation = 0;
            return;
        }
        Type[] types = Type.getArgumentTypes(method.desc);
        int captures = subject.capturesOf(method);
        for (int index = 0; index < types.length; slot += types[index++].getSize()) {
            String name = nameOf(slot, index);
            if (subject.isKotlin && index == types.length - 1
                    && types[index].getDescriptor().equals("Lkotlin/coroutines/Continuation;")) {
                continuation = slot;
            } else if (name != null) {
                Variable parameter = add(new Variable(name, types[index], slot));
                if (index < captures) {
                    parameter.captureKey = subject.captureKey(method.name, index);
                } else {
                    parameter.position = index - captures;
                    parameters.add(parameter);
                }
            }
        }
    }

    private String nameOf(int slot, int index) {
        if (namesAtEntry.containsKey(slot)) {
            return subject.names.ofVariable(namesAtEntry.get(slot));
        }
        // javac leaves out the parameters that it adds to a constructor. Those for a closure go to fields.
        for (AbstractInsnNode instruction : method.instructions) {
            if (instruction instanceof VarInsnNode && ((VarInsnNode) instruction).var == slot
                    && instruction.getNext() instanceof FieldInsnNode
                    && instruction.getNext().getOpcode() == Opcodes.PUTFIELD) {
                return subject.names.ofVariable(((FieldInsnNode) instruction.getNext()).name);
            }
        }
        return namesAtEntry.isEmpty() ? "arg" + index : null;
    }

    private Variable add(Variable variable) {
        bySlot.putIfAbsent(variable.slot, new ArrayList<>());
        bySlot.get(variable.slot).add(variable);
        return variable;
    }

    private boolean isStatic() {
        return (method.access & Opcodes.ACC_STATIC) != 0;
    }
}
