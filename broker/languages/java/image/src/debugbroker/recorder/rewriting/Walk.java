package debugbroker.recorder.rewriting;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.LookupSwitchInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TableSwitchInsnNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.VarInsnNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;
import org.objectweb.asm.tree.analysis.Frame;

/** Runs a method once from top to bottom, with sources in place of values. A jump back changes nothing. */
final class Walk {
    private final MethodRewriter method;
    private final MethodNode node;
    private final Statements statements;
    private final Evaluation evaluation;
    private final Set<LabelNode> handlers = new HashSet<>();
    private final Set<LabelNode> loopHeads = new HashSet<>();
    private final Map<LabelNode, Frame<Operand>> arriving = new HashMap<>();
    private final Map<LabelNode, Statements.Statement> arrivingFrom = new HashMap<>();
    private final Frame<Operand> frame;
    private boolean isReached = true;
    private int line;
    /** What has been passed since the last instruction. */
    private boolean isMarked;
    private boolean isHandler;
    private boolean isLoopHead;

    Walk(MethodRewriter method) {
        this.method = method;
        node = method.node;
        statements = method.statements;
        evaluation = new Evaluation(method);
        frame = new Frame<>(node.maxLocals, node.maxStack);
        Operand unknown = Operand.hidden(1);
        for (int slot = 0; slot < node.maxLocals; slot++) {
            frame.setLocal(slot, unknown);
        }
        for (TryCatchBlockNode block : node.tryCatchBlocks) {
            handlers.add(block.handler);
        }
        for (AbstractInsnNode instruction = node.instructions.getFirst(); instruction != null;
                instruction = instruction.getNext()) {
            if (instruction instanceof JumpInsnNode && isBehind(((JumpInsnNode) instruction).label, instruction)) {
                loopHeads.add(((JumpInsnNode) instruction).label);
            }
        }
    }

    void run() throws AnalyzerException {
        for (AbstractInsnNode instruction = node.instructions.getFirst(); instruction != null;
                instruction = instruction.getNext()) {
            if (instruction instanceof LabelNode) {
                arrive((LabelNode) instruction);
            } else if (instruction instanceof LineNumberNode) {
                mark(method.subject.sourceMap.lineOf(((LineNumberNode) instruction).line));
            } else if (instruction instanceof FrameNode) {
                adopt((FrameNode) instruction);
            } else {
                execute(instruction);
            }
        }
        statements.finish();
        for (LabelNode handler : handlers) {
            logCatch(Probes.firstFrom(handler));
        }
    }

    private void mark(int marked) {
        // Kotlin puts the code that resumes a function on the line of its head.
        boolean isResuming = method.variables.continuation >= 0 && marked == method.firstLine && line != 0;
        if (marked != SourceMap.ELSEWHERE && !isResuming) {
            line = marked;
            isMarked = true;
        }
    }

    private void arrive(LabelNode label) {
        isLoopHead |= loopHeads.contains(label);
        Frame<Operand> jumped = arriving.remove(label);
        if (jumped != null) {
            if (isReached) {
                merge(frame, jumped);
            } else {
                frame.init(jumped);
            }
            isReached = true;
            if (frame.getStackSize() > 0) {
                statements.join(arrivingFrom.get(label));
            }
        } else if (handlers.contains(label)) {
            frame.clearStack();
            frame.push(new Operand(1, Source.CONSTANT));
            isReached = true;
            isHandler = true;
        }
    }

    /** Code that only a jump back leads to starts with what the compiler says is on the stack. */
    private void adopt(FrameNode declared) {
        if (!isReached) {
            for (Object type : declared.stack) {
                Operand operand = new Operand(type == Opcodes.LONG || type == Opcodes.DOUBLE ? 2 : 1, Source.CONSTANT);
                operand.isUnmade = type instanceof LabelNode;
                frame.push(operand);
            }
            isReached = true;
        }
    }

