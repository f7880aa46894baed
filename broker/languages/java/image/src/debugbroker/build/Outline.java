package debugbroker.build;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** All of a source file that other files and annotation processors can see: not its bodies or comments. */
record Outline(String packageName, List<String> types, List<Object> declarations, Set<String> imports) {
    /** Null if the file does not parse. */
    static Outline of(Path file) throws IOException {
        // Latin-1 keeps any two texts apart, whatever their encoding.
        String text = Files.readString(file, StandardCharsets.ISO_8859_1);
        var source = new SimpleJavaFileObject(file.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoresErrors) {
                return text;
            }
        };
        var errors = new DiagnosticCollector<JavaFileObject>();
        var task = ToolProvider.getSystemJavaCompiler()
                .getTask(null, null, errors, List.of("-proc:none"), null, List.of(source));
        CompilationUnitTree unit = ((JavacTask) task).parse().iterator().next();
        if (!errors.getDiagnostics().isEmpty()) {
            return null;
        }
        var types = new ArrayList<String>();
        var declarations = new ArrayList<Object>();
        for (Tree declared : unit.getTypeDecls()) {
            if (declared instanceof ClassTree type) {
                types.add(type.getSimpleName().toString());
                declarations.add(describe(type));
            }
        }
        var words = new HashSet<>(List.of((declarations + " *").split("[^\\w$*]+")));
        var imports = new HashSet<String>();
        for (var line : unit.getImports()) {
            String name = line.getQualifiedIdentifier().toString();
            if (words.contains(name.substring(name.lastIndexOf('.') + 1))) {
                imports.add(name);
            }
        }
        return new Outline(Objects.toString(unit.getPackageName(), ""), types, declarations, imports);
    }

    /** Whether javac makes a class file of that path, within its output folder, from this source. */
    boolean makes(Path classFile) {
        String name = classFile.toString().replace('/', '.');
        String prefix = packageName.isEmpty() ? "" : packageName + ".";
        return types.stream().anyMatch(type -> name.equals(prefix + type + ".class") || name.startsWith(prefix + type + "$"));
    }

    private static String describe(Tree member) {
        List<Object> parts = List.of();
        if (member instanceof ClassTree type) {
            parts = Arrays.asList(
                    type.getModifiers(), type.getKind(), type.getSimpleName(), type.getTypeParameters(),
                    type.getExtendsClause(), type.getImplementsClause(), type.getPermitsClause(),
                    type.getMembers().stream().map(Outline::describe).toList());
        } else if (member instanceof MethodTree method) {
            parts = Arrays.asList(
                    method.getModifiers(), method.getTypeParameters(), method.getReturnType(), method.getName(),
                    method.getParameters(), method.getThrows(), method.getDefaultValue());
        } else if (member instanceof VariableTree field) {
            // Other classes have a constant's value copied into them.
            boolean mayBeConstant = field.getType().getKind() == Tree.Kind.PRIMITIVE_TYPE
                    || field.getType().toString().endsWith("String");
            parts = Arrays.asList(
                    field.getModifiers(), field.getType(), field.getName(),
                    mayBeConstant ? field.getInitializer() : null);
        }
        return parts.toString();
    }
}
