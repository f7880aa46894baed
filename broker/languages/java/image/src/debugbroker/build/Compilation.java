package debugbroker.build;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One call of javac by Maven or Gradle, kept so that {@link Recompile} can repeat it for a few files. */
public final class Compilation implements Serializable {
    private static final long serialVersionUID = 1;
    private static final String RECORD = "record";
    // File systems round times down.
    private static final long CLOCK_TICK_MILLISECONDS = 20;

    final String javac;
    final ArrayList<String> arguments;
    // When each class file was written by javac. One that has another time has since been through a plugin.
    final HashMap<String, Long> classes = new HashMap<>();
    private transient Path home;

    private Compilation(String javac, List<String> arguments) {
        this.javac = javac;
        this.arguments = new ArrayList<>(arguments);
    }

    /** Called straight after javac. The arguments name no source; the sources are files or folders. */
    public static void record(String task, String javac, List<String> arguments, List<String> sources, long began)
            throws IOException {
        Compilation made = new Compilation(javac, arguments);
        made.home = folder().resolve(UUID.nameUUIDFromBytes((task + made.option("-d")).getBytes()).toString());
        Map<String, Long> earlier =
                Files.exists(made.home.resolve(RECORD)) ? load(made.home).classes : Collections.emptyMap();
        for (Path file : filesIn(made.output(), ".class")) {
            long written = timeOf(file);
            if (written + CLOCK_TICK_MILLISECONDS >= began || earlier.getOrDefault(file.toString(), 0L) == written) {
                made.classes.put(file.toString(), written);
            }
        }
        for (String source : sources) {
            for (Path file : filesIn(Paths.get(source), ".java")) {
                Files.createDirectories(made.copyOf(file).getParent());
                Files.copy(file, made.copyOf(file), StandardCopyOption.REPLACE_EXISTING);
            }
        }
        made.save();
    }

    static List<Compilation> all() throws IOException {
        List<Compilation> found = new ArrayList<>();
        for (Path record : filesIn(folder(), RECORD)) {
            found.add(load(record.getParent()));
        }
        return found;
    }

    static List<Path> filesIn(Path folder, String ending) throws IOException {
        if (!Files.exists(folder)) {
            return Collections.emptyList();
        }
        try (Stream<Path> files = Files.walk(folder)) {
            return files.filter(file -> file.toString().endsWith(ending) && Files.isRegularFile(file))
                    .collect(Collectors.toList());
        }
    }

    static long timeOf(Path file) throws IOException {
        return Files.getLastModifiedTime(file).toMillis();
    }

    /** The option's value, or null. */
    String option(String name) {
        int at = arguments.indexOf(name);
        return at < 0 ? null : arguments.get(at + 1);
    }

    Path output() {
        return Paths.get(option("-d"));
    }

    /** Where the source is kept as it was compiled. There is no such file if it was not among the sources. */
    Path copyOf(Path source) {
        return Paths.get(home.toString(), source.normalize().toString());
    }

    void save() throws IOException {
        try (ObjectOutputStream out =
                new ObjectOutputStream(Files.newOutputStream(Files.createDirectories(home).resolve(RECORD)))) {
            out.writeObject(this);
        }
    }

    private static Path folder() {
        return Paths.get(System.getenv("DEBUG_JAVA_COMPILATIONS"));
    }

    private static Compilation load(Path home) throws IOException {
        try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(home.resolve(RECORD)))) {
            Compilation loaded = (Compilation) in.readObject();
            loaded.home = home;
            return loaded;
        } catch (ClassNotFoundException error) {
            throw new IOException(error);
        }
    }
}
