package debugbroker.adapter;

import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectCollectedException;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.event.MethodExitEvent;
import com.sun.jdi.event.StepEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.EventRequestManager;
import com.sun.jdi.request.MethodExitRequest;
import com.sun.jdi.request.StepRequest;
import java.util.HashSet;
import java.util.Set;

/** The one step that is under way. It ends only in the project's own code, which a library may call back. */
final class Steps {
    /** What the method that the last step began in has returned. */
    record Result(Method method, Value value) {}

    private final EventRequestManager requests;
    private final Sources sources;
    private final Set<String> libraryClasses = new HashSet<>();
    private StepRequest current;
    private MethodExitRequest exits;
    private Method origin;
    private Result result;
    private boolean showsResults;
    private int depth;
    private boolean isInLibrary;

    Steps(EventRequestManager requests, Sources sources) {
        this.requests = requests;
        this.sources = sources;
    }

    /** A step that begins in a library, as in a jar that came without its source, may end in one. */
    synchronized void begin(ThreadReference thread, int depth) {
        Location from = Jdi.ask(() -> thread.frame(0)).location();
        isInLibrary = Jdi.ask(thread::frames).stream().allMatch(each -> sources.of(each.location()) == null)
                || (sources.of(from) == null && !Jdi.isPlatform(from.declaringType())
                    && depth != StepRequest.STEP_OUT);
        this.depth = depth;
        result = null;
        cancel();
        if (showsResults) {
            origin = from.method();
            exits = requests.createMethodExitRequest();
            exits.addThreadFilter(thread);
            exits.addClassFilter(from.declaringType());
            exits.setSuspendPolicy(EventRequest.SUSPEND_NONE);
            exits.enable();
        }
        request(thread, depth);
    }

    synchronized void showResults() {
        showsResults = true;
    }

    synchronized boolean showsResults() {
        return showsResults;
    }

    /** Whether a caller is waiting for that thread's step to end. */
    synchronized boolean isAwaitedIn(ThreadReference thread) {
        return current != null && !showsResults && current.thread().equals(thread);
    }

    synchronized void onExit(MethodExitEvent event) {
        if (event.request() == exits && event.method().equals(origin) && result == null) {
            result = new Result(origin, event.returnValue());
        }
    }

    /** With every thread suspended once. A second suspension is that of an event that is yet to be judged. */
    synchronized boolean isRecordedAndEnding() {
        try {
            return showsResults && current != null && (result != null || current.thread().suspendCount() > 1);
        } catch (ObjectCollectedException | IllegalThreadStateException threadHasEnded) {
            return false;
        }
    }

    /** Once only. Null if there is none. */
    synchronized Result takeResult() {
        Result taken = result;
        result = null;
        return taken;
    }

    synchronized void cancel() {
        if (exits != null) {
            requests.deleteEventRequest(exits);
            exits = null;
        }
        cancelStep();
    }

    private void cancelStep() {
        if (current != null) {
            requests.deleteEventRequest(current);
            current = null;
        }
    }

    /** If not, the step goes on. */
    synchronized boolean endsAt(StepEvent event) {
        if (event.request() != current) {
            return false;
        }
        Location location = event.location();
        Method method = location.method();
        boolean isPlumbing =
                location.lineNumber() < 0 || method.isBridge() || method.name().startsWith("access$");
        if (!isPlumbing && (isInLibrary || sources.of(location) != null)) {
            return true;
        }
        // Kotlin inlines a library's code into the project's own methods.
        boolean isInlined = Jdi.lines(method).stream().anyMatch(each -> sources.of(each) != null);
        if (!isInlined && !isInLibrary) {
            libraryClasses.add(location.declaringType().name());
        }
        boolean goesOver = isInlined && !isPlumbing && depth != StepRequest.STEP_INTO;
        request(event.thread(), goesOver ? StepRequest.STEP_OVER : StepRequest.STEP_INTO);
        return false;
    }

    private void request(ThreadReference thread, int depth) {
        cancelStep();
        current = requests.createStepRequest(thread, StepRequest.STEP_LINE, depth);
        Jdi.PLATFORM.forEach(prefix -> current.addClassExclusionFilter(prefix + "*"));
        if (!isInLibrary) {
            libraryClasses.forEach(current::addClassExclusionFilter);
        }
        current.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        current.enable();
    }
}
