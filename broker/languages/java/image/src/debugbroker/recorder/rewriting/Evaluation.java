package debugbroker.recorder.rewriting;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import org.objectweb.asm.ConstantDynamic;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.IincInsnNode;
import org.objectweb.asm.tree.IntInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.VarInsnNode;
import org.objectweb.asm.tree.analysis.Interpreter;
import org.objectweb.asm.tree.analysis.SourceInterpreter;

/** What each instruction makes of its operands. */
final class Evaluation extends Interpreter<Operand> {
    /** It knows the size of each instruction's result, and looks at no operand. */
    private static final SourceInterpreter SIZES = new SourceInterpreter();

    private final MethodRewriter method;
    private final Statements statements;
    private final Places places;
    private final Invocations invocations;

    Evaluation(MethodRewriter method) {
        super(Opcodes.ASM9);
        this.method = method;
        statements = method.statements;
        places = method.places;
        invocations = new Invocations(method);
    }

    @Override
    public Operand newValue(Type type) {
        return Operand.hidden(1);
    }

    @Override
    public Operand newOperation(AbstractInsnNode instruction) {
        int opcode = instruction.getOpcode();
        if (opcode == Opcodes.GETSTATIC) {
            return places.read(instruction, (FieldInsnNode) instruction, null);
        }
        Operand made = new Operand(SIZES.newOperation(instruction).size, Source.CONSTANT);
        Object literal = instruction instanceof LdcInsnNode ? ((LdcInsnNode) instruction).cst
                : instruction instanceof IntInsnNode ? (Object) ((IntInsnNode) instruction).operand
                : opcode >= Opcodes.ICONST_M1 && opcode <= Opcodes.ICONST_5 ? (Object) (opcode - Opcodes.ICONST_0)
                : null;
        made.constant = literal instanceof String ? "\"" + literal + "\""
                : literal instanceof Integer ? literal.toString() : null;
        made.isHidden = literal instanceof ConstantDynamic;
        made.isUnmade = opcode == Opcodes.NEW;
        return made;
    }

    @Override
    public Operand copyOperation(AbstractInsnNode instruction, Operand value) {
        if (!(instruction instanceof VarInsnNode)) {
            return value;
        }
        VarInsnNode use = (VarInsnNode) instruction;
        return use.getOpcode() <= Opcodes.ALOAD ? places.load(use, value) : places.store(use, value);
    }

    @Override
    public Operand unaryOperation(AbstractInsnNode instruction, Operand value) {
        int opcode = instruction.getOpcode();
        if (opcode == Opcodes.GETFIELD) {
            return places.read(instruction, (FieldInsnNode) instruction, value);
        }
        if (opcode == Opcodes.PUTSTATIC) {
            places.write((FieldInsnNode) instruction, null, value);
            return null;
        }
        if (opcode == Opcodes.IINC) {
            places.increment((IincInsnNode) instruction);
            return Operand.hidden(1);
        }
        if (opcode == Opcodes.CHECKCAST) {
            return value;
        }
        int size = SIZES.unaryOperation(instruction, null).size;
        if (opcode >= Opcodes.I2L && opcode <= Opcodes.I2S) {
            return value.resized(size);
        }
        if (opcode == Opcodes.ATHROW) {
            statements.use(value.source());
        }
        Operand result = compute(instruction, size, value);
        if (opcode == Opcodes.NEWARRAY || opcode == Opcodes.ANEWARRAY) {
            result.parts = new LinkedHashMap<>();
            result.length = value.constant == null ? 0 : Integer.parseInt(value.constant);
        }
        return result;
    }

    @Override
    public Operand binaryOperation(AbstractInsnNode instruction, Operand first, Operand second) {
        int opcode = instruction.getOpcode();
        if (opcode == Opcodes.PUTFIELD) {
            places.write((FieldInsnNode) instruction, first, second);
            return null;
        }
        int size = SIZES.binaryOperation(instruction, null, null).size;
        return opcode >= Opcodes.IALOAD && opcode <= Opcodes.SALOAD
                ? places.readElement(instruction, size, first, second)
                : compute(instruction, size, first, second);
    }

    @Override
    public Operand ternaryOperation(AbstractInsnNode instruction, Operand array, Operand index, Operand value) {
        places.writeElement(instruction, array, index, value);
        return null;
    }

    @Override
    public Operand naryOperation(AbstractInsnNode instruction, List<? extends Operand> operands) {
        if (instruction instanceof MethodInsnNode) {
            return invocations.call((MethodInsnNode) instruction, operands);
        }
        if (instruction instanceof InvokeDynamicInsnNode) {
            return invocations.dynamic((InvokeDynamicInsnNode) instruction, operands);
        }
        return new Operand(1, Source.computed(Operand.sources(operands)));
    }

    @Override
    public void returnOperation(AbstractInsnNode instruction, Operand value, Operand expected) {
        statements.use(value.source());
        method.logReturn(instruction, value);
    }

    @Override
    public Operand merge(Operand one, Operand other) {
        throw new UnsupportedOperationException("Walk merges frames itself.");
    }

    private Operand compute(AbstractInsnNode instruction, int size, Operand... inputs) {
        Source source = Source.computed(Operand.sources(Arrays.asList(inputs)));
        if (!Walk.targetsOf(instruction).isEmpty()) {
            statements.noteWork();
            // The switch that resumes a suspended function decides nothing in the source.
            if (!inputs[0].isHidden || !method.subject.isKotlin) {
                statements.branch(source, Walk.targetsOf(instruction));
            }
        }
        return new Operand(size, source);
    }
}
