package debugbroker.expressions;

import com.sun.source.tree.AssignmentTree;
import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.BindingPatternTree;
import com.sun.source.tree.CompoundAssignmentTree;
import com.sun.source.tree.ConditionalExpressionTree;
import com.sun.source.tree.ErroneousTree;
import com.sun.source.tree.InstanceOfTree;
import com.sun.source.tree.LambdaExpressionTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MemberReferenceTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.NewArrayTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.StatementTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.TypeCastTree;
import com.sun.source.tree.UnaryTree;
import com.sun.source.util.SimpleTreeVisitor;
import debugbroker.expressions.Machine.Kind;
import debugbroker.expressions.Machine.Lambda;
import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Slot;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Gives a Java expression its value. Access modifiers are not enforced. */
public final class Interpreter extends SimpleTreeVisitor<Object, Void> {
    final Machine machine;
    final Names names;
    final Types types;
    final Calls calls;
    final Places places;

    public Interpreter(Names names) {
        this.names = names;
        machine = names.machine();
        types = new Types(machine);
        calls = new Calls(machine, types);
        places = new Places(machine, types, calls, names, this::evaluate);
    }

    /** Null, a primitive, a Ref, or {@link Machine#NOTHING}. */
    public Object result(Snippet snippet) {
        Object value = run(snippet.tree());
        if (value instanceof Lambda) {
            throw new EvaluationError("a lambda needs a type: pass it to a method, or cast it");
        }
        return value instanceof String text ? machine.newString(text) : value;
    }

    Object evaluate(Tree tree) {
        return tree.accept(this, null);
    }

    boolean test(Tree condition) {
        return (Boolean) types.convert(evaluate(condition), "boolean");
    }

    static EvaluationError unsupported(Tree tree) {
        String what = tree.getKind().name().toLowerCase(Locale.ROOT).replace('_', ' ');
        return new EvaluationError("this kind of code (" + what + ") cannot be evaluated");
    }

    private Object run(Tree tree) {
        return tree instanceof StatementTree statement ? new Statements(this).result(statement)
                                                       : evaluate(tree);
    }

    @Override
    protected Object defaultAction(Tree tree, Void unused) {
        return switch (tree.getKind()) {
            case IDENTIFIER, MEMBER_SELECT, ARRAY_ACCESS -> places.slot(tree).reader().get();
            case PARENTHESIZED -> evaluate(((ParenthesizedTree) tree).getExpression());
            case ERRONEOUS -> evaluate(((ErroneousTree) tree).getErrorTrees().get(0));
            default -> throw unsupported(tree);
        };
    }

    @Override
    public Object visitLiteral(LiteralTree tree, Void unused) {
        return tree.getValue();
    }

    @Override
    public Object visitConditionalExpression(ConditionalExpressionTree tree, Void unused) {
        return evaluate(test(tree.getCondition()) ? tree.getTrueExpression() : tree.getFalseExpression());
    }

    @Override
    public Object visitTypeCast(TypeCastTree tree, Void unused) {
        return types.cast(evaluate(tree.getExpression()), places.typeName(tree.getType()));
    }

    @Override
    public Object visitInstanceOf(InstanceOfTree tree, Void unused) {
        if (tree.getType() == null) {
            throw unsupported(tree.getPattern());
        }
        Object value = evaluate(tree.getExpression());
        String type = places.typeName(tree.getType());
        if (tree.getPattern() instanceof BindingPatternTree binding) {
            names.declare(binding.getVariable().getName().toString(), type, value);
        }
        return types.isInstance(value, type);
    }

    @Override
    public Object visitUnary(UnaryTree tree, Void unused) {
        String operator = tree.getKind().name();
        if (!operator.endsWith("CREMENT")) {
            return Primitives.unary(tree.getKind(), types.primitive(evaluate(tree.getExpression())));
        }
        Slot slot = places.slot(tree.getExpression());
        Object before = slot.reader().get();
        Object after =
                update(slot, before, operator.endsWith("INCREMENT") ? Tree.Kind.PLUS : Tree.Kind.MINUS, 1);
        return operator.startsWith("PREFIX") ? after : before;
    }

    @Override
    public Object visitBinary(BinaryTree tree, Void unused) {
        return switch (tree.getKind()) {
            case CONDITIONAL_AND -> test(tree.getLeftOperand()) && test(tree.getRightOperand());
            case CONDITIONAL_OR -> test(tree.getLeftOperand()) || test(tree.getRightOperand());
            default ->
                operate(tree.getKind(), evaluate(tree.getLeftOperand()), evaluate(tree.getRightOperand()));
        };
    }

    @Override
    public Object visitAssignment(AssignmentTree tree, Void unused) {
        return store(places.slot(tree.getVariable()), evaluate(tree.getExpression()));
    }

    @Override
    public Object visitCompoundAssignment(CompoundAssignmentTree tree, Void unused) {
        Slot slot = places.slot(tree.getVariable());
        var operator = Tree.Kind.valueOf(tree.getKind().name().replace("_ASSIGNMENT", ""));
        return update(slot, slot.reader().get(), operator, evaluate(tree.getExpression()));
    }

