package debugbroker.testing;

import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Runner;
import org.junit.runner.manipulation.Filter;
import org.junit.runner.manipulation.NoTestsRemainException;
import org.junit.runner.manipulation.Sorter;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs the tests of JUnit 3 and 4. */
final class JUnit4 extends RunListener {
    private final Tally tally;
    private final Set<Description> settled = new HashSet<>();

    private JUnit4(Tally tally) {
        this.tally = tally;
    }

    static void run(List<Class<?>> classes, Tally tally, String seed) {
        JUnitCore core = new JUnitCore();
        core.addListener(new JUnit4(tally));
        for (Class<?> testClass : classes) {
            Runner runner = Request.aClass(testClass).getRunner();
            try {
                wanted(tally).apply(runner);
            } catch (NoTestsRemainException none) {
                continue;
            }
            if (seed != null) {
                new Sorter(Comparator.comparing(test -> rank(seed, test))).apply(runner);
            }
            core.run(runner);
        }
    }

    @Override
    public void testFailure(Failure failure) {
        settled.add(failure.getDescription());
        tally.fail(failure.getTestHeader(), failure.getException());
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
        testIgnored(failure.getDescription());
    }

    @Override
    public void testIgnored(Description test) {
        settled.add(test);
        tally.skip(test.getDisplayName());
    }

    @Override
    public void testFinished(Description test) {
        if (!settled.remove(test)) {
            tally.pass(test.getDisplayName());
        }
    }

    private static UUID rank(String seed, Description test) {
        return UUID.nameUUIDFromBytes((seed + test.getDisplayName()).getBytes(StandardCharsets.UTF_8));
    }

    private static Filter wanted(Tally tally) {
        return new Filter() {
            @Override
            public boolean shouldRun(Description test) {
                return test.getMethodName() == null
                        ? test.getChildren().stream().anyMatch(this::shouldRun)
                        : tally.wants(test.getClassName(), test.getMethodName());
            }

            @Override
            public String describe() {
                return "the test that was asked for";
            }
        };
    }
}
