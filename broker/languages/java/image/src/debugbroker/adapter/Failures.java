package debugbroker.adapter;

import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.EventRequestManager;
import com.sun.jdi.request.ExceptionRequest;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Decides, as an exception is thrown, whether it is worth a stop.
 *
 * <p>To the JVM a `finally` block catches, and so does a test runner. By the time that it calls an exception
 * uncaught, the frame that threw is gone. So every throw is examined, and the frame that will really keep the
 * exception is worked out from the class files.
 */
final class Failures {
    // Each costs the program a round trip. Past this many, outside tests, the JVM's own verdict must do.
    private static final int MOST_EXAMINED = 5000;
    private static final List<String> CLASS_LOADERS =
            List.of("java.lang.ClassLoader", "java.net.URLClassLoader*", "jdk.internal.loader.*",
                    "java.lang.invoke.*", "org.codehaus.plexus.classworlds.*");
    private static final List<String> TEST_RUNNERS = List.of("org.junit.", "junit.", "org.testng.");
    private static final Set<String> SKIPS = Set.of(
            "org.opentest4j.TestAbortedException", "org.junit.internal.AssumptionViolatedException",
            "org.testng.SkipException");
    private static final Set<String> EXPECTERS = Set.of(
            "org.junit.internal.runners.statements.ExpectException",
            "org.junit.rules.ExpectedException$ExpectedExceptionStatement");

    private final EventRequestManager requests;
    private final Sources sources;
    private final ClassPath classPath;
    private boolean stopsAtEveryThrow;
    private boolean runsTests;
    private boolean seesEveryThrow = true;
    private int examined;
    private ObjectReference reported;

    Failures(EventRequestManager requests, Sources sources, ClassPath classPath) {
        this.requests = requests;
        this.sources = sources;
        this.classPath = classPath;
    }

    /** The filters are `uncaught`, `raised` and `tests`. */
    synchronized void configure(List<String> filters) {
        stopsAtEveryThrow = filters.contains("raised");
        seesEveryThrow = true;
        examined = 0;
        runsTests = filters.contains("tests");
        requests.deleteEventRequests(requests.exceptionRequests());
        if (!filters.isEmpty()) {
            listen(false);
            listen(true);
        }
    }

    /** What to call the stop, or null for none. */
    synchronized String judge(ExceptionEvent event, boolean isStepping) {
        if (isReported(event.exception())) {
            return null;
        }
        String verdict = event.catchLocation() == null ? "uncaught exception" : examine(event, isStepping);
        if (verdict != null) {
            if (reported != null) {
                reported.enableCollection();
            }
            reported = event.exception();
            reported.disableCollection();
        } else if (++examined == MOST_EXAMINED && !runsTests && !stopsAtEveryThrow) {
            requests.deleteEventRequest(event.request());
            seesEveryThrow = false;
        }
        return verdict;
    }

    /** What the caller must know of a stop at an exception. Empty if nothing. */
    synchronized String doubt() {
        return seesEveryThrow ? "" : "after " + MOST_EXAMINED + " caught exceptions, throws were no longer examined:"
                + " this stop may be where a `finally` block passed the exception on, with its values changed;"
                + " a breakpoint on the first line of its stack trace stops at the throw";
    }

    private void listen(boolean toCaught) {
        ExceptionRequest request = requests.createExceptionRequest(null, toCaught, !toCaught);
        if (toCaught) {
            CLASS_LOADERS.forEach(request::addClassExclusionFilter);
        }
        request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        request.enable();
    }

    /** It passes through `finally` blocks, and reflection wraps it, on its way out. */
    private boolean isReported(ObjectReference exception) {
        return reported != null
                && (reported.equals(exception) || reported.equals(Jdi.field(exception, "target")));
    }

