package debugbroker.testing;

import java.util.Set;
import java.util.TreeSet;

/** Which tests are wanted, and how they went. */
final class Tally {
    private static final int MOST_FRAMES = 8;

    private final String wanted;
    private final Set<String> passedOver = new TreeSet<>();
    private int passed;
    private int failed;
    private int skipped;

    Tally(String wanted) {
        this.wanted = wanted.replaceAll("::|[#$]", ".").replace("()", "");
    }

    /** By its method's name, with as much of its class's as the caller gave; or by a nested class's. */
    boolean wants(String className, String method) {
        String owner = "." + className.replace('$', '.');
        // JUnit 4 adds a parameterized test's index to its name.
        String name = method.replaceFirst("\\[.*", "");
        boolean isWanted = wanted.isEmpty() || (owner + "." + name).endsWith("." + wanted)
                || owner.endsWith("." + wanted) || method.equals(wanted);
        if (!isWanted) {
            passedOver.add(name);
        }
        return isWanted;
    }

    synchronized void pass(String test) {
        passed++;
        System.out.println("PASSED " + test);
    }

    synchronized void skip(String test) {
        skipped++;
        System.out.println("SKIPPED " + test);
    }

    synchronized void fail(String test, Throwable error) {
        failed++;
        System.out.println("FAILED " + test + ": " + error);
        int shown = 0;
        for (StackTraceElement frame : error.getStackTrace()) {
            boolean isRunner = frame.getClassName().matches("(org\\.junit|org\\.testng|junit|java|jdk|sun|debugbroker)\\..*");
            if (!isRunner && shown++ < MOST_FRAMES) {
                System.out.println("    at " + frame);
            }
        }
        if (error.getCause() != null) {
            System.out.println("    caused by " + error.getCause());
        }
    }

    boolean isEmpty() {
        return passed + failed + skipped == 0;
    }

    boolean hasFailures() {
        return failed > 0;
    }

    String summary() {
        if (!isEmpty()) {
            return passed + " passed, " + failed + " failed"
                    + (skipped > 0 ? ", " + skipped + " skipped" : "");
        }
        return passedOver.isEmpty()
                ? "No test was found: is it written for JUnit or TestNG, and is that among the dependencies?"
                : "No test is called " + wanted + ". There are: " + String.join(", ", passedOver);
    }
}
