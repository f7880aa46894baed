package debugbroker.expressions;

import com.sun.source.tree.BlockTree;
import com.sun.source.tree.EnhancedForLoopTree;
import com.sun.source.tree.ExpressionStatementTree;
import com.sun.source.tree.ForLoopTree;
import com.sun.source.tree.IfTree;
import com.sun.source.tree.ReturnTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.tree.WhileLoopTree;
import debugbroker.expressions.Machine.Ref;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Runs statements. Their value is what they return, or else that of the expression they end with. */
final class Statements {
    private enum Flow { NEXT, BREAK, CONTINUE, RETURN }

    private final Interpreter code;
    private Object value = Machine.NOTHING;

    Statements(Interpreter code) {
        this.code = code;
    }

    Object result(StatementTree tree) {
        run(tree);
        return value;
    }

    private Flow run(StatementTree tree) {
        switch (tree.getKind()) {
            case EMPTY_STATEMENT -> { }
            case EXPRESSION_STATEMENT ->
                value = code.evaluate(((ExpressionStatementTree) tree).getExpression());
            case VARIABLE -> declare((VariableTree) tree);
            default -> {
                return steer(tree);
            }
        }
        return Flow.NEXT;
    }

    private Flow steer(StatementTree tree) {
        if (tree instanceof BlockTree block) {
            return sequence(block.getStatements());
        }
        if (tree instanceof IfTree choice) {
            var branch =
                    code.test(choice.getCondition()) ? choice.getThenStatement() : choice.getElseStatement();
            return branch == null ? Flow.NEXT : run(branch);
        }
        if (tree instanceof ReturnTree exit) {
            value = exit.getExpression() == null ? Machine.NOTHING : code.evaluate(exit.getExpression());
            return Flow.RETURN;
        }
        if (tree instanceof WhileLoopTree loop) {
            return repeat(() -> code.test(loop.getCondition()), loop.getStatement(), List.of());
        }
        if (tree instanceof ForLoopTree loop) {
            sequence(loop.getInitializer());
            Tree condition = loop.getCondition();
            return repeat(
                    () -> condition == null || code.test(condition), loop.getStatement(), loop.getUpdate());
        }
        if (tree instanceof EnhancedForLoopTree loop) {
            return repeat(advancer(loop), loop.getStatement(), List.of());
        }
        return switch (tree.getKind()) {
            case BREAK -> Flow.BREAK;
            case CONTINUE -> Flow.CONTINUE;
            default -> throw Interpreter.unsupported(tree);
        };
    }

    private Flow sequence(List<? extends StatementTree> statements) {
        for (StatementTree statement : statements) {
            Flow flow = run(statement);
            if (flow != Flow.NEXT) {
                return flow;
            }
        }
        return Flow.NEXT;
    }

    private Flow repeat(BooleanSupplier goesOn, StatementTree body, List<? extends StatementTree> update) {
        while (goesOn.getAsBoolean()) {
            code.machine.checkNotAborted();
            Flow flow = run(body);
            if (flow == Flow.RETURN) {
                return flow;
            }
            if (flow == Flow.BREAK) {
                break;
            }
            sequence(update);
        }
        value = Machine.NOTHING;
        return Flow.NEXT;
    }

    /** Sets the loop's variable to the next item, if there is one. */
    private BooleanSupplier advancer(EnhancedForLoopTree loop) {
        Ref items = code.places.receiver(code.evaluate(loop.getExpression()), loop.getExpression());
        if (code.types.nameOf(items).endsWith("[]")) {
            int[] next = {0};
            return () -> next[0] < code.machine.length(items)
                    && bind(loop.getVariable(), code.machine.element(items, next[0]++).reader().get());
        }
        Object iterator = code.calls.call(items, "iterator", List.of());
        return () -> (Boolean) code.calls.call(iterator, "hasNext", List.of())
                && bind(loop.getVariable(), code.calls.call(iterator, "next", List.of()));
    }

    private void declare(VariableTree variable) {
        Tree initializer = variable.getInitializer();
        if (initializer == null) {
            code.names.declare(variable.getName().toString(), code.places.typeName(variable.getType()), null);
        } else if (variable.getType() == null) {
            bind(variable, code.evaluate(initializer));
        } else {
            bind(variable, code.initial(initializer, code.places.typeName(variable.getType())));
        }
        value = Machine.NOTHING;
    }

    private boolean bind(VariableTree variable, Object item) {
        String type = variable.getType() != null ? code.places.typeName(variable.getType())
                : Primitives.typeOf(item) != null ? Primitives.typeOf(item) : Types.OBJECT;
        code.names.declare(variable.getName().toString(), type, code.types.convert(item, type));
        return true;
    }
}
