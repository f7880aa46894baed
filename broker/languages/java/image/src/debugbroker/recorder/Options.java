package debugbroker.recorder;

import java.util.List;
import java.util.Map;

/** What the broker asks for, as docs/recorders.md describes it. */
public final class Options {
    public final String root;
    public final boolean takesWorkspace;
    public final Map<String, String> paths;
    public final List<String> names;
    public final boolean runsTests;
    final String folder;
    final int segmentBytes;
    final int head;
    final int tail;

    @SuppressWarnings("unchecked")
    Options(String json) {
        Map<String, Object> given = (Map<String, Object>) Json.parse(json);
        root = (String) given.get("root");
        takesWorkspace = (Boolean) given.get("workspace");
        paths = (Map<String, String>) given.get("paths");
        names = (List<String>) given.get("names");
        runsTests = (Boolean) given.get("tests");
        folder = (String) given.get("folder");
        segmentBytes = (Integer) given.get("segment_bytes");
        head = (Integer) given.get("head");
        tail = (Integer) given.get("tail");
    }
}
