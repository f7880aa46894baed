package debugbroker.recorder.rewriting;

import debugbroker.recorder.Function;
import debugbroker.recorder.Site;
import debugbroker.recorder.rewriting.Variables.Variable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.LocalVariableNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;

/** Instruments one method: its entry and its exits here, and the rest by a {@link Walk}. */
final class MethodRewriter {
    final Subject subject;
    final MethodNode node;
    final Function function = new Function();
    final Probes probes;
    final Variables variables;
    final Statements statements;
    final Places places;
    final int firstLine;
    private final boolean logsValues;
    private final boolean isConstructor;
    /** What a constructor logs as soon as it may see its object. */
    private final Code onceMade;
    private final List<MethodInsnNode> superCalls = new ArrayList<>();

    MethodRewriter(Subject subject, MethodNode node, boolean logsValues) {
        this.subject = subject;
        this.node = node;
        this.logsValues = logsValues;
        isConstructor = node.name.equals("<init>");
        probes = new Probes(node);
        variables = new Variables(subject, node);
        statements = new Statements(this);
        places = new Places(this);
        onceMade = probes.fresh().load(Code.ANY, 0).hook("made", Code.OBJECT, 0);
        firstLine = firstMark() == null ? 0 : subject.sourceMap.lineOf(firstMark().line);
    }

    /** If it throws, the method is as it was. */
    void rewrite(Selection selection) throws AnalyzerException {
        if (firstLine <= 0) {
            return;
        }
        String name = subject.names.of(node);
        function.entry().with("name", name).with("file", subject.file.path).at(firstLine);
        function.isInitializer = node.name.equals("<clinit>");
        function.expectedErrors = expectedErrors();
        selection.judge(function, subject, name);
        if (function.isInitializer && function.skipsLoading) {
            markEnds();
        } else {
            new Walk(this).run();
        }
        if (superCalls.size() != (isConstructor ? 1 : 0)) {
            throw new AnalyzerException(null, "it has several ways to call another constructor");
        }
        Code entry = entry();
        probes.apply();
        surround(entry);
    }

    Site site(String kind) {
        statements.noteWork();
        return function.add(kind);
    }

    Code valuesBefore(AbstractInsnNode instruction) {
        return logsValues ? probes.before(instruction) : probes.fresh();
    }

    Code valuesAfter(AbstractInsnNode instruction) {
        return logsValues ? probes.after(instruction) : probes.fresh();
    }

    boolean isBeforeSuper() {
        return isConstructor && superCalls.isEmpty();
    }

    void passSuper(MethodInsnNode call) {
        superCalls.add(call);
    }

    /** For a field that is set before the call of another constructor, as a captured variable's is. */
    void logOnceMade(FieldInsnNode field, Site site) {
        if (site != null) {
            onceMade.load(Code.ANY, 0).copy(Code.ANY)
                    .add(new FieldInsnNode(Opcodes.GETFIELD, field.owner, field.name, field.desc))
                    .logField(Type.getType(field.desc), site);
        }
    }

    /** {@code value} is null if there is none. A constructor's result is its object. */
    void logReturn(AbstractInsnNode instruction, Operand value) {
        Site site = function.add("return");
        Code code = probes.before(instruction);
        Type type = Type.getReturnType(node.desc);
        if (isConstructor) {
            code.load(Code.ANY, 0).hook("result", Code.OBJECT, site.with("source", Source.variable("this")).index);
        } else if (value == null) {
            code.hook("leave", "", site.index);
        } else if (variables.continuation >= 0) {
            site.with("source", value.source());
            code.copy(type).box(type).load(Code.ANY, variables.stateAt(instruction))
                    .hook("resultOrWait", Code.OBJECT + Code.OBJECT, site.index);
        } else {
            site.with("source", value.source());
            code.copy(type).box(type).hook("result", Code.OBJECT, site.index);
        }
        if (value != null && !statements.doesWork()) {
            site.at(statements.line());
        }
    }

    /** An initializer that is left out only has to say when the loading ends. */
    private void markEnds() {
        for (AbstractInsnNode instruction : node.instructions) {
            if (instruction.getOpcode() == Opcodes.RETURN) {
                logReturn(instruction, null);
            }
        }
    }

