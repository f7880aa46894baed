package debugbroker.expressions;

import debugbroker.expressions.Machine.Kind;
import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Routine;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Chooses among overloads in Java's three phases, and makes the call. */
record Calls(Machine machine, Types types) {
    static final String CONSTRUCTOR = "<init>";

    private enum Phase { EXACT, BOXING, VARARGS }

    List<Routine> candidates(Kind kind, String name, boolean hasReceiver) {
        if (name.equals(CONSTRUCTOR)) {
            return kind.routines(name);
        }
        return Types.lineage(kind).stream()
                .flatMap(ancestor -> ancestor.routines(name).stream())
                .filter(routine -> hasReceiver || routine.isStatic())
                .toList();
    }

    Object call(Object receiver, String name, List<Object> arguments) {
        Ref object = types.object(receiver);
        return call(machine.kindOf(object), object, name, arguments);
    }

    /** Without a receiver, a static method or a constructor. */
    Object call(Kind kind, Ref receiver, String name, List<Object> arguments) {
        List<Routine> candidates = candidates(kind, name, receiver != null);
        for (Phase phase : Phase.values()) {
            Routine chosen = choose(candidates, arguments, phase);
            if (chosen != null) {
                return chosen.body().apply(receiver, pass(chosen, arguments, phase));
            }
        }
        String given = arguments.stream().map(types::nameOf).collect(Collectors.joining(", "));
        String known = candidates.stream()
                .map(candidate -> "(" + String.join(", ", candidate.parameters()) + ")")
                .distinct()
                .collect(Collectors.joining(", "));
        String what = name.equals(CONSTRUCTOR) ? "constructor"
                : (receiver == null ? "static method " : "method ") + name;
        throw new EvaluationError(
                kind.name() + " has no " + what + "(" + given + ")"
                + (known.isEmpty() ? "" : "; it has " + known));
    }

    boolean hasStatic(Kind kind, String name, List<Object> arguments) {
        List<Routine> candidates = candidates(kind, name, false);
        return choose(candidates, arguments, Phase.BOXING) != null
                || choose(candidates, arguments, Phase.VARARGS) != null;
    }

    Ref array(String elementType, List<Object> items) {
        Ref array = machine.newArray(elementType, items.size());
        for (int index = 0; index < items.size(); index++) {
            machine.element(array, index).writer().accept(types.convert(items.get(index), elementType));
        }
        return array;
    }

    private Routine choose(List<Routine> candidates, List<Object> arguments, Phase phase) {
        Routine best = null;
        for (Routine candidate : candidates) {
            if (accepts(candidate, arguments, phase) && (best == null || isMoreSpecific(candidate, best, phase))) {
                best = candidate;
            }
        }
        return best;
    }

    private boolean accepts(Routine routine, List<Object> arguments, Phase phase) {
        int count = routine.parameters().size();
        boolean isEnough = phase == Phase.VARARGS
                ? routine.isVarargs() && arguments.size() >= count - 1
                : arguments.size() == count;
        boolean withBoxing = phase != Phase.EXACT;
        return isEnough && IntStream.range(0, arguments.size()).allMatch(
                index -> types.fits(arguments.get(index), parameter(routine, index, phase), withBoxing));
    }

    private boolean isMoreSpecific(Routine one, Routine other, Phase phase) {
        int count = Math.max(one.parameters().size(), other.parameters().size());
        return !one.parameters().equals(other.parameters()) && IntStream.range(0, count).allMatch(
                index -> types.isSubtype(parameter(one, index, phase), parameter(other, index, phase)));
    }

    private static String parameter(Routine routine, int index, Phase phase) {
        int last = routine.parameters().size() - 1;
        return phase == Phase.VARARGS && index >= last
                ? Types.elementOf(routine.parameters().get(last))
                : routine.parameters().get(index);
    }

    private List<Object> pass(Routine routine, List<Object> arguments, Phase phase) {
        int fixed = routine.parameters().size() - (phase == Phase.VARARGS ? 1 : 0);
        var passed = new ArrayList<Object>();
        for (int index = 0; index < fixed; index++) {
            passed.add(types.convert(arguments.get(index), routine.parameters().get(index)));
        }
        if (phase == Phase.VARARGS) {
            passed.add(array(parameter(routine, fixed, phase), arguments.subList(fixed, arguments.size())));
        }
        return passed;
    }
}
