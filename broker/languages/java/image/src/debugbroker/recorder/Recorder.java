package debugbroker.recorder;

import debugbroker.recorder.values.Previews;

/** Logs the start of each call, its lines and its values. */
public final class Recorder {
    // A full preview takes longer than the line that it is on. A run has this many, and then each site a few.
    private static final int FULL_IN_ALL = 5000;
    private static final int FULL_AT_A_SITE = 20;

    static EventLog log;
    private static int calls;
    private static int fullPreviews;

    private Recorder() {}

    /** Tells the user what is missing. */
    public static void note(String sentence) {
        Function carrier = new Function();
        carrier.entry().with("name", "").with("file", "").at(0);
        Site site = carrier.add("note");
        synchronized (log) {
            carrier.countRun(log);
            log.calls.write(carrier.numberOf(site.index), 0, 0, 0, sentence);
        }
    }

    public static boolean isOn() {
        return Hooks.isOn;
    }

    static Call enter(Function function, Object continuation) {
        Track track = Track.here();
        Call caller = track.current;
        if (track.isBusy) {
            return track.idle;
        }
        Call call = continuation == null ? null : Endings.takeWaiting(continuation, function);
        if (call == null) {
            boolean isLoading = function.isInitializer || (caller != null && caller.isLoading);
            boolean isRecorded = isWanted(function, caller) && !(isLoading && function.skipsLoading);
            if (!isRecorded && !function.isInitializer) {
                return track.idle;
            }
            call = new Call(function, track);
            call.isLoading = isLoading;
            call.brought = function.isNamed ? function.home : caller == null ? null : caller.brought;
            if (isRecorded) {
                begin(call, caller);
            }
        }
        call.track = track;
        call.caller = caller;
        track.current = call;
        return call;
    }

    private static boolean isWanted(Function function, Call caller) {
        if (caller == null) {
            return function.isChosen;
        }
        boolean isBrought = caller.brought != null && (function.home.isEmpty() || function.home.equals(caller.brought));
        return (function.isChosen || isBrought) && (function.isInitializer || caller.role() != Site.Role.ACCESSOR);
    }

    private static void begin(Call call, Call caller) {
        Call parent = caller;
        while (parent != null && parent.number == 0) {
            parent = parent.caller;
        }
        String thread = parent == null ? Thread.currentThread().getName() : "main";
        String label = thread.equals("main") ? "" : "thread " + (thread.isEmpty() ? "unnamed" : thread);
        Function function = call.function;
        synchronized (log) {
            int runs = function.countRun(log);
            if (parent != null && parent.calling != 0 && !function.isInitializer) {
                log.lines.write(parent.function.numberOf(parent.calling), parent.number, 0, 0, "");
            }
            int number = ++calls;
            log.calls.write(function.numberOf(Function.ENTRY), number, parent == null ? 0 : parent.number, runs, label);
            call.number = number;
        }
    }

    /** A compiler marks a line wherever its code resumes, so only a new line or a new round is an event. */
    static void line(Call call, int index, boolean isRound) {
        Endings.closeCallees(call);
        int line = call.function.site(index).line;
        if (line != call.line || (isRound && call.isRoundCounted)) {
            log.line(call.function.numberOf(index), call.number);
            call.line = line;
            call.calling = 0;
            call.isRoundCounted = false;
        }
        call.isRoundCounted |= isRound;
    }

    static void value(Call call, int index, Object holder, Object value) {
        Site site = call.function.site(index);
        // A suspended function is entered again, with nothing in its parameters.
        if (call.line == 0 || !site.isInCallStream) {
            write(call, site, Identities.of(holder), value, "");
        }
    }

    static void making(Call call, int index, String className) {
        boolean isContinued = call.caller != null && call.caller.role() == Site.Role.OTHER_CONSTRUCTOR;
        call.made = isContinued ? call.caller.made : Identities.reserve();
        log.calls.write(call.function.numberOf(index), call.number, 0, call.made, className + "()");
    }

    /** {@code rest} follows the value's text. */
    static void write(Call call, Site site, int holder, Object value, String rest) {
        String text = Previews.ofPlain(value);
        int identity = 0;
        if (text == null) {
            boolean isFull = site.runs < FULL_AT_A_SITE || fullPreviews < FULL_IN_ALL;
            if (isFull) {
                site.runs++;
                fullPreviews++;
            }
            text = isFull ? Previews.full(value) : Previews.brief(value);
            identity = Identities.of(value);
        }
        (site.isInCallStream ? log.calls : log.lines)
                .write(call.function.numberOf(site.index), call.number, holder, identity, text.concat(rest));
    }
}
