package debugbroker.recorder.rewriting;

import debugbroker.recorder.Function;
import debugbroker.recorder.Options;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Which code is recorded, given the files and the names that the caller asked for. */
final class Selection {
    static final String WORKSPACE = "";

    private final Options options;
    private final Map<String, Boolean> hasNamedClass = new ConcurrentHashMap<>();

    Selection(Options options) {
        this.options = options;
    }

    boolean mayTakeOwn(SourceFile file) {
        return options.takesWorkspace || !options.names.isEmpty() || !pathsWith(file).isEmpty();
    }

    boolean mayTakeLibrary(String className, String jar) {
        if (options.names.isEmpty()) {
            return false;
        }
        if (!hasNamedClass.containsKey(jar)) {
            hasNamedClass.put(jar, searchForNamedClass(jar));
        }
        return hasNamedClass.get(jar) || !packagesWith(className, jar).isEmpty();
    }

    /** Tells the function when it is recorded. */
    void judge(Function function, Subject subject, String name) {
        List<String> words = pathsWith(subject.file);
        boolean isOwn = subject.home.equals(WORKSPACE);
        function.home = subject.home;
        function.skipsLoading = !isOwn || (options.runsTests && words.isEmpty());
        words.addAll(packagesWith(subject.node.name, subject.home));
        String full = "." + subject.packageName().replace('/', '.') + "." + name;
        String owner = full.substring(0, full.lastIndexOf('.'));
        for (String word : options.names) {
            if (full.endsWith("." + word) || (name.indexOf('.') > 0 && owner.endsWith("." + word))) {
                words.add(word);
                function.isNamed = true;
            }
        }
        if (isOwn && options.takesWorkspace) {
            words.add("*");
        }
        function.isChosen = !words.isEmpty();
        function.entry().with("words", words);
    }

    private List<String> pathsWith(SourceFile file) {
        List<String> words = new ArrayList<>();
        for (Map.Entry<String, String> path : options.paths.entrySet()) {
            if ((file.path + "/").startsWith(path.getValue() + "/")) {
                words.add(path.getKey());
            }
        }
        return words;
    }

    /** A package is named as it is imported, such as com.google.gson, or by its jar, such as gson. */
    private List<String> packagesWith(String className, String jar) {
        List<String> words = new ArrayList<>();
        String jarName = jar.substring(jar.lastIndexOf('/') + 1);
        for (String word : options.names) {
            boolean isItsJar = jarName.equals(word + ".jar")
                    || (jarName.startsWith(word + "-") && Character.isDigit(jarName.charAt(word.length() + 1)));
            if (isItsJar || className.startsWith(word.replace('.', '/') + "/")) {
                words.add(word);
            }
        }
        return words;
    }

    /** A named function brings its jar's other classes, which may be loaded before its own. */
    private boolean searchForNamedClass(String jar) {
        List<String> endings = new ArrayList<>();
        for (String word : options.names) {
            for (String part : word.split("\\.")) {
                if (!part.isEmpty() && Character.isUpperCase(part.charAt(0))) {
                    endings.add("/" + part + ".class");
                    break;
                }
            }
        }
        if (endings.isEmpty()) {
            return false;
        }
        try (ZipFile archive = new ZipFile(jar)) {
            for (ZipEntry entry : Collections.list(archive.entries())) {
                if (endings.contains("/" + entry.getName().substring(entry.getName().lastIndexOf('/') + 1))) {
                    return true;
                }
            }
            return false;
        } catch (IOException notAJar) {
            return false;
        }
    }
}
