package debugbroker.maven;

import debugbroker.build.Compilation;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.inject.Named;
import javax.inject.Singleton;
import org.apache.maven.execution.MojoExecutionEvent;
import org.apache.maven.execution.MojoExecutionListener;
import org.apache.maven.plugin.Mojo;
import org.apache.maven.plugin.MojoExecutionException;
import org.apache.maven.plugin.logging.Log;

/** Records each call of javac. The compiler plugin tells its arguments only to a log that is set to debug. */
@Named
@Singleton
public final class CompilationRecorder implements MojoExecutionListener {
    private static final String SPACE = "\0";

    private final Map<Mojo, List<String>> logs = new ConcurrentHashMap<>();
    private final Map<Mojo, Long> starts = new ConcurrentHashMap<>();

    @Override
    public void beforeMojoExecution(MojoExecutionEvent event) {
        if (System.getenv("DEBUG_JAVA_COMPILATIONS") == null
                || !event.getExecution().getArtifactId().equals("maven-compiler-plugin")) {
            return;
        }
        Log own = event.getMojo().getLog();
        List<String> said = new ArrayList<>();
        logs.put(event.getMojo(), said);
        starts.put(event.getMojo(), System.currentTimeMillis());
        event.getMojo().setLog((Log) Proxy.newProxyInstance(
                Log.class.getClassLoader(), new Class<?>[] {Log.class}, (log, method, arguments) -> {
                    if (arguments != null) {
                        said.add(String.valueOf(arguments[0]));
                    }
                    return method.getName().equals("isDebugEnabled") ? true : method.invoke(own, arguments);
                }));
    }

    @Override
    public void afterMojoExecutionSuccess(MojoExecutionEvent event) throws MojoExecutionException {
        List<String> said = logs.remove(event.getMojo());
        int at = said == null ? -1 : said.indexOf("Command line options:");
        if (at < 0) { // it had nothing to compile
            return;
        }
        List<String> arguments = split(said.get(at + 1), configuredArguments(event.getMojo()));
        boolean isOurJavac = said.contains("Using compiler 'javac'.")
                && said.stream().noneMatch(line -> line.startsWith("Toolchain in"));
        if (!arguments.contains("-d") || !arguments.contains("-sourcepath")) {
            return;
        }
        List<String> roots = Arrays.asList(arguments.get(arguments.indexOf("-sourcepath") + 1).split(":"));
        try {
            // Another compiler's work cannot be repeated, but its classes must still be known.
            String javac = isOurJavac ? "javac" : "false";
            Compilation.record(event.getExecution().getExecutionId(), javac, arguments, roots, starts.get(event.getMojo()));
        } catch (IOException error) {
            throw new MojoExecutionException(error.getMessage(), error);
        }
    }

    @Override
    public void afterExecutionFailure(MojoExecutionEvent event) {}

    /** The log joins them with spaces, which paths and the project's own arguments may have too. */
    private static List<String> split(String line, List<?> configured) {
        for (Object argument : configured) {
            line = line.replace(String.valueOf(argument), String.valueOf(argument).replace(" ", SPACE));
        }
        List<String> arguments = new ArrayList<>();
        for (String option : line.replaceAll(" /((?! [-/]).)*\\.java(?= |$)", "").split(" +(?=-)")) {
            for (String word : option.trim().split(" ", 2)) {
                arguments.add(word.replace(SPACE, " "));
            }
        }
        return arguments;
    }

    private static List<?> configuredArguments(Mojo mojo) {
        for (Class<?> type = mojo.getClass(); type != null; type = type.getSuperclass()) {
            try {
                Field field = type.getDeclaredField("compilerArgs");
                field.setAccessible(true);
                return field.get(mojo) == null ? Collections.emptyList() : (List<?>) field.get(mojo);
            } catch (ReflectiveOperationException absent) {
                continue;
            }
        }
        return Collections.emptyList();
    }
}
