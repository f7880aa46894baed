package debugbroker.recorder.rewriting;

import debugbroker.recorder.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;

/**
 * Divides a method into statements. One begins where the compiler marks a line and the operand stack is empty,
 * so an expression over several lines is one.
 */
final class Statements {
    static final class Statement {
        private final AbstractInsnNode first;
        private final List<Source> uses = new ArrayList<>();
        private final List<Source> conditions = new ArrayList<>();
        private int line;
        private boolean isLoopHead;
        /** Whether a later mark may lower its line. */
        private boolean isOpen = true;
        private boolean doesWork;
        private Statement within;
        /** For a branch: the index at which the code that it decides on ends. */
        private int reach;

        Statement(AbstractInsnNode first, int line) {
            this.first = first;
            this.line = line;
        }
    }

    private final MethodRewriter method;
    private final InsnList instructions;
    private final List<Statement> all = new ArrayList<>();
    private final List<Statement> branches = new ArrayList<>();
    private Statement current = new Statement(null, 0);

    Statements(MethodRewriter method) {
        this.method = method;
        instructions = method.node.instructions;
    }

    Statement current() {
        return current;
    }

    int line() {
        return current.line;
    }

    void begin(AbstractInsnNode first, int line, boolean isLoopHead) {
        Statement previous = current;
        current = new Statement(first, line);
        if (previous.line == line) {
            current.conditions.addAll(previous.conditions);
        }
        current.isLoopHead = isLoopHead;
        int index = instructions.indexOf(first);
        for (int at = branches.size() - 1; at >= 0 && current.within == null; at--) {
            if (branches.get(at).reach <= index) {
                branches.remove(at);
            } else if (branches.get(at).line != line) {
                current.within = branches.get(at);
            }
        }
        all.add(current);
    }

    /** javac may mark a statement's first line only after that of a call in it. */
    void mark(int line) {
        if (current.isOpen && !method.subject.isKotlin) {
            current.line = Math.min(current.line, line);
        }
    }

    /** The arms of a conditional expression meet. What follows is no part of the last one's line. */
    void join(Statement other) {
        current.isOpen &= other == current;
    }

    void use(Source source) {
        current.uses.add(source);
    }

    void noteWork() {
        current.doesWork = true;
    }

    boolean doesWork() {
        return current.doesWork;
    }

    Source conditions() {
        return Source.computed(current.conditions);
    }

    void branch(Source condition, List<LabelNode> targets) {
        use(condition);
        current.conditions.add(condition);
        for (LabelNode target : targets) {
            current.reach = Math.max(current.reach, pastElse(target));
        }
        if (!branches.contains(current)) {
            branches.add(current);
        }
    }

    /** Adds a site for each line, and a probe for each statement. */
    void finish() {
        Map<Integer, Site> sites = new HashMap<>();
        Map<Integer, List<Source>> uses = new HashMap<>();
        for (Statement statement : all) {
            if (statement.line <= 0 || (!statement.doesWork && isUnwritten(statement))) {
                continue;
            }
            if (!sites.containsKey(statement.line)) {
                Site site = method.function.add("line").at(statement.line);
                sites.put(statement.line, statement.within == null ? site : site.with("within", statement.within.line));
                uses.put(statement.line, new ArrayList<>());
            }
            uses.get(statement.line).addAll(statement.uses);
            String hook = statement.isLoopHead ? "round" : "line";
            method.probes.first(statement.first, method.probes.fresh().hook(hook, "", sites.get(statement.line).index));
        }
        for (Map.Entry<Integer, Site> site : sites.entrySet()) {
            site.getValue().with("source", Source.computed(uses.get(site.getKey())));
        }
    }

    /** The jump or the return at a closing brace, or the rest of a `return` after its `finally`. */
    private boolean isUnwritten(Statement statement) {
        int opcode = statement.first.getOpcode();
        return (opcode >= Opcodes.ILOAD && opcode <= Opcodes.ALOAD && !statement.isLoopHead)
                || method.subject.file.closesBlock(statement.line);
    }

    /** A jump just before a branch's target skips its `else`, unless it is a `break` from the enclosing loop. */
    private int pastElse(LabelNode target) {
        int index = instructions.indexOf(target);
        AbstractInsnNode last = target;
        while (last != null && last.getOpcode() < 0) {
            last = last.getPrevious();
        }
        if (last == null || last.getOpcode() != Opcodes.GOTO) {
            return index;
        }
        int end = instructions.indexOf(((JumpInsnNode) last).label);
        boolean isBreak = current.within != null && end >= current.within.reach && current.within.isLoopHead;
        return isBreak ? index : Math.max(index, end);
    }
}
