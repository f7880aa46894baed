package debugbroker.adapter;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.request.StepRequest;
import debugbroker.expressions.EvaluationError;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** Answers the broker's requests, in order. Only expressions run apart, so that `cancel` can reach them. */
final class Server {
    private static final Map<String, ?> DONE = Map.of();

    private final VirtualMachine vm;
    private final long pid;
    private final Wire wire;
    private final ExecutorService evaluations = Executors.newSingleThreadExecutor();
    private Program program;
    private Execution execution;

    Server(VirtualMachine vm, long pid, Wire wire) {
        this.vm = vm;
        this.pid = pid;
        this.wire = wire;
    }

    void serve() throws IOException {
        for (JsonObject next = wire.read(); next != null; next = wire.read()) {
            JsonObject request = next;
            if (Set.of("evaluate", "setExpression").contains(text(request, "command"))) {
                evaluations.execute(() -> respond(request));
            } else {
                respond(request);
            }
        }
    }

    private void respond(JsonObject request) {
        try {
            JsonObject arguments =
                    request.has("arguments") ? request.getAsJsonObject("arguments") : new JsonObject();
            wire.answer(request, handle(text(request, "command"), arguments));
        } catch (EvaluationError error) {
            wire.refuse(request, error.getMessage());
        } catch (VMDisconnectedException gone) {
            wire.refuse(request, "The program has ended.");
        } catch (IOException | RuntimeException | StackOverflowError fault) {
            wire.refuse(request, fault.toString());
        }
    }

    private Map<String, ?> handle(String command, JsonObject given) throws IOException {
        return switch (command) {
            case "initialize" -> Map.of(
                    "supportsConfigurationDoneRequest", true, "supportsFunctionBreakpoints", true,
                    "supportsConditionalBreakpoints", true, "supportsCancelRequest", true);
            case "setBreakpoints" ->
                Map.of("breakpoints",
                       program.breakpoints.setLines(
                               Path.of(text(given.getAsJsonObject("source"), "path")),
                               list(given, "breakpoints", Server::wanted)));
            case "setFunctionBreakpoints" ->
                Map.of("breakpoints",
                       program.breakpoints.setFunctions(list(given, "breakpoints", Server::wanted)));
            case "threads" -> Map.of("threads", program.threads.describe());
            case "stackTrace" ->
                program.threads.stackTrace(
                        thread(given), number(given, "startFrame", 0),
                        number(given, "levels", Integer.MAX_VALUE));
            case "scopes" -> Map.of("scopes", program.variables.scopes(frame(given)));
            case "variables" -> Map.of("variables", program.variables.children(
                    number(given, "variablesReference", 0), number(given, "start", 0),
                    number(given, "count", Integer.MAX_VALUE), text(given, "name")));
            case "evaluate" -> evaluate(text(given, "expression"), frame(given));
            case "setExpression" -> assign(text(given, "expression"), text(given, "value"), frame(given));
            default -> {
                act(command, given);
                yield DONE;
            }
        };
    }

    private void act(String command, JsonObject given) throws IOException {
        switch (command) {
            case "attach" -> attach(given);
            case "setExceptionBreakpoints" ->
                    program.failures.configure(list(given, "filters", JsonElement::getAsString));
            case "configurationDone" -> execution.begin();
            case "continue" -> execution.resume();
            case "next" -> execution.step(thread(given), StepRequest.STEP_OVER);
            case "stepIn" -> execution.step(thread(given), StepRequest.STEP_INTO);
            case "stepOut" -> execution.step(thread(given), StepRequest.STEP_OUT);
            case "pause" -> execution.pause(program.threads.numbered(number(given, "threadId", 0)));
            case "cancel" -> program.invoker.abort();
            case "disconnect" -> { }
            default -> throw new EvaluationError("This adapter has no request called " + command + ".");
        }
    }

    private void attach(JsonObject given) throws IOException {
        program = new Program(
                vm, wire, new Sources(Path.of(text(given, "workspace")), Path.of(text(given, "entry"))));
        execution = new Execution(program, wire);
        if (given.get("stopOnEntry").getAsBoolean()) {
            program.breakpoints.setEntry();
        }
        wire.event("process", Map.of("systemProcessId", pid, "name", "java"));
        wire.event("initialized", DONE);
    }

    private Map<String, ?> assign(String place, String value, Frame frame) {
        return evaluate(place + " = (" + value + "\n)", frame);
    }

    private Map<String, ?> evaluate(String expression, Frame frame) {
        program.invoker.begin();
        Map<String, Object> result =
                program.variables.describe("", program.evaluator.evaluate(expression, frame), null);
        result.put("result", result.get("value"));
        return result;
    }

    private ThreadReference thread(JsonObject given) {
        ThreadReference thread = program.threads.numbered(number(given, "threadId", 0));
        if (thread == null) {
            throw new EvaluationError("There is no such thread.");
        }
        return thread;
    }

    private Frame frame(JsonObject given) {
        return program.threads.frame(number(given, "frameId", 0));
    }

    private static Breakpoints.Wanted wanted(JsonElement element) {
        JsonObject given = element.getAsJsonObject();
        return new Breakpoints.Wanted(
                number(given, "line", 0), text(given, "name"), text(given, "path"), text(given, "condition"));
    }

    private static String text(JsonObject given, String key) {
        return given.has(key) ? given.get(key).getAsString() : null;
    }

    private static int number(JsonObject given, String key, int otherwise) {
        return given.has(key) ? given.get(key).getAsInt() : otherwise;
    }

    private static <T> List<T> list(JsonObject given, String key, Function<JsonElement, T> read) {
        var items = new ArrayList<T>();
        given.getAsJsonArray(key).forEach(element -> items.add(read.apply(element)));
        return items;
    }
}
