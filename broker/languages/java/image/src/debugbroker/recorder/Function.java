package debugbroker.recorder;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A method that has been instrumented, and its sites. */
public final class Function {
    /** The first sites of every function. */
    static final int ENTRY = 0;
    static final int RAISE = 1;
    static final int UNWIND = 2;
    static final int WAIT = 3;
    static final int FAIL = 4;
    static final int EXPECTED_END = 5;
    private static final String[] FIRST_KINDS = {"function", "raise", "unwind", "wait", "fail", "return"};

    private static volatile Function[] all = new Function[1024];
    private static int count;
    private static int sitesNumbered = 1;

    /** The workspace or the jar that it is from. */
    public String home;
    /** If not, it is recorded only beneath a named function. */
    public boolean isChosen;
    public boolean isNamed;
    public boolean isInitializer;
    public boolean skipsLoading;
    /** The classes of the errors that its annotation as a test expects. */
    public List<String> expectedErrors = Collections.emptyList();
    private final List<Site> sites = new ArrayList<>();
    private Site[] table;
    private int first;
    private int runs;

    public Function() {
        for (String kind : FIRST_KINDS) {
            add(kind);
        }
    }

    public Site add(String kind) {
        Site site = new Site(sites.size(), kind);
        sites.add(site);
        return site;
    }

    public Site entry() {
        return sites.get(ENTRY);
    }

    /** Returns the number by which its code names it. */
    public int register() {
        synchronized (Function.class) {
            Function[] grown = count < all.length ? all : Arrays.copyOf(all, 2 * count);
            grown[count] = this;
            all = grown;
            return count++;
        }
    }

    static Function numbered(int number) {
        return all[number];
    }

    Site site(int index) {
        return table[index];
    }

    int numberOf(int index) {
        return first + index;
    }

    /** Describes it if this is its first run. The caller holds the log's lock. */
    int countRun(EventLog log) {
        if (runs == 0) {
            describe(log);
        }
        return ++runs;
    }

    private void describe(EventLog log) {
        table = sites.toArray(new Site[0]);
        first = sitesNumbered;
        sitesNumbered += table.length;
        List<Object> described = new ArrayList<>();
        for (Site site : table) {
            described.add(site.description);
        }
        Map<String, Object> block = new LinkedHashMap<>();
        block.put("first", first);
        block.put("sites", described);
        log.describe(block);
    }
}
