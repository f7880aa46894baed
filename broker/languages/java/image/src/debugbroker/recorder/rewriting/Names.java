package debugbroker.recorder.rewriting;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;

/** The source's names for what compilers rename. */
final class Names {
    private static final String LAMBDA = "<lambda>";

    private final Subject subject;
    private final ClassNode node;

    Names(Subject subject) {
        this.subject = subject;
        node = subject.node;
    }

    static boolean isLambda(String method) {
        return method.startsWith("lambda$") || method.contains("$lambda");
    }

    /** Without its package, the classes round it, or the number that a local class is given. */
    static String simple(String className) {
        int start = Math.max(className.lastIndexOf('/'), className.lastIndexOf('$')) + 1;
        while (start < className.length() && Character.isDigit(className.charAt(start))) {
            start++;
        }
        return className.substring(start);
    }

    /** Kotlin adds to a method's name its module, a hash of its types, or the function that it is local to. */
    static String ofCallee(String method) {
        String name = method.replace("$suspendImpl", "").replace("$default", "");
        int dash = name.indexOf('-');
        return dash > 0 && name.indexOf(' ') < 0 ? name.substring(0, dash) : name;
    }

    /** Null for a variable or a field that the source does not have. */
    String ofVariable(String name) {
        if (name.indexOf('$') < 0) {
            return name.equals("<this>") ? "this" : name.equals("<set-?>") ? "value" : name;
        }
        if (!subject.isKotlin) {
            return name.startsWith("val$") ? name.substring("val$".length())
                    : name.startsWith("$") || name.startsWith("this$") || name.endsWith("$temp") ? null : name;
        }
        if (name.startsWith("$this") && !name.endsWith("$iv")) {
            return "this@" + (name.contains("_u24lambda") ? "lambda" : name.substring(name.lastIndexOf('$') + 1));
        }
        String plain = name.substring(name.startsWith("$") ? 1 : 0).replace("$iv", "");
        boolean isPlumbing = plain.equals("completion") || plain.equals("continuation") || plain.equals("result");
        return plain.indexOf('$') >= 0 || (isPlumbing && name.startsWith("$")) ? null : plain;
    }

    String of(MethodNode method) {
        String owner = ofClass();
        if (subject.isKotlinLambda() || method.name.equals("<init>")) {
            return owner;
        }
        return (owner.isEmpty() ? "" : owner + ".") + ofMethod(method);
    }

    /** Empty for the class that holds a Kotlin file's top-level functions. */
    String ofClass() {
        String[] parts = node.name.substring(node.name.lastIndexOf('/') + 1).split("\\$");
        StringBuilder name = new StringBuilder();
        for (int index = 0; index < parts.length; index++) {
            String part = simple(parts[index]);
            if (part.isEmpty() && index == parts.length - 1) {
                boolean addsMethod = !subject.isKotlin && node.outerMethod != null && !node.outerMethod.startsWith("<");
                part = (addsMethod ? enclosing(node.outerMethod) + "." : "") + anonymous();
            }
            boolean isUnwritten = subject.isKotlin
                    && ((index == 0 && part.endsWith("Kt")) || part.equals("DefaultImpls") || part.equals("Companion"));
            if (!part.isEmpty() && !isUnwritten) {
                name.append(name.length() == 0 ? "" : ".").append(part);
            }
        }
        return name.toString();
    }

    private String anonymous() {
        boolean implementsOnly = node.superName.equals("java/lang/Object") && !node.interfaces.isEmpty();
        return subject.isKotlinLambda() ? LAMBDA
                : "<" + simple(implementsOnly ? node.interfaces.get(0) : node.superName) + ">";
    }

    private String ofMethod(MethodNode method) {
        if (method.name.equals("<clinit>")) {
            return "<static>";
        }
        if (isLambda(method.name)) {
            String outer = enclosing(method.name);
            return outer.isEmpty() ? LAMBDA : outer + "." + LAMBDA;
        }
        if (!subject.isKotlin) {
            return method.name;
        }
        String name = ofCallee(method.name);
        int dollar = name.indexOf('$');
        if (dollar > 0) {
            boolean isLocal = (method.access & Opcodes.ACC_PRIVATE) != 0;
            name = isLocal ? name.replace('$', '.') : name.substring(0, dollar);
        }
        boolean isAccessor = name.length() > 3 && (name.startsWith("get") || name.startsWith("set"))
                && !subject.file.mentions(name);
        return isAccessor ? Character.toLowerCase(name.charAt(3)) + name.substring(4) : name;
    }

    /** The method that a lambda's body is named after: `lambda$total$0` in Java, `total$lambda$0` in Kotlin. */
    private static String enclosing(String method) {
        String[] parts = method.split("\\$");
        String outer = method.startsWith("lambda$") ? parts[1] : parts[0];
        boolean isNone = outer.equals("static") || outer.equals("new") || outer.equals("null") || outer.startsWith("_");
        return isNone || simple(outer).isEmpty() ? "" : outer;
    }
}
