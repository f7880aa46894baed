package debugbroker.adapter;

import com.sun.jdi.StringReference;
import com.sun.jdi.VirtualMachine;
import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The class files of the program's JDK, which may be another version than the adapter's. */
final class Platform {
    private static final URI MODULES = URI.create("jrt:/");

    private final VirtualMachine vm;
    private List<Path> roots;

    Platform(VirtualMachine vm) {
        this.vm = vm;
    }

    synchronized Optional<Path> find(String file) throws IOException {
        if (roots == null) {
            roots = new ArrayList<>();
            open();
        }
        return roots.stream().map(root -> root.resolve(file)).filter(Files::exists).findFirst();
    }

    private void open() throws IOException {
        if (vm.version().equals(System.getProperty("java.version"))) {
            addModules(FileSystems.getFileSystem(MODULES).getPath("/modules"));
            return;
        }
        // Java 8 has jars.
        for (String entry : staticText("sun.misc.Launcher", "bootClassPath").orElse("").split(":")) {
            if (Files.isRegularFile(Path.of(entry))) {
                roots.add(FileSystems.newFileSystem(Path.of(entry)).getPath("/"));
            }
        }
        Optional<String> home = staticText("jdk.internal.util.StaticProperty", "JAVA_HOME");
        if (roots.isEmpty() && home.isPresent()) {
            addModules(FileSystems.newFileSystem(MODULES, Map.of("java.home", home.get())).getPath("/modules"));
        }
    }

    private Optional<String> staticText(String className, String name) {
        return vm.classesByName(className).stream().findFirst()
                .map(type -> type.fieldByName(name))
                .map(field -> ((StringReference) field.declaringType().getValue(field)))
                .map(StringReference::value);
    }

    private void addModules(Path folder) throws IOException {
        try (Stream<Path> modules = Files.list(folder)) {
            modules.forEach(roots::add);
        }
    }
}
