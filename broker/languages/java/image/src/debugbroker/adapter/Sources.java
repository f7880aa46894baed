package debugbroker.adapter;

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.Location;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the workspace's file for a piece of code. A class knows only its package and its file's name. */
final class Sources {
    private static final Pattern PACKAGE = Pattern.compile("(?m)^[\\s\\uFEFF]*package\\s+([\\w.`]+)");
    private static final Pattern IMPORT = Pattern.compile("(?m)^\\s*import\\s+(static\\s+)?([\\w.*]+)");

    private final Map<String, List<Path>> byName = new HashMap<>();
    private final Map<String, Optional<Path>> found = new ConcurrentHashMap<>();
    private final Path entry;

    /** Of several files that fit, the one nearest to {@code entry} is taken. */
    Sources(Path workspace, Path entry) {
        this.entry = entry;
        index(workspace.toFile());
    }

    /** Null for a library's code. */
    Path of(Location location) {
        try {
            String path = location.sourcePath();
            String name = location.sourceName();
            if (!byName.containsKey(name)) {
                return null;
            }
            String packageName = Jdi.packageOf(path.replace(name, "").replace('/', '.'));
            return found.computeIfAbsent(packageName + "/" + name, key -> find(packageName, name))
                    .orElse(null);
        } catch (AbsentInformationException absent) {
            return null;
        }
    }

    boolean isEmpty() {
        return byName.isEmpty();
    }

    /** The names of the files in which the text occurs. */
    List<String> mentioning(String text) {
        return byName.keySet().stream()
                .filter(name -> byName.get(name).stream().anyMatch(file -> read(file).contains(text)))
                .toList();
    }

    static String packageOf(Path file) {
        Matcher declared = PACKAGE.matcher(read(file));
        return declared.find() ? declared.group(1).replace("`", "") : "";
    }

    static List<String> importsOf(Path file) {
        return IMPORT.matcher(read(file)).results()
                .map(match -> (match.group(1) == null ? "" : "static ") + match.group(2))
                .toList();
    }

    static String read(Path file) {
        try {
            return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
        } catch (IOException unreadable) {
            return "";
        }
    }

    private Optional<Path> find(String packageName, String name) {
        return byName.get(name).stream()
                .filter(file -> packageOf(file).equals(packageName))
                .max(Comparator.comparingInt(this::nearness).thenComparing(file -> -file.getNameCount()));
    }

    private int nearness(Path file) {
        Path shared = file;
        while (!entry.startsWith(shared)) {
            shared = shared.getParent();
        }
        return shared.getNameCount();
    }

    private void index(File folder) {
        for (File entry : Optional.ofNullable(folder.listFiles()).orElse(new File[0])) {
            String name = entry.getName();
            if (name.endsWith(".java") || name.endsWith(".kt")) {
                byName.computeIfAbsent(name, key -> new ArrayList<>()).add(entry.toPath());
            } else if (!name.equals("node_modules") && !Files.isSymbolicLink(entry.toPath())) {
                index(entry);
            }
        }
    }
}
