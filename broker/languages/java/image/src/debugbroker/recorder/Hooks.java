package debugbroker.recorder;

/**
 * What instrumented code calls. Nothing that goes wrong beneath a hook, such as a stack overflow, reaches the
 * program: the event is lost instead.
 */
public final class Hooks {
    /** The adapter also clears it, for as long as the program is stopped. */
    static volatile boolean isOn;
    private static final Call OFF = new Call(null, null);

    private enum Event { VALUE, CONTAINER, ELEMENT, MAKING, MADE, RETURN, RETURN_NOTHING, CATCH, UNWIND }

    static {
        // Loads the classes of the switch while the stack has room.
        dispatch(Event.MADE, null, null, null, null, OFF, 0);
    }

    private Hooks() {}

    public static Call enter(int function) {
        return resume(null, function);
    }

    /** Enters a Kotlin function that can suspend. */
    public static Call resume(Object continuation, int function) {
        try {
            return isOn ? Recorder.enter(Function.numbered(function), continuation) : OFF;
        } catch (Throwable lost) {
            return OFF;
        }
    }

    public static void line(Call call, int site) {
        step(call, site, false);
    }

    /** At the head of a loop. */
    public static void round(Call call, int site) {
        step(call, site, true);
    }

    public static void value(Object value, Call call, int site) {
        log(Event.VALUE, null, null, value, null, call, site);
    }

    public static void field(Object holder, Object value, Call call, int site) {
        log(Event.VALUE, holder, null, value, null, call, site);
    }

    public static void element(Object array, int index, Call call, int site) {
        log(Event.ELEMENT, array, index, null, null, call, site);
    }

    public static void container(Object result, Object holder, Object first, Object second, Call call, int site) {
        log(Event.CONTAINER, holder, first, second, result, call, site);
    }

    /** At a constructor's start, where the JVM lets no code see the object. */
    public static void making(String className, Call call, int site) {
        log(Event.MAKING, null, null, className, null, call, site);
    }

    public static void made(Object object, Call call, int site) {
        log(Event.MADE, null, null, object, null, call, site);
    }

    public static void expectError(Call call, int site) {
        for (Call ancestor = call; ancestor != null; ancestor = ancestor.caller) {
            ancestor.expectsError = true;
        }
    }

    public static void leave(Call call, int site) {
        log(Event.RETURN_NOTHING, null, null, null, null, call, site);
    }

    public static void result(Object value, Call call, int site) {
        log(Event.RETURN, null, null, value, null, call, site);
    }

    public static void resultOrWait(Object value, Object continuation, Call call, int site) {
        log(Event.RETURN, continuation, null, value, null, call, site);
    }

    public static void caught(Object error, Call call, int site) {
        log(Event.CATCH, null, null, error, null, call, site);
    }

    public static void unwind(Object error, Call call, int site) {
        log(Event.UNWIND, null, null, error, null, call, site);
    }

    private static void step(Call call, int site, boolean isRound) {
        try {
            if (call.number != 0 && isOn) {
                Recorder.line(call, site, isRound);
            }
        } catch (Throwable lost) {
            return;
        }
    }

    private static void log(Event event, Object holder, Object key, Object value, Object result, Call call, int site) {
        if (call.number == 0 || !isOn) {
            if (call.isLoading && (event == Event.RETURN_NOTHING || event == Event.UNWIND)) {
                call.track.current = call.caller;
            }
            return;
        }
        Track track = call.track;
        try {
            track.isBusy = true;
            dispatch(event, holder, key, value, result, call, site);
        } catch (Throwable lost) {
            return;
        } finally {
            track.isBusy = false;
        }
    }

    private static void dispatch(
            Event event, Object holder, Object key, Object value, Object result, Call call, int site) {
        switch (event) {
            case VALUE: Recorder.value(call, site, holder, value); break;
            case CONTAINER: Items.operation(call, site, holder, key, value, result); break;
            case ELEMENT: Items.element(call, site, holder, (Integer) key); break;
            case MAKING: Recorder.making(call, site, (String) value); break;
            case MADE: Identities.bind(value, call.made); break;
            case RETURN: Endings.result(call, site, value, holder); break;
            case RETURN_NOTHING: Endings.leave(call, site); break;
            case CATCH: Endings.raise(call, (Throwable) value); break;
            default: Endings.unwind(call, (Throwable) value);
        }
    }
}
