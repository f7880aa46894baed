package debugbroker.build;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/**
 * Compiles edited files without the build tool, where the tool would do the same: the edits are all within
 * bodies, and no plugin rewrites those classes. Arguments: a file that lists the edits, and the run's class path,
 * which is empty if the tool has to run anyway.
 *
 * <p>Otherwise it exits with 1, having deleted the classes that the edits may have made stale, since Maven
 * can miss some. Gradle misses none, and is spared that by a third argument.
 */
public final class Recompile {
    private static final List<String> QUICK_START = List.of(
            "-J-XX:+IgnoreUnrecognizedVMOptions", "-J-XX:SharedArchiveFile=/opt/debug-adapter/javac.jsa",
            "-J-Xlog:disable", "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC");

    private Recompile() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        List<Path> edits = Files.readAllLines(Path.of(arguments[0])).stream().map(Path::of).toList();
        List<Compilation> all = Compilation.all();
        var affected = new LinkedHashMap<Compilation, List<Path>>();
        for (Path edit : edits) {
            for (Compilation compilation : compilersOf(edit, all)) {
                affected.computeIfAbsent(compilation, key -> new ArrayList<>()).add(edit);
            }
        }
        boolean areAllKnown =
                edits.stream().allMatch(edit -> all.stream().anyMatch(compilation -> has(compilation, edit)));
        boolean isDone = areAllKnown;
        for (Compilation compilation : affected.keySet()) {
            isDone = isDone && isOn(arguments[1], compilation) && repeat(compilation, affected.get(compilation));
        }
        if (!isDone && arguments.length == 2) {
            for (Compilation compilation : areAllKnown ? usersOf(List.copyOf(affected.keySet()), all) : all) {
                deleteClasses(compilation);
            }
        }
        System.exit(isDone ? 0 : 1);
    }

    private static boolean has(Compilation compilation, Path source) {
        return Files.exists(compilation.copyOf(source));
    }

    /** Several may share their sources and their output, and each take a part. The classes tell whose this is. */
    private static List<Compilation> compilersOf(Path source, List<Compilation> all) throws IOException {
        List<Compilation> candidates = all.stream().filter(compilation -> has(compilation, source)).toList();
        if (candidates.size() < 2) {
            return candidates;
        }
        var writers = new ArrayList<Compilation>();
        for (Compilation candidate : candidates) {
            Outline outline = Outline.of(candidate.copyOf(source));
            List<Path> classes = outline == null ? List.of() : classesOf(List.of(outline), candidate.output());
            if (!classes.isEmpty() && wrote(candidate, classes.get(0))) {
                writers.add(candidate);
            }
        }
        return candidates.stream()
                .filter(candidate -> writers.contains(candidate)
                        || writers.stream().noneMatch(other -> other.output().equals(candidate.output())))
                .toList();
    }

    private static boolean wrote(Compilation compilation, Path classFile) throws IOException {
        return compilation.classes.getOrDefault(classFile.toString(), 0L) == Compilation.timeOf(classFile);
    }

    private static boolean isOn(String classPath, Compilation compilation) {
        return List.of(classPath.split(":")).contains(compilation.output().toString());
    }

    private static boolean repeat(Compilation compilation, List<Path> edits) throws IOException, InterruptedException {
        var outlines = new ArrayList<Outline>();
        for (Path edit : edits) {
            Outline outline = Outline.of(edit);
            if (outline == null || outline.types().isEmpty() || !outline.equals(Outline.of(compilation.copyOf(edit)))) {
                return false;
            }
            outlines.add(outline);
        }
        List<Path> old = classesOf(outlines, compilation.output());
        for (Path file : old) {
            if (!wrote(compilation, file) || hasOwnSource(file, edits)) {
                return false;
            }
        }
        Path made = Files.createTempDirectory("classes");
        if (old.isEmpty() || !compile(compilation, edits, made)) {
            return false;
        }
        for (Path file : old) {
            Files.delete(file);
        }
        for (Path file : classesOf(outlines, made)) {
            Path target = compilation.output().resolve(made.relativize(file));
            Files.move(file, target, StandardCopyOption.REPLACE_EXISTING);
            compilation.classes.put(target.toString(), Compilation.timeOf(target));
        }
        compilation.save();
        return true;
    }

    /** A top-level class called `Order$Line` only looks as if it were inside `Order`. */
    private static boolean hasOwnSource(Path classFile, List<Path> edits) {
        String source = classFile.getFileName().toString().replace(".class", ".java");
        return edits.stream().map(edit -> edit.resolveSibling(source)).anyMatch(file -> Files.exists(file) && !edits.contains(file));
    }

    private static List<Path> classesOf(List<Outline> outlines, Path folder) throws IOException {
        return Compilation.filesIn(folder, ".class").stream()
                .filter(file -> outlines.stream().anyMatch(outline -> outline.makes(folder.relativize(file))))
                .toList();
    }

    /** Into a folder of its own, since a processor that sees only these files would write a partial index. */
    private static boolean compile(Compilation compilation, List<Path> edits, Path folder)
            throws IOException, InterruptedException {
        var command = new ArrayList<>(List.of(compilation.javac));
        command.addAll(QUICK_START);
        command.addAll(compilation.arguments);
        for (String option : List.of("-d", "-s", "-h")) {
            if (command.contains(option)) {
                command.set(command.indexOf(option) + 1, folder.toString());
            }
        }
        command.add("-implicit:none");
        edits.forEach(edit -> command.add(edit.toString()));
        // The build tool reports an error, in its own words.
        var javac = new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(ProcessBuilder.Redirect.DISCARD);
        return javac.start().waitFor() == 0;
    }

    /** These compilations, and each that has the classes of one of them on its paths. */
    private static List<Compilation> usersOf(List<Compilation> changed, List<Compilation> all) {
        var found = new ArrayList<>(changed);
        for (int at = 0; at < found.size(); at++) {
            String output = found.get(at).output().toString();
            all.stream()
                    .filter(compilation -> !found.contains(compilation)
                            && compilation.arguments.stream().anyMatch(word -> word.contains(output)))
                    .toList()
                    .forEach(found::add);
        }
        return found;
    }

    private static void deleteClasses(Compilation compilation) throws IOException {
        var files = new ArrayList<>(compilation.classes.keySet().stream().map(Path::of).toList());
        if (compilation.option("-s") != null) {
            files.addAll(Compilation.filesIn(Path.of(compilation.option("-s")), ".java"));
        }
        for (Path file : files) {
            Files.deleteIfExists(file);
        }
    }
}
