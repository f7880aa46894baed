package debugbroker.testing;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.testng.IMethodInstance;
import org.testng.IMethodInterceptor;
import org.testng.ITestContext;
import org.testng.ITestNGListener;
import org.testng.ITestNGMethod;
import org.testng.ITestResult;
import org.testng.TestListenerAdapter;
import org.testng.TestNG;

/** Runs the tests of TestNG, each after those that it depends on. */
public final class TestNg extends TestListenerAdapter implements IMethodInterceptor {
    private final Tally tally;

    private TestNg(Tally tally) {
        this.tally = tally;
    }

    static void run(List<Class<?>> classes, Tally tally) {
        TestNG runner = new TestNG(false);
        runner.setVerbose(0);
        runner.setTestClasses(classes.toArray(new Class<?>[0]));
        runner.addListener((ITestNGListener) new TestNg(tally));
        runner.run();
    }

    @Override
    public List<IMethodInstance> intercept(List<IMethodInstance> all, ITestContext context) {
        List<IMethodInstance> chosen = new ArrayList<>(all);
        chosen.removeIf(test -> !tally.wants(test.getInstance().getClass().getName(), name(test)));
        for (int index = 0; index < chosen.size(); index++) {
            ITestNGMethod method = chosen.get(index).getMethod();
            for (IMethodInstance other : all) {
                if (!chosen.contains(other) && dependsOn(method, other)) {
                    chosen.add(other);
                }
            }
        }
        return chosen;
    }

    @Override
    public void onTestSuccess(ITestResult result) {
        tally.pass(result.getName());
    }

    @Override
    public void onTestSkipped(ITestResult result) {
        tally.skip(result.getName());
    }

    @Override
    public void onTestFailure(ITestResult result) {
        tally.fail(result.getName(), result.getThrowable());
    }

    @Override
    public void onConfigurationFailure(ITestResult result) {
        onTestFailure(result);
    }

    private static boolean dependsOn(ITestNGMethod method, IMethodInstance other) {
        List<String> groups = Arrays.asList(other.getMethod().getGroups());
        return !Collections.disjoint(groups, Arrays.asList(method.getGroupsDependedUpon()))
                || Arrays.stream(method.getMethodsDependedUpon())
                        .anyMatch(needed -> ("." + needed).endsWith("." + name(other)));
    }

    private static String name(IMethodInstance test) {
        return test.getMethod().getMethodName();
    }
}
