package debugbroker.recorder.rewriting;

import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** The class that is being instrumented. */
final class Subject {
    final ClassNode node;
    final SourceFile file;
    final String home;
    final boolean isKotlin;
    final Names names;
    final SourceMap sourceMap;
    final Accessors accessors;
    /** For each lambda's body, how many of its first parameters are captured variables. */
    private final Map<String, Integer> captures = new HashMap<>();

    Subject(ClassNode node, ClassLoader loader, SourceFile file, String home) {
        this.node = node;
        this.file = file;
        this.home = home;
        isKotlin = file.path.endsWith(".kt");
        names = new Names(this);
        sourceMap = new SourceMap(isKotlin ? node.sourceDebug : null, node.sourceFile);
        accessors = new Accessors(loader, isKotlin);
        for (MethodNode method : node.methods) {
            for (AbstractInsnNode instruction = method.instructions.getFirst(); instruction != null;
                    instruction = instruction.getNext()) {
                Handle body = lambdaMadeBy(instruction);
                if (body != null) {
                    int given = Type.getArgumentTypes(((InvokeDynamicInsnNode) instruction).desc).length;
                    captures.put(body.getName(), given - (body.getTag() == Opcodes.H_INVOKESTATIC ? 0 : 1));
                }
            }
        }
    }

    /** The body of the lambda that the instruction makes, or null. */
    Handle lambdaMadeBy(AbstractInsnNode instruction) {
        if (!(instruction instanceof InvokeDynamicInsnNode)) {
            return null;
        }
        Object[] given = ((InvokeDynamicInsnNode) instruction).bsmArgs;
        Handle body = given.length > 1 && given[1] instanceof Handle ? (Handle) given[1] : null;
        return body != null && body.getOwner().equals(node.name) && Names.isLambda(body.getName()) ? body : null;
    }

    int capturesOf(MethodNode method) {
        return captures.containsKey(method.name) ? captures.get(method.name) : 0;
    }

    /** A key that no other variable has. */
    String captureKey(String body, int position) {
        return node.name + "." + body + "." + position;
    }

    String packageName() {
        return node.name.substring(0, Math.max(0, node.name.lastIndexOf('/')));
    }

    boolean isKotlinLambda() {
        return node.superName.equals("kotlin/jvm/internal/Lambda") || node.superName.endsWith("SuspendLambda");
    }

    /** Whether the method is in the source, and not one that the compiler or another agent has added. */
    boolean isWritten(MethodNode method) {
        if (method.instructions.size() == 0 || node.superName.endsWith("/ContinuationImpl")) {
            return false;
        }
        if (isKotlinLambda() && !method.name.equals(node.superName.endsWith("/Lambda") ? "invoke" : "invokeSuspend")) {
            return false;
        }
        if ((method.access & Opcodes.ACC_SYNTHETIC) != 0 || (node.access & Opcodes.ACC_SYNTHETIC) != 0) {
            return Names.isLambda(method.name) || method.name.endsWith("$suspendImpl");
        }
        boolean isOfEnum = (node.access & Opcodes.ACC_ENUM) != 0 && (method.access & Opcodes.ACC_STATIC) != 0;
        return !isOfEnum || !(method.name.equals("values") || method.name.equals("valueOf"));
    }
}
