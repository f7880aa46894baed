package debugbroker.packaging;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.commons.ClassRemapper;
import org.objectweb.asm.commons.Remapper;

/**
 * Copies the classes in one folder to another, with ASM moved into the recorder's package. On the boot class
 * path under its own name, it would take the place of a project's.
 */
public final class Relocation extends Remapper {
    public static void main(String[] arguments) throws IOException {
        var relocation = new Relocation();
        try (var files = Files.walk(Path.of(arguments[0]))) {
            for (Path file : files.filter(path -> path.toString().endsWith(".class")).toList()) {
                var reader = new ClassReader(Files.readAllBytes(file));
                var writer = new ClassWriter(0);
                reader.accept(new ClassRemapper(writer, relocation), 0);
                Path copy = Path.of(arguments[1], relocation.map(reader.getClassName()) + ".class");
                Files.createDirectories(copy.getParent());
                Files.write(copy, writer.toByteArray());
            }
        }
    }

    @Override
    public String map(String name) {
        return name.replace("org/objectweb/asm/", "debugbroker/recorder/asm/");
    }
}
