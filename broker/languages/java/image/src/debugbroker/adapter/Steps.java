package debugbroker.adapter;

import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.event.StepEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.EventRequestManager;
import com.sun.jdi.request.StepRequest;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The one step that is under way. It ends only in the project's own code, which a library may call back. */
final class Steps {
    private final EventRequestManager requests;
    private final Sources sources;
    private final Set<String> libraryClasses = new HashSet<>();
    private StepRequest current;
    private int depth;
    private boolean isInLibrary;
    /** If so, the step that was asked for begins once the recorder has returned. */
    private boolean isInRecorder;

    Steps(EventRequestManager requests, Sources sources) {
        this.requests = requests;
        this.sources = sources;
    }

    /** A step that begins in a library, as in a jar that came without its source, may end in one. */
    synchronized void begin(ThreadReference thread, int depth) {
        List<Location> stack = Jdi.ask(thread::frames).stream().map(StackFrame::location).toList();
        int hidden = Math.min(Recorder.framesIn(stack), stack.size() - 1);
        Location from = stack.get(hidden);
        isInRecorder = hidden > 0;
        isInLibrary = stack.stream().allMatch(location -> sources.of(location) == null)
                || (sources.of(from) == null && !Jdi.isPlatform(from.declaringType())
                    && depth != StepRequest.STEP_OUT);
        this.depth = depth;
        request(thread, isInRecorder ? StepRequest.STEP_OUT : depth);
    }

    /** Whether a caller is waiting for that thread's step to end. */
    synchronized boolean isAwaitedIn(ThreadReference thread) {
        return current != null && current.thread().equals(thread);
    }

    synchronized void cancel() {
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
        if (isInRecorder) {
            isInRecorder = false;
            request(event.thread(), depth);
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
        boolean isInlined = Jdi.lines(method).stream().anyMatch(line -> sources.of(line) != null);
        if (!isInlined && !isInLibrary) {
            libraryClasses.add(location.declaringType().name());
        }
        boolean goesOver = isInlined && !isPlumbing && depth != StepRequest.STEP_INTO;
        request(event.thread(), goesOver ? StepRequest.STEP_OVER : StepRequest.STEP_INTO);
        return false;
    }

    private void request(ThreadReference thread, int depth) {
        cancel();
        current = requests.createStepRequest(thread, StepRequest.STEP_LINE, depth);
        Jdi.PLATFORM.forEach(prefix -> current.addClassExclusionFilter(prefix + "*"));
        current.addClassExclusionFilter(Recorder.PACKAGE + "*");
        if (!isInLibrary) {
            libraryClasses.forEach(current::addClassExclusionFilter);
        }
        current.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        current.enable();
    }
}
