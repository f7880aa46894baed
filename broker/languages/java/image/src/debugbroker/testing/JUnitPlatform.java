package debugbroker.testing;

import java.util.List;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs the tests of JUnit 5 and later, and of any other engine on the class path. */
record JUnitPlatform(Tally tally) implements TestExecutionListener {
    static void run(List<Class<?>> classes, Tally tally) {
        PostDiscoveryFilter wanted = test -> FilterResult.includedIf(
                !(test.getSource().orElse(null) instanceof MethodSource method)
                        || tally.wants(method.getClassName(), method.getMethodName()));
        var request = LauncherDiscoveryRequestBuilder.request()
                .selectors(classes.stream().map(DiscoverySelectors::selectClass).toList())
                .filters(wanted)
                .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
                .build();
        LauncherFactory.create().execute(request, new JUnitPlatform(tally));
    }

    @Override
    public void executionSkipped(TestIdentifier test, String reason) {
        tally.skip(test.getLegacyReportingName());
    }

    @Override
    public void executionFinished(TestIdentifier test, TestExecutionResult result) {
        String name = test.getLegacyReportingName();
        if (result.getStatus() == TestExecutionResult.Status.FAILED) {
            tally.fail(name, result.getThrowable().orElseGet(AssertionError::new));
        } else if (result.getStatus() == TestExecutionResult.Status.ABORTED) {
            tally.skip(name);
        } else if (test.isTest()) {
            tally.pass(name);
        }
    }
}
