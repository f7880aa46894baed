package debugbroker.adapter;

import com.sun.jdi.PathSearchingVirtualMachine;
import com.sun.jdi.VirtualMachine;
import java.io.IOException;
import java.io.InputStream;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/** The program's class files. The adapter shares its disk. */
final class ClassPath {
    private final List<Path> entries;
    private final URLClassLoader finder;
    private final Platform platform;
    private final Map<String, Optional<ClassFile>> files = new ConcurrentHashMap<>();

    ClassPath(VirtualMachine vm) throws MalformedURLException {
        var paths = (PathSearchingVirtualMachine) vm;
        entries = paths.classPath().stream().map(Path.of(paths.baseDirectory())::resolve).toList();
        var urls = new ArrayList<URL>();
        for (Path entry : entries) {
            urls.add(entry.toUri().toURL());
        }
        finder = new URLClassLoader(urls.toArray(URL[]::new), null);
        platform = new Platform(vm);
    }

    /** Empty for a class that is generated, or comes through a class loader of the program's own. */
    Optional<ClassFile> find(String className) {
        return files.computeIfAbsent(className, name -> {
            try (InputStream in = open(name.replace('.', '/') + ".class")) {
                return in == null ? Optional.empty() : Optional.of(new ClassFile(in.readAllBytes()));
            } catch (IOException unreadable) {
                return Optional.empty();
            }
        });
    }

    private InputStream open(String file) throws IOException {
        URL own = finder.findResource(file);
        if (own != null) {
            return own.openStream();
        }
        Optional<Path> ofJdk = platform.find(file);
        return ofJdk.isPresent() ? Files.newInputStream(ofJdk.get()) : null;
    }

    /** The lines of a source file that have code, if it was compiled into a folder. */
    TreeSet<Integer> linesOf(Path source) {
        var lines = new TreeSet<Integer>();
        String name = source.getFileName().toString();
        String folder = Sources.packageOf(source).replace('.', '/');
        for (Path packageFolder :
             entries.stream().map(entry -> entry.resolve(folder)).filter(Files::isDirectory).toList()) {
            try (DirectoryStream<Path> classes = Files.newDirectoryStream(packageFolder, "*.class")) {
                for (Path file : classes) {
                    var compiled = new ClassFile(Files.readAllBytes(file));
                    if (name.equals(compiled.sourceName)) {
                        lines.addAll(compiled.lines);
                    }
                }
            } catch (IOException unreadable) {
                return new TreeSet<>();
            }
        }
        return lines;
    }
}
