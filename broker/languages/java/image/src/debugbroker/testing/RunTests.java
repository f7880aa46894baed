package debugbroker.testing;

import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Runs tests with the project's own JUnit, in the debugged JVM. Arguments: the test's name, which is empty
 * for all, and then the classes.
 */
public final class RunTests {
    private static final int NO_SUCH_TEST = 4;
    private static final Set<String> JUNIT_4_MARKS = Set.of("org.junit.Test", "org.junit.runner.RunWith");

    private RunTests() {}

    public static void main(String[] arguments) throws ClassNotFoundException {
        var tally = new Tally(arguments[0]);
        var older = new ArrayList<Class<?>>();
        var newer = new ArrayList<Class<?>>();
        for (String name : List.of(arguments).subList(1, arguments.length)) {
            Class<?> type = Class.forName(name, false, RunTests.class.getClassLoader());
            if (!Modifier.isAbstract(type.getModifiers())) {
                (isJUnit4(type) ? older : newer).add(type);
            }
        }
        if (!older.isEmpty()) {
            JUnit4.run(older, tally);
        }
        if (!newer.isEmpty() && isPresent("org/junit/platform/launcher/Launcher.class")) {
            JUnitPlatform.run(newer, tally);
        }
        System.out.println(tally.summary());
        System.exit(tally.isEmpty() ? NO_SUCH_TEST : tally.hasFailures() ? 1 : 0);
    }

    private static boolean isJUnit4(Class<?> type) {
        boolean isMarked = Stream.<AnnotatedElement>concat(Stream.of(type), Arrays.stream(type.getMethods()))
                .flatMap(each -> Arrays.stream(each.getAnnotations()))
                .map(Annotation::annotationType)
                .anyMatch(each -> JUNIT_4_MARKS.contains(each.getName()));
        return isMarked || Stream.<Class<?>>iterate(type, each -> each != null, Class::getSuperclass)
                .anyMatch(each -> each.getName().equals("junit.framework.TestCase"));
    }

    private static boolean isPresent(String resource) {
        return RunTests.class.getClassLoader().getResource(resource) != null;
    }
}