    private void execute(AbstractInsnNode instruction) throws AnalyzerException {
        int opcode = instruction.getOpcode();
        if (opcode == Opcodes.JSR || opcode == Opcodes.RET) {
            throw new AnalyzerException(instruction, "it was compiled for Java 5 or earlier");
        }
        if ((isMarked || isLoopHead) && isBetweenStatements(instruction)) {
            statements.begin(instruction, line, isLoopHead);
        } else if (isMarked) {
            statements.mark(line);
        }
        isMarked = isHandler = isLoopHead = false;
        if (opcode == Opcodes.POP || opcode == Opcodes.POP2) {
            statements.use(frame.getStack(frame.getStackSize() - 1).source());
        } else if (opcode == Opcodes.RETURN) {
            method.logReturn(instruction, null);
        }
        frame.execute(instruction, evaluation);
        for (LabelNode target : targetsOf(instruction)) {
            jump(target, instruction);
        }
        isReached = opcode != Opcodes.GOTO && opcode != Opcodes.ATHROW
                && (opcode < Opcodes.TABLESWITCH || opcode > Opcodes.RETURN);
        if (!isReached) {
            frame.clearStack();
        }
    }

    /** Kotlin may push a call's continuation before it marks the call's line. */
    private boolean isBetweenStatements(AbstractInsnNode next) {
        boolean hasOnlyContinuation = method.variables.continuation >= 0 && frame.getStackSize() == 1
                && frame.getStack(0) == frame.getLocal(method.variables.stateAt(next));
        return (frame.getStackSize() == 0 || isHandler || hasOnlyContinuation) && !method.places.isFillingLiteral();
    }

    static List<LabelNode> targetsOf(AbstractInsnNode instruction) {
        if (instruction instanceof JumpInsnNode) {
            return Collections.singletonList(((JumpInsnNode) instruction).label);
        }
        boolean isTable = instruction instanceof TableSwitchInsnNode;
        if (!isTable && !(instruction instanceof LookupSwitchInsnNode)) {
            return Collections.emptyList();
        }
        List<LabelNode> targets = new ArrayList<>(
                isTable ? ((TableSwitchInsnNode) instruction).labels : ((LookupSwitchInsnNode) instruction).labels);
        targets.add(isTable ? ((TableSwitchInsnNode) instruction).dflt : ((LookupSwitchInsnNode) instruction).dflt);
        return targets;
    }

    private void jump(LabelNode target, AbstractInsnNode from) {
        if (arriving.containsKey(target)) {
            merge(arriving.get(target), frame);
        } else if (!isBehind(target, from)) {
            arriving.put(target, new Frame<>(frame));
            arrivingFrom.put(target, statements.current());
        }
    }

    /** A value that a branch has picked, such as a comparison's, is also made from the conditions. */
    private void merge(Frame<Operand> into, Frame<Operand> other) {
        for (int index = 0; index < into.getStackSize(); index++) {
            if (into.getStack(index) != other.getStack(index)) {
                into.setStack(index, either(into.getStack(index), other.getStack(index), statements.conditions()));
            }
        }
        for (int slot = 0; slot < into.getLocals(); slot++) {
            if (into.getLocal(slot) != other.getLocal(slot)) {
                into.setLocal(slot, either(into.getLocal(slot), other.getLocal(slot), Source.CONSTANT));
            }
        }
    }

    private static Operand either(Operand one, Operand other, Source conditions) {
        Operand merged = new Operand(one.getSize(), Source.either(one.source(), other.source(), conditions));
        merged.isHidden = one.isHidden && other.isHidden;
        merged.isUnmade = one.isUnmade && other.isUnmade;
        return merged.at(one.path != null && one.path.equals(other.path) ? one.path : null);
    }

    /** It comes before the handler's line, since the error is the earlier statement's. */
    private void logCatch(AbstractInsnNode first) {
        Probes probes = method.probes;
        if (!probes.isBarred(first)) {
            probes.first(first, probes.fresh().copy(Code.ANY).hook("caught", Code.OBJECT, 0));
        } else if (first.getOpcode() == Opcodes.ASTORE) {
            probes.first(Probes.firstFrom(first.getNext()),
                    probes.fresh().load(Code.ANY, ((VarInsnNode) first).var).hook("caught", Code.OBJECT, 0));
        }
    }

    private boolean isBehind(LabelNode label, AbstractInsnNode instruction) {
        return node.instructions.indexOf(label) < node.instructions.indexOf(instruction);
    }
}
