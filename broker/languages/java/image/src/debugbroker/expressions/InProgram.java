package debugbroker.expressions;

import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Slot;
import java.util.HashMap;

/** The adapter loads this into the debugged program, and calls it there for an expression with a lambda. */
public final class InProgram {
    private InProgram() {}

    /**
     * @param variables a line of "name type" for each of {@code values}, where assignments are left too
     * @return the value's sort (error, nothing, primitive or object), and the value
     */
    public static Object[] evaluate(
            String source, Class<?> place, Object self, String imports, String variables, Object[] values) {
        var machine = new Reflection(place.getClassLoader());
        var locals = new HashMap<String, Slot>();
        for (String line : variables.lines().toList()) {
            String[] variable = line.split(" ");
            Class<?> sort = Primitives.isType(variable[1]) ? int.class : Object.class;
            int index = locals.size();
            locals.put(variable[0], new Slot(
                    variable[1],
                    () -> Reflection.wrap(values[index], sort),
                    value -> values[index] = Reflection.unwrap(value)));
        }
        Ref instance = self == null ? null : new Ref(self);
        var names =
                new Names(machine, locals, new Reflection.Loaded(place), instance, imports.lines().toList());
        try {
            Object value = new Interpreter(names).result(Snippet.parse(source));
            String sort = value == Machine.NOTHING ? "nothing"
                    : value instanceof Ref         ? "object"
                                                   : "primitive";
            return new Object[] {sort, Reflection.unwrap(value)};
        } catch (EvaluationError error) {
            return new Object[] {"error", error.getMessage()};
        }
    }
}
