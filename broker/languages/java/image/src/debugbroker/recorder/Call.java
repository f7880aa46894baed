package debugbroker.recorder;

/** One run of a method. Instrumented code keeps it in a local that no debugger lists. */
public final class Call {
    /** The index of the call site that the method is at. Instrumented code sets it. */
    public int calling;
    /** It is 0 for a call that is not recorded. */
    int number;
    final Function function;
    Track track;
    Call caller;
    /** The home of the named function that it is beneath, if any. */
    String brought;
    boolean isLoading;
    boolean expectsError;
    int line;
    /** Whether the current line's event already stands for a round of its loop. */
    boolean isRoundCounted;
    /** Identities: of the object that a constructor makes, and of the last error raised. */
    int made;
    int raised;

    Call(Function function, Track track) {
        this.function = function;
        this.track = track;
    }

    Site.Role role() {
        return number == 0 ? Site.Role.ORDINARY : function.site(calling).role;
    }
}
