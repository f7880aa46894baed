package debugbroker.adapter;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.Location;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StringReference;
import com.sun.jdi.Value;
import debugbroker.expressions.EvaluationError;
import debugbroker.expressions.InProgram;
import debugbroker.expressions.Interpreter;
import debugbroker.expressions.Machine.Ref;
import debugbroker.expressions.Machine.Slot;
import debugbroker.expressions.Names;
import debugbroker.expressions.Primitives;
import debugbroker.expressions.Snippet;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Evaluates Java in a frame: through JDI, or inside the program if there is a lambda for it to call. */
final class Evaluator {
    private final Invoker invoker;
    private final Sources sources;
    private final Map<Path, List<String>> imports = new ConcurrentHashMap<>();
    private ReferenceType inProgram;

    Evaluator(Invoker invoker, Sources sources) {
        this.invoker = invoker;
        this.sources = sources;
    }

    Value evaluate(String source, Frame frame) {
        Snippet snippet = Snippet.parse(source);
        Location location = frame.live().location();
        ReferenceType type = location.declaringType();
        var machine =
                new Mirrors(frame.thread().virtualMachine(), invoker, frame.thread(), type.classLoader());
        var locals = new HashMap<String, Slot>();
        for (LocalVariable local : Objects.requireNonNullElse(frame.locals(), List.<LocalVariable>of())) {
            if (snippet.identifiers().contains(local.name())) {
                locals.put(local.name(), machine.slot(frame, local));
            }
        }
        Path file = sources.of(location);
        var names = new Names(
                machine, locals, machine.kind(type), (Ref) Mirrors.fromJdi(frame.live().thisObject()),
                file == null ? List.of() : imports.computeIfAbsent(file, Sources::importsOf));
        try {
            return machine.toJdi(
                    snippet.hasLambda() ? inside(source, names, machine)
                                        : new Interpreter(names).result(snippet));
        } catch (Invoker.Thrown thrown) {
            throw new EvaluationError(
                    new Throwables(invoker, sources).describe(thrown.exception, frame.thread()));
        }
    }

    boolean isFalse(String source, Frame frame) {
        return "false".equals(Scalars.text(evaluate(source, frame)));
    }

    private Object inside(String source, Names names, Mirrors machine) {
        var locals = new ArrayList<>(names.locals().entrySet());
        Ref values = machine.newArray("java.lang.Object", locals.size());
        var before = new ArrayList<Object>();
        for (var local : locals) {
            Object value = local.getValue().reader().get();
            machine.element(values, before.size()).writer()
                    .accept(Primitives.typeOf(value) == null ? value : machine.box(value));
            before.add(value);
        }
        String variables = locals.stream()
                .map(local -> local.getKey() + " " + local.getValue().type())
                .collect(Collectors.joining("\n"));
        Ref imported = machine.newString(String.join("\n", names.imports()));
        Stream<Ref> given = Stream.of(
                machine.newString(source), names.kind().classObject(), names.self(), imported,
                machine.newString(variables), values);
        List<Value> arguments = given.map(machine::toJdi).toList();
        var method = loadInside(machine).methodsByName("evaluate").get(0);
        var outcome = (ArrayReference) invoker.call(machine.thread(), null, method, arguments);
        for (int index = 0; index < locals.size(); index++) {
            Slot local = locals.get(index).getValue();
            Object after = machine.element(values, index).reader().get();
            after = Primitives.isType(local.type()) ? machine.unbox((Ref) after) : after;
            if (!Objects.equals(after, before.get(index))) {
                local.writer().accept(after);
            }
        }
        var value = (Ref) Mirrors.fromJdi(outcome.getValue(1));
        return switch (((StringReference) outcome.getValue(0)).value()) {
            case "error" -> throw new EvaluationError(machine.text(value));
            case "nothing" -> Mirrors.NOTHING;
            case "primitive" -> value == null ? null : machine.unbox(value);
            default -> value;
        };
    }

    /** Through a class loader of its own, so that the program's classes never see it. */
    private ReferenceType loadInside(Mirrors machine) {
        if (machine.thread().virtualMachine().version().matches("(1|9|1[0-6])([.-].*)?")) {
            throw new EvaluationError("A lambda evaluates only on Java 17 or later. Write a `for` loop in its place,"
                    + " or put 21 in the project's .java-version.");
        }
        if (inProgram == null) {
            var names =
                    new Names(machine, new HashMap<>(), machine.findKind("java.net.URL"), null, List.of());
            String loading = "URLClassLoader.newInstance(new URL[] {new URL(\"%s\")})".formatted(
                    InProgram.class.getProtectionDomain().getCodeSource().getLocation());
            ObjectReference loader =
                    Mirrors.object((Ref) new Interpreter(names).result(Snippet.parse(loading)));
            inProgram = invoker.load(machine.thread(), InProgram.class.getName(), loader);
            inProgram.classObject().disableCollection();
        }
        return inProgram;
    }
}
