package debugbroker.expressions;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.ErroneousTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.LambdaExpressionTree;
import com.sun.source.tree.MemberReferenceTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.TreeScanner;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** An expression, or statements, as the JDK's compiler parses them. */
public record Snippet(Tree tree, Set<String> identifiers, boolean hasLambda) {
    private static final int MOST_REMEMBERED = 200;
    // A breakpoint's condition comes again at every hit.
    private static final Map<String, Snippet> PARSED = new ConcurrentHashMap<>();

    public static Snippet parse(String source) {
        if (PARSED.size() > MOST_REMEMBERED) {
            PARSED.clear();
        }
        return PARSED.computeIfAbsent(source, text -> survey(expressionOrStatements(text)));
    }

    private static Tree expressionOrStatements(String source) {
        try {
            return ((VariableTree) member("Object value = (" + source + "\n);")).getInitializer();
        } catch (EvaluationError notAnExpression) {
            return ((MethodTree) member("void run() {" + source + "\n;}")).getBody();
        }
    }

    private static Tree member(String source) {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        if (compiler == null) {
            throw new EvaluationError("This JVM has no jdk.compiler module, which parses expressions.");
        }
        var file = new SimpleJavaFileObject(URI.create("text:///Snippet.java"), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return "class Snippet {" + source + "}";
            }
        };
        var problems = new DiagnosticCollector<JavaFileObject>();
        var task = compiler.getTask(null, null, problems, List.of("-proc:none"), null, List.of(file));
        List<? extends Tree> types;
        try {
            types = ((JavacTask) task).parse().iterator().next().getTypeDecls();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        for (var problem : problems.getDiagnostics()) {
            // `int a = 1; a + 2` ends with what is no statement, to say what its value is.
            boolean isBareValue = problem.getCode().equals("compiler.err.not.stmt");
            if (problem.getKind() == Diagnostic.Kind.ERROR && !isBareValue) {
                throw new EvaluationError("Syntax error: " + problem.getMessage(Locale.ROOT));
            }
        }
        List<? extends Tree> members = ((ClassTree) types.get(0)).getMembers();
        if (types.size() > 1 || members.size() > 1) {
            throw new EvaluationError("Syntax error: unbalanced brackets");
        }
        return members.get(0);
    }

    private static Snippet survey(Tree tree) {
        var survey = new TreeScanner<Void, Void>() {
            final Set<String> identifiers = new HashSet<>();
            boolean hasLambda;

            @Override
            public Void scan(Tree node, Void unused) {
                hasLambda |= node instanceof LambdaExpressionTree || node instanceof MemberReferenceTree;
                if (node instanceof IdentifierTree identifier) {
                    identifiers.add(identifier.getName().toString());
                } else if (node instanceof ErroneousTree bareValue) {
                    scan(bareValue.getErrorTrees(), unused);
                }
                return super.scan(node, unused);
            }
        };
        survey.scan(tree, null);
        return new Snippet(tree, survey.identifiers, survey.hasLambda);
    }
}
