package debugbroker.recorder.rewriting;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;

/** Reads class files, including those of a JDK that is newer than ASM. */
final class Classes {
    private static final int VERSION_AT = 7;
    // The format of what the recorder reads and writes has not changed since.
    private static final int NEWEST_KNOWN = Opcodes.V21;

    private Classes() {}

    static ClassReader readerOf(byte[] bytes) {
        if (bytes[VERSION_AT] <= NEWEST_KNOWN) {
            return new ClassReader(bytes);
        }
        byte[] older = bytes.clone();
        older[VERSION_AT] = NEWEST_KNOWN;
        return new ClassReader(older);
    }

    static byte[] withVersionOf(byte[] original, byte[] rewritten) {
        rewritten[VERSION_AT] = original[VERSION_AT];
        return rewritten;
    }

    static String sourceNameOf(ClassReader reader) {
        String[] found = {null};
        reader.accept(new ClassVisitor(Opcodes.ASM9) {
            @Override
            public void visitSource(String source, String debug) {
                found[0] = source;
            }
        }, ClassReader.SKIP_CODE);
        return found[0];
    }

    /** Reads a class without loading it. It is empty if there is no such file. */
    static ClassNode find(ClassLoader loader, String name) {
        ClassNode node = new ClassNode();
        try (InputStream in = loader.getResourceAsStream(name + ".class")) {
            if (in != null) {
                ByteArrayOutputStream bytes = new ByteArrayOutputStream();
                byte[] buffer = new byte[8192];
                for (int count = in.read(buffer); count > 0; count = in.read(buffer)) {
                    bytes.write(buffer, 0, count);
                }
                readerOf(bytes.toByteArray()).accept(node, ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
            }
            return node;
        } catch (IOException unreadable) {
            return new ClassNode();
        }
    }
}
