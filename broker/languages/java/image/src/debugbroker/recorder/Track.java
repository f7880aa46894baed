package debugbroker.recorder;

/** What the recorder knows of one thread. */
final class Track {
    private static final ThreadLocal<Track> OF_THREAD = new ThreadLocal<>();

    /** Stands for every call that is not recorded. */
    final Call idle = new Call(null, this);
    Call current;
    /** Whether the recorder is at work. It may load a class, with a loader that is itself recorded. */
    boolean isBusy;
    String lastError = "an error";

    static Track here() {
        Track track = OF_THREAD.get();
        if (track == null) {
            track = new Track();
            OF_THREAD.set(track);
        }
        return track;
    }
}