    private String examine(ExceptionEvent event, boolean isStepping) {
        ReferenceType type = event.exception().referenceType();
        List<Location> stack = Jdi.ask(event.thread()::frames).stream().map(StackFrame::location).toList();
        int keeper = IntStream.range(0, stack.size())
                .filter(index -> keeps(stack.get(index), type, event.catchLocation()))
                .findFirst()
                .orElse(stack.size());
        if (keeper == stack.size()) {
            return "uncaught exception";
        }
        List<Location> outside = stack.subList(keeper, stack.size());
        boolean leavesOwnCode = hasOwnCode(stack.subList(0, keeper));
        if (leavesOwnCode && !hasOwnCode(outside)) {
            // No call that the step could end in will be left, and it would run on into some later one.
            String ending = isStepping ? "exception raised, which ends the calls being stepped" : null;
            if (outside.stream().map(Failures::className).anyMatch(Failures::isTestRunner)) {
                return failsTest(type, outside) ? "test failed" : ending;
            }
            // A launcher, such as Spring Boot's, that calls `main` by reflection.
            if (isReflection(outside.get(0)) && stack.get(keeper - 1).method().name().equals("main")) {
                return "uncaught exception";
            }
            if (ending != null) {
                return ending;
            }
        }
        return stopsAtEveryThrow && (leavesOwnCode || hasOwnCode(outside.subList(0, 1))) ? "exception raised"
                                                                                         : null;
    }

    private boolean keeps(Location frame, ReferenceType exception, Location firstHandler) {
        Method method = frame.method();
        if (method.isNative()) {
            return isReflection(frame);
        }
        var compiled = classPath.find(className(frame));
        if (compiled.isEmpty()) {
            return method.equals(firstHandler.method()) && !isCleanup(firstHandler);
        }
        ClassFile.Code code = compiled.get().code(method.name(), method.signature());
        // Once an agent has rewritten a method, as the recorder and Mockito do, only its lines match its file.
        boolean isRewritten = !code.handlers().isEmpty() && method.bytecodes().length != code.length();
        return code.handlers().stream()
                .filter(handler -> isRewritten ? code.covers(handler, frame.lineNumber())
                                            : handler.start() <= frame.codeIndex() && frame.codeIndex() < handler.end())
                .filter(handler -> handler.type() != null && Jdi.inherits(exception, handler.type()))
                .anyMatch(handler -> !handler.type().equals("java.lang.Throwable") || !isCleanup(isRewritten
                        ? locationOf(method, code.lineAt(handler.target()))
                        : method.locationOfCodeIndex(handler.target())));
    }

    private static Location locationOf(Method method, int line) {
        return Jdi.lines(method).stream().filter(location -> location.lineNumber() == line).findFirst().orElse(null);
    }

    /** A try-with-resources catches Throwable, on a line that does not say `catch`, and throws it again. */
    private boolean isCleanup(Location handler) {
        Path file = handler == null ? null : sources.of(handler);
        return file != null && Sources.read(file).lines()
                .skip(Math.max(0, handler.lineNumber() - 1))
                .limit(1)
                .noneMatch(line -> line.contains("catch"));
    }

    private static boolean failsTest(ReferenceType type, List<Location> runner) {
        boolean mayBeExpected = !Jdi.inherits(type, "java.lang.AssertionError")
                && runner.stream().map(Failures::className).anyMatch(EXPECTERS::contains);
        return !mayBeExpected && SKIPS.stream().noneMatch(skip -> Jdi.inherits(type, skip));
    }

    private boolean hasOwnCode(List<Location> frames) {
        return frames.stream().anyMatch(frame -> sources.of(frame) != null);
    }

    private static boolean isTestRunner(String className) {
        return TEST_RUNNERS.stream().anyMatch(className::startsWith);
    }

    private static boolean isReflection(Location frame) {
        return className(frame).matches("(jdk\\.internal|sun)\\.reflect\\..*Accessor.*");
    }

    private static String className(Location frame) {
        return frame.declaringType().name();
    }
}
