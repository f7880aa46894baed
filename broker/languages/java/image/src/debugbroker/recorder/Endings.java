package debugbroker.recorder;

import debugbroker.recorder.values.Previews;
import java.util.Arrays;
import java.util.List;

/** Logs errors, and the ways in which a call ends or waits. */
final class Endings {
    private static final List<String> SKIPS = Arrays.asList(
            "org.opentest4j.TestAbortedException", "org.junit.internal.AssumptionViolatedException",
            "org.testng.SkipException");
    private static final String SUSPENDED = "kotlin.coroutines.intrinsics.CoroutineSingletons";

    private Endings() {}

    static void leave(Call call, int site) {
        pop(call);
        List<String> expected = call.function.expectedErrors;
        if (call.caller == null && !expected.isEmpty()) {
            end(call, Function.FAIL, "Expected exception: " + expected.get(0));
        }
        end(call, site, "");
    }

    static void result(Call call, int site, Object value, Object continuation) {
        pop(call);
        String type = value == null ? "" : value.getClass().getName();
        if (type.equals(SUSPENDED)) {
            Recorder.log.lines.write(call.function.numberOf(Function.WAIT), call.number, 0, 0, "");
            if (continuation != null) {
                Identities.entry(continuation).waiting = call;
            }
        } else if (type.equals("kotlin.Unit")) {
            end(call, site, "");
        } else {
            Recorder.write(call, call.function.site(site), 0, value, "");
        }
    }

    /** The call that this continuation resumes, or null. */
    static Call takeWaiting(Object continuation, Function function) {
        Identities.Entry entry = Identities.entry(continuation);
        Call call = entry.waiting;
        if (call == null || call.function != function) {
            return null;
        }
        entry.waiting = null;
        return call;
    }

    /** A `finally` block throws its error again, which is not a second one. */
    static void raise(Call call, Throwable error) {
        call.track.lastError = Previews.ofError(error);
        closeCallees(call);
        int identity = Identities.of(error);
        if (identity != call.raised) {
            call.raised = identity;
            Recorder.log.lines.write(call.function.numberOf(Function.RAISE), call.number, 0, 0, call.track.lastError);
        }
    }

    static void unwind(Call call, Throwable error) {
        raise(call, error);
        pop(call);
        Call caller = call.caller;
        if (caller == null && isExpected(call, error)) {
            end(call, Function.EXPECTED_END, "threw " + call.track.lastError + ", which is no failure");
        } else {
            end(call, Function.UNWIND, call.track.lastError);
        }
        // The JVM lets no handler cover one constructor's call of another.
        if (call.made != 0 && caller != null && caller.made == call.made) {
            unwind(caller, error);
        }
    }

    /** Ends the callees that an error has left unseen, on a full stack or from a library's constructor. */
    static void closeCallees(Call call) {
        Track track = call.track;
        while (track.current != call && isBeneath(track.current, call)) {
            if (track.current.number != 0) {
                end(track.current, Function.UNWIND, track.lastError);
            }
            track.current = track.current.caller;
        }
    }

    private static boolean isBeneath(Call inner, Call outer) {
        Call ancestor = inner;
        while (ancestor != null && ancestor != outer) {
            ancestor = ancestor.caller;
        }
        return ancestor != null;
    }

    private static void pop(Call call) {
        closeCallees(call);
        call.track.current = call.caller;
    }

    private static void end(Call call, int site, String text) {
        Recorder.log.calls.write(call.function.numberOf(site), call.number, 0, 0, text);
        if (site == Function.FAIL || (site == Function.UNWIND && call.caller == null)) {
            Recorder.log.keepFailure();
        }
    }

    private static boolean isExpected(Call call, Throwable error) {
        for (Class<?> type = error.getClass(); type != null; type = type.getSuperclass()) {
            if (SKIPS.contains(type.getName()) || call.function.expectedErrors.contains(type.getName())) {
                return true;
            }
        }
        return call.expectsError && !(error instanceof AssertionError);
    }
}
