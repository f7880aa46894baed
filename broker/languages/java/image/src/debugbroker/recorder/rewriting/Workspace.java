package debugbroker.recorder.rewriting;

import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds the workspace's file for a class, which knows only its package and its file's name. */
final class Workspace {
    private final Map<String, List<SourceFile>> byName = new HashMap<>();
    private final Set<String> folderNames = new HashSet<>();
    private boolean hasKotlin;

    Workspace(String root) {
        index(new File(root));
    }

    /** A guess from the name alone, which spares most of the libraries' classes from being parsed. */
    boolean mayHave(String className) {
        int slash = className.lastIndexOf('/');
        if (slash < 0 || (hasKotlin && !className.startsWith("org/junit/"))) {
            return true;
        }
        int dollar = className.indexOf('$', slash);
        String outermost = className.substring(slash + 1, dollar < 0 ? className.length() : dollar);
        return folderNames.contains(className.substring(className.lastIndexOf('/', slash - 1) + 1, slash))
                || byName.containsKey(outermost + ".java");
    }

    /** Of several that fit, the one nearest to where the class is from. Null for a library's class. */
    SourceFile find(String packageName, String fileName, String origin) {
        SourceFile best = null;
        for (SourceFile file : byName.containsKey(fileName) ? byName.get(fileName) : new ArrayList<SourceFile>()) {
            if (file.packageName().equals(packageName) && (best == null || merit(file, origin) > merit(best, origin))) {
                best = file;
            }
        }
        return best;
    }

    /** A build may copy sources to beside its classes, so `target` and `build` count for nothing. */
    private static double merit(SourceFile file, String origin) {
        String module = origin.replaceFirst("/(target|build)/.*", "/");
        int shared = 0;
        while (shared < Math.min(module.length(), file.path.length())
                && module.charAt(shared) == file.path.charAt(shared)) {
            shared++;
        }
        return shared + 1.0 / file.path.length();
    }

    private void index(File folder) {
        String[] names = folder.list();
        for (String name : names == null ? new String[0] : names) {
            File entry = new File(folder, name);
            if (name.endsWith(".java") || name.endsWith(".kt")) {
                byName.putIfAbsent(name, new ArrayList<>());
                byName.get(name).add(new SourceFile(entry.getPath()));
                folderNames.add(folder.getName());
                hasKotlin |= name.endsWith(".kt");
            } else if (!name.endsWith(".class") && !name.equals("node_modules") && !name.equals(".git")
                    && entry.isDirectory() && !Files.isSymbolicLink(entry.toPath())) {
                index(entry);
            }
        }
    }
}
