package debugbroker.adapter;

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.Location;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadGroupReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VirtualMachine;
import debugbroker.expressions.EvaluationError;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/** The program's threads and their stacks. */
final class Threads {
    private static final Set<String> JVM_GROUPS = Set.of("system", "InnocuousThreadGroup", "CarrierThreads");

    private final VirtualMachine vm;
    private final Sources sources;
    private final Map<ThreadReference, Integer> numbers = new LinkedHashMap<>();
    private final List<Frame> frames = new ArrayList<>();
    private final Map<ThreadReference, List<Location>> stacks = new HashMap<>();

    Threads(VirtualMachine vm, Sources sources) {
        this.vm = vm;
        this.sources = sources;
    }

    synchronized int number(ThreadReference thread) {
        return numbers.computeIfAbsent(thread, key -> numbers.size() + 1);
    }

    /** Null if no thread has that number. */
    synchronized ThreadReference numbered(int number) {
        return number < 1 ? null : numbers.keySet().stream().skip(number - 1).findFirst().orElse(null);
    }

    synchronized Frame frame(int id) {
        if (id < 1 || id > frames.size()) {
            throw new EvaluationError("The program has moved on from that frame.");
        }
        return frames.get(id - 1);
    }

    synchronized void forgetFrames() {
        frames.clear();
        stacks.clear();
    }

    List<Map<String, ?>> describe() {
        return ofProgram()
                .stream()
                .<Map<String, ?>>map(
                        thread -> Map.of("id", number(thread), "name", nameOf(thread) + blockage(thread)))
                .toList();
    }

    /** For a pause: one that is in the project's own code, if any is. */
    synchronized ThreadReference worthShowing(ThreadReference preferred) {
        Comparator<ThreadReference> merit =
                Comparator.comparing(this::isInOwnCode).thenComparing(thread -> thread.equals(preferred));
        return ofProgram().stream().max(merit).orElseGet(() -> vm.allThreads().get(0));
    }

    synchronized Map<String, ?> stackTrace(ThreadReference thread, int start, int count) {
        List<Location> stack = stack(thread);
        int[] shown = IntStream.range(Recorder.framesIn(stack), stack.size())
                .filter(depth -> !isGlue(stack.get(depth)))
                .toArray();
        var page = new ArrayList<Map<String, ?>>();
        for (int index = start; index < shown.length && page.size() < count; index++) {
            frames.add(new Frame(thread, shown[index]));
            Location at = stack.get(shown[index]);
            page.add(Map.of(
                    "id", frames.size(),
                    "name", Jdi.simpleName(at.declaringType().name()) + "." + at.method().name(),
                    "source", Map.of("path", pathOf(at)),
                    "line", Math.max(0, at.lineNumber()),
                    "column", 1));
        }
        return Map.of("stackFrames", page, "totalFrames", shown.length);
    }

    private boolean isInOwnCode(ThreadReference thread) {
        return stack(thread).stream().anyMatch(at -> sources.of(at) != null);
    }

    private List<Location> stack(ThreadReference thread) {
        return stacks.computeIfAbsent(
                thread, key -> Jdi.ask(key::frames).stream().map(StackFrame::location).toList());
    }

    private List<ThreadReference> ofProgram() {
        return vm.allThreads().stream().filter(thread -> {
            ThreadGroupReference group = thread.threadGroup();
            return group != null && !JVM_GROUPS.contains(group.name())
                    && !thread.name().equals("DestroyJavaVM");
        }).toList();
    }

    private static String nameOf(ThreadReference thread) {
        return thread.name().isEmpty() ? "unnamed" : thread.name();
    }

    private static String blockage(ThreadReference thread) {
        if (!thread.isSuspended()) {
            return "";
        }
        ThreadReference holder = null;
        if (thread.status() == ThreadReference.THREAD_STATUS_MONITOR) {
            ObjectReference monitor = Jdi.ask(thread::currentContendedMonitor);
            holder = monitor == null ? null : Jdi.ask(monitor::owningThread);
        } else if (thread.status() == ThreadReference.THREAD_STATUS_WAIT) {
            holder = (ThreadReference) Jdi.field(Jdi.field(thread, "parkBlocker"), "exclusiveOwnerThread");
        }
        return holder == null ? "" : ", waiting for a lock that " + holder.name() + " holds";
    }

    /** The frames that the JVM leaves out of its own stack traces. */
    private static boolean isGlue(Location at) {
        String type = at.declaringType().name();
        return type.contains("$$Lambda")
                || type.matches("java\\.lang\\.invoke\\.(LambdaForm\\$|.*\\$Holder).*");
    }

    /** A library's file is named by its package, with no root. */
    private String pathOf(Location at) {
        Path own = sources.of(at);
        try {
            return own == null ? at.sourcePath() : own.toString();
        } catch (AbsentInformationException absent) {
            return at.declaringType().name().replace('.', '/') + ".class";
        }
    }
}
