package debugbroker.adapter;

import com.sun.jdi.LocalVariable;
import com.sun.jdi.LongValue;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VirtualMachine;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** Gives JUnit's time limits back the time that the program has spent paused, or being stepped. */
final class TimeLimits {
    private static final String JUPITER = "org.junit.jupiter.";
    private static final List<String> KEEPERS = List.of(
            "org.junit.internal.runners.statements.FailOnTimeout", JUPITER + "api.AssertTimeout",
            JUPITER + "api.AssertTimeoutPreemptively", JUPITER + "api.timeout.PreemptiveTimeoutUtils",
            JUPITER + "engine.extension.TimeoutInvocation", JUPITER + "engine.extension.SameThreadTimeoutInvocation");
    // For what a stop costs before it is announced, and for the step that may follow it.
    private static final long MARGIN_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final VirtualMachine vm;
    private Long pausedAt;

    TimeLimits(VirtualMachine vm) {
        this.vm = vm;
    }

    synchronized void beginPause() {
        if (pausedAt == null) {
            pausedAt = System.nanoTime();
        }
    }

    /** With every thread still suspended. */
    synchronized void extend() {
        boolean hasLimits = KEEPERS.stream().anyMatch(name -> !vm.classesByName(name).isEmpty());
        for (ThreadReference thread : hasLimits ? vm.allThreads() : List.<ThreadReference>of()) {
            try {
                extend(thread.frames(), System.nanoTime() - pausedAt + MARGIN_NANOS);
            } catch (Exception unreadable) {
                // The thread has ended, or this JUnit was compiled without the names of its variables.
            }
        }
        pausedAt = null;
    }

    private void extend(List<StackFrame> frames, long nanos) throws Exception {
        for (int depth = 0; depth < frames.size(); depth++) {
            StackFrame frame = frames.get(depth);
            if (!KEEPERS.contains(frame.location().declaringType().name())) {
                continue;
            }
            switch (frame.location().method().name()) {
                // assertTimeout compares this with the time taken, once its code has returned.
                case "assertTimeout" -> add(frame, "timeoutInMillis", TimeUnit.NANOSECONDS.toMillis(nanos));
                case "proceed" -> postponeInterrupt(frame, nanos);
                default -> { }
            }
            // The others wait in FutureTask.get, which measures from this each time that it wakes.
            if (depth >= 2 && frames.get(depth - 2).location().method().name().equals("awaitDone")) {
                add(frames.get(depth - 2), "startTime", nanos);
                add(frames.get(depth - 2), "deadline", nanos); // its name in Java 8
            }
        }
    }

    /** Its executor reads the task's time again before it runs it. */
    private void postponeInterrupt(StackFrame frame, long nanos) throws Exception {
        LocalVariable future = frame.visibleVariableByName("future");
        if (future != null && frame.getValue(future) instanceof ObjectReference task) {
            task.setValue(task.referenceType().fieldByName("time"), vm.mirrorOf(Jdi.number(task, "time") + nanos));
        }
    }

    private void add(StackFrame frame, String name, long amount) throws Exception {
        LocalVariable variable = frame.visibleVariableByName(name);
        if (variable != null && frame.getValue(variable) instanceof LongValue old && old.value() != 0) {
            frame.setValue(variable, vm.mirrorOf(old.value() + amount));
        }
    }
}