    @Override
    public Object visitMethodInvocation(MethodInvocationTree tree, Void unused) {
        if (tree.getMethodSelect() instanceof MemberSelectTree select) {
            String name = select.getIdentifier().toString();
            Object owner = places.qualifier(select.getExpression());
            return owner instanceof Kind kind
                    ? calls.call(kind, null, name, all(tree.getArguments()))
                    : calls.call(
                              places.receiver(owner, select.getExpression()), name, all(tree.getArguments()));
        }
        String name = tree.getMethodSelect().toString();
        for (Names.Owner owner : names.owners(name)) {
            if (!calls.candidates(owner.kind(), name, owner.instance() != null).isEmpty()) {
                return calls.call(owner.kind(), owner.instance(), name, all(tree.getArguments()));
            }
        }
        throw new EvaluationError("cannot find symbol: method " + name);
    }

    @Override
    public Object visitNewClass(NewClassTree tree, Void unused) {
        if (tree.getClassBody() != null) {
            throw new EvaluationError("an anonymous class cannot be evaluated; a lambda can");
        }
        return calls.call(
                places.kind(tree.getIdentifier()), null, Calls.CONSTRUCTOR, all(tree.getArguments()));
    }

    @Override
    public Object visitNewArray(NewArrayTree tree, Void unused) {
        String elementType = places.typeName(tree.getType());
        return tree.getInitializers() == null
                ? emptyArray(elementType, all(tree.getDimensions()))
                : initial(tree, elementType + "[]");
    }

    @Override
    public Object visitLambdaExpression(LambdaExpressionTree tree, Void unused) {
        return new Lambda(tree.getParameters().size(), arguments -> {
            Names inner = names.nested();
            for (int index = 0; index < arguments.size(); index++) {
                inner.declare(
                        tree.getParameters().get(index).getName().toString(), Types.OBJECT,
                        arguments.get(index));
            }
            return new Interpreter(inner).run(tree.getBody());
        });
    }

    @Override
    public Object visitMemberReference(MemberReferenceTree tree, Void unused) {
        Tree qualifier = tree.getQualifierExpression();
        String name = tree.getName().toString();
        if (qualifier.getKind() == Tree.Kind.ARRAY_TYPE) {
            return new Lambda(1, lengths -> emptyArray(Types.elementOf(places.typeName(qualifier)), lengths));
        }
        boolean isConstructor = name.equals(Calls.CONSTRUCTOR);
        Object owner = isConstructor ? places.kind(qualifier) : places.qualifier(qualifier);
        return new Lambda(-1, arguments -> {
            if (!(owner instanceof Kind kind)) {
                return calls.call(places.receiver(owner, qualifier), name, arguments);
            }
            return isConstructor || arguments.isEmpty() || calls.hasStatic(kind, name, arguments)
                    ? calls.call(kind, null, name, arguments)
                    : calls.call(arguments.get(0), name, arguments.subList(1, arguments.size()));
        });
    }

    /** An initializer, which may be `{1, 2}` with no type of its own. */
    Object initial(Tree tree, String type) {
        if (tree instanceof NewArrayTree array && array.getInitializers() != null && type.endsWith("[]")) {
            var items = new ArrayList<Object>();
            array.getInitializers().forEach(initializer -> items.add(initial(initializer, Types.elementOf(type))));
            return calls.array(Types.elementOf(type), items);
        }
        return types.convert(evaluate(tree), type);
    }

    private Ref emptyArray(String baseType, List<Object> lengths) {
        int length = (Integer) types.convert(lengths.get(0), "int");
        Ref array = machine.newArray(baseType + "[]".repeat(lengths.size() - 1), length);
        for (int index = 0; index < length && lengths.size() > 1; index++) {
            machine.element(array, index)
                    .writer()
                    .accept(emptyArray(baseType, lengths.subList(1, lengths.size())));
        }
        return array;
    }

    private List<Object> all(List<? extends Tree> trees) {
        return trees.stream().map(this::evaluate).toList();
    }

    private Object store(Slot slot, Object value) {
        Object converted = types.convert(value, slot.type());
        slot.writer().accept(converted);
        return converted;
    }

    private Object update(Slot slot, Object before, Tree.Kind operator, Object operand) {
        Object after = operate(operator, before, operand);
        return store(slot, after instanceof String
                ? after
                : Primitives.cast(after, Primitives.typeOf(types.primitive(before))));
    }

    private Object operate(Tree.Kind operator, Object left, Object right) {
        if (operator == Tree.Kind.PLUS && (isString(left) || isString(right))) {
            return printed(left) + printed(right);
        }
        boolean isComparison = operator == Tree.Kind.EQUAL_TO || operator == Tree.Kind.NOT_EQUAL_TO;
        if (isComparison && Primitives.typeOf(left) == null && Primitives.typeOf(right) == null) {
            return isSame(left, right) == (operator == Tree.Kind.EQUAL_TO);
        }
        return Primitives.binary(operator, types.primitive(left), types.primitive(right));
    }

    private boolean isString(Object value) {
        return types.nameOf(value).equals(Types.STRING);
    }

    /** A literal here is never the program's own object, so it is compared by its text. */
    private boolean isSame(Object left, Object right) {
        if (left instanceof Ref one && right instanceof Ref other) {
            return machine.sameObject(one, other);
        }
        return left == null || right == null ? left == right
                : isString(left) && isString(right) && types.text(left).equals(types.text(right));
    }

    private String printed(Object value) {
        if (value == null || types.unboxed(value) != null) {
            return String.valueOf(types.unboxed(value));
        }
        return String.valueOf(types.text(isString(value) ? value : calls.call(value, "toString", List.of())));
    }
}