    private Code entry() {
        Code code = probes.fresh();
        if (variables.continuation >= 0) {
            code.load(Code.ANY, variables.continuation).enter("resume", Code.OBJECT, function.register());
        } else {
            code.enter("enter", "", function.register());
        }
        for (Variable parameter : variables.parameters) {
            Site site = function.add("argument").with("path", parameter.name)
                    .with("position", parameter.position < 0 ? "receiver" : (Object) parameter.position);
            if (isConstructor && parameter.slot == 0) {
                String name = subject.names.ofClass();
                code.add(new LdcInsnNode(name.substring(name.lastIndexOf('.') + 1)))
                        .hook("making", "Ljava/lang/String;", site.with("new", true).index);
            } else {
                code.load(parameter.type, parameter.slot).logValue(parameter.type, site);
            }
        }
        return code;
    }

    /** Adds the entry, and a last handler that sees each error leave. */
    private void surround(Code entry) {
        InsnList instructions = node.instructions;
        LabelNode start = new LabelNode();
        LabelNode body = new LabelNode();
        LabelNode end = new LabelNode();
        extendBackTo(start);
        instructions.insert(body);
        instructions.insert(entry.instructions);
        instructions.insert(start);
        instructions.add(end);
        if (isConstructor) {
            LabelNode beforeSuper = new LabelNode();
            LabelNode afterSuper = new LabelNode();
            instructions.insertBefore(superCalls.get(0), beforeSuper);
            instructions.insert(superCalls.get(0), onceMade.instructions);
            instructions.insert(superCalls.get(0), afterSuper);
            addHandler(body, beforeSuper, Collections.singletonList(Opcodes.UNINITIALIZED_THIS));
            addHandler(afterSuper, end, Collections.emptyList());
        } else {
            addHandler(body, end, Collections.emptyList());
        }
    }

    /** A debugger then finds the first line and the parameters at the method's first instruction, as before. */
    private void extendBackTo(LabelNode start) {
        AbstractInsnNode first = node.instructions.getFirst();
        for (LocalVariableNode local : node.localVariables) {
            local.start = local.start == first ? start : local.start;
        }
        LineNumberNode mark = firstMark();
        if (mark.start == first && mark.getNext() instanceof FrameNode) {
            node.instructions.insert(new LineNumberNode(mark.line, start));
        } else if (mark.start == first) {
            mark.start = start;
        }
    }

    private void addHandler(LabelNode from, LabelNode to, List<Object> known) {
        LabelNode handler = new LabelNode();
        node.tryCatchBlocks.add(new TryCatchBlockNode(from, to, handler, null));
        node.instructions.add(handler);
        if ((subject.node.version & 0xFFFF) >= Opcodes.V1_6) {
            List<Object> locals = new ArrayList<>(known);
            probes.addCall(locals);
            node.instructions.add(new FrameNode(
                    Opcodes.F_NEW, locals.size(), locals.toArray(), 1, new Object[] {"java/lang/Throwable"}));
        }
        Code code = probes.fresh().copy(Code.ANY).hook("unwind", Code.OBJECT, 0).run(Opcodes.ATHROW);
        node.instructions.add(code.instructions);
    }

    private LineNumberNode firstMark() {
        AbstractInsnNode instruction = node.instructions.getFirst();
        while (instruction != null && !(instruction instanceof LineNumberNode)) {
            instruction = instruction.getNext();
        }
        return (LineNumberNode) instruction;
    }

    /** From JUnit 4's `expected` and TestNG's `expectedExceptions`. */
    private List<String> expectedErrors() {
        List<String> names = new ArrayList<>();
        for (AnnotationNode annotation : node.visibleAnnotations == null ? new ArrayList<AnnotationNode>()
                                                                         : node.visibleAnnotations) {
            List<Object> values = annotation.desc.endsWith("/Test;") ? annotation.values : null;
            for (int index = 0; values != null && index < values.size(); index += 2) {
                Object given = values.get(index + 1);
                if (values.get(index).equals("expected") || values.get(index).equals("expectedExceptions")) {
                    for (Object type : given instanceof List ? (List<?>) given : Collections.singletonList(given)) {
                        names.add(((Type) type).getClassName());
                    }
                }
            }
        }
        return names;
    }
}
