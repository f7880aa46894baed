package debugbroker.adapter;

import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.ClassPrepareEvent;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.event.LocatableEvent;
import com.sun.jdi.event.StepEvent;
import com.sun.jdi.event.VMDisconnectEvent;
import com.sun.jdi.event.VMStartEvent;
import debugbroker.expressions.EvaluationError;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/**
 * Stops and resumes the program.
 *
 * <p>An event suspends only its own thread. The listener never waits, because a call into the program needs
 * it to let that thread through. The judge takes the other events one at a time, and may make such calls. If
 * one is worth a stop it suspends every thread, and the events behind it wait for the next resume.
 */
final class Execution {
    private final Program program;
    private final VirtualMachine vm;
    private final Wire wire;
    private final ExecutorService judge = Executors.newSingleThreadExecutor();
    private boolean isStopped;

    Execution(Program program, Wire wire) {
        this.program = program;
        this.vm = program.vm;
        this.wire = wire;
    }

    void begin() {
        new Thread(this::listen, "listener").start();
    }

    synchronized void pause(ThreadReference preferred) {
        if (!isStopped) {
            vm.suspend();
            announce(program.threads.worthShowing(preferred), Map.of("reason", "pause"));
        }
    }

    synchronized void step(ThreadReference thread, int depth) {
        program.steps.begin(thread, depth);
        resume();
        program.timeLimits.beginPause();
    }

    synchronized void resume() {
        if (isStopped) {
            isStopped = false;
            program.timeLimits.extend();
            program.forgetStop();
            program.recorder.release();
            vm.resume();
            notifyAll();
        }
    }

    private void listen() {
        try {
            while (dispatch(vm.eventQueue().remove())) {
                continue;
            }
        } catch (InterruptedException | VMDisconnectedException ended) {
            // The program is gone, which is all that there is left to say.
        }
        wire.event("terminated", Map.of());
    }

    private boolean dispatch(EventSet events) {
        Event first = events.eventIterator().nextEvent();
        if (program.invoker.claims(first)) {
            return true;
        }
        if (first instanceof LocatableEvent located && !program.invoker.isInCall(located.thread())) {
            judge.execute(() -> consider(events, located.thread()));
            return true;
        }
        for (Event event : events) {
            if (event instanceof ClassPrepareEvent prepared) {
                program.breakpoints.onPrepared(event.request(), prepared.referenceType());
            } else if (event instanceof VMStartEvent start) {
                program.threads.number(start.thread());
            }
        }
        if (!(first instanceof VMDisconnectEvent)) {
            events.resume();
        }
        return !(first instanceof VMDisconnectEvent);
    }

    private void consider(EventSet events, ThreadReference thread) {
        try {
            awaitResume();
            Map<String, ?> stop = reason(events, thread);
            synchronized (this) {
                awaitResume();
                if (stop != null) {
                    vm.suspend();
                }
                // This undoes only the event's own suspension.
                thread.resume();
                if (stop != null) {
                    announce(thread, stop);
                }
            }
        } catch (InterruptedException | VMDisconnectedException ended) {
            judge.shutdown();
        } catch (RuntimeException fault) {
            wire.event("output", Map.of("category", "important", "output", "a stop was missed: " + fault));
            thread.resume();
        }
    }

    private synchronized void awaitResume() throws InterruptedException {
        while (isStopped) {
            wait();
        }
    }

    /** Null if the program is to go on. */
    private Map<String, ?> reason(EventSet events, ThreadReference thread) {
        var hits = new ArrayList<Integer>();
        boolean endsStep = false;
        for (Event event : events) {
            if (event instanceof ExceptionEvent thrown) {
                String verdict = program.failures.judge(thrown, program.steps.isAwaitedIn(thread));
                return verdict == null ? null : Map.of(
                        "reason", "exception", "description", verdict, "note", program.failures.doubt(),
                        "text", program.throwables.describe(thrown.exception(), thread));
            }
            if (event instanceof StepEvent step) {
                endsStep = program.steps.endsAt(step);
            } else if (event instanceof BreakpointEvent && event.request().isEnabled()) {
                Breakpoints.Point point = Breakpoints.of(event.request());
                if (point.group.equals(Breakpoints.ENTRY)) {
                    program.breakpoints.clear(Breakpoints.ENTRY);
                    return Map.of("reason", "entry");
                }
                if (mayHold(point.wanted.condition(), thread)) {
                    hits.add(point.id);
                }
            }
        }
        if (!hits.isEmpty()) {
            return Map.of("reason", "breakpoint", "hitBreakpointIds", List.copyOf(hits));
        }
        return endsStep ? Map.of("reason", "step") : null;
    }

    /** A condition that fails is left to the broker, which evaluates it again and shows the error. */
    private boolean mayHold(String condition, ThreadReference thread) {
        try {
            return condition == null || !program.evaluator.isFalse(condition, new Frame(thread, 0));
        } catch (EvaluationError error) {
            return true;
        }
    }

    private void announce(ThreadReference thread, Map<String, ?> reason) {
        isStopped = true;
        program.timeLimits.beginPause();
        program.steps.cancel();
        program.recorder.hold();
        var body = new HashMap<String, Object>(reason);
        body.put("threadId", program.threads.number(thread));
        body.put("allThreadsStopped", true);
        wire.event("stopped", body);
    }
}
