package debugbroker.recorder.rewriting;

import debugbroker.recorder.Hooks;
import debugbroker.recorder.Options;
import debugbroker.recorder.Recorder;
import java.lang.instrument.ClassFileTransformer;
import java.net.URL;
import java.security.ProtectionDomain;
import java.util.HashSet;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.analysis.AnalyzerException;

/** Instruments each wanted class as it is loaded. Only the code of its methods changes. */
public final class Transformer implements ClassFileTransformer {
    private final Workspace workspace;
    private final Selection selection;

    public Transformer(Options options) {
        workspace = new Workspace(options.root);
        selection = new Selection(options);
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (loader == null || name == null || !Recorder.isOn() || name.startsWith("debugbroker/")) {
            return null;
        }
        URL location = domain == null || domain.getCodeSource() == null ? null : domain.getCodeSource().getLocation();
        String origin = location == null ? "unknown" : location.getPath().replace("%20", " ");
        boolean isWantedLibrary = selection.mayTakeLibrary(name, origin);
        if (!isWantedLibrary && !workspace.mayHave(name)) {
            return null;
        }
        try {
            ClassReader reader = Classes.readerOf(bytes);
            String fileName = Classes.sourceNameOf(reader);
            String packageName = name.substring(0, Math.max(0, name.lastIndexOf('/')));
            SourceFile own = workspace.find(packageName, fileName, origin);
            if (fileName == null || !(own == null ? isWantedLibrary : selection.mayTakeOwn(own))) {
                return null;
            }
            // A loader such as OSGi's may hide the boot class path.
            Class.forName(Hooks.class.getName(), false, loader);
            SourceFile file = own != null ? own : new SourceFile(packageName + "/" + fileName);
            String home = own == null ? origin : Selection.WORKSPACE;
            return Classes.withVersionOf(bytes, rewrite(reader, loader, file, home));
        } catch (ClassNotFoundException | RuntimeException | StackOverflowError fault) {
            Recorder.note("the class " + name.replace('/', '.') + " is not recorded: " + fault);
            return null;
        }
    }

    /** A method that grows past the JVM's limit is tried again with only its lines, and then left as it is. */
    private byte[] rewrite(ClassReader reader, ClassLoader loader, SourceFile file, String home) {
        Set<String> withoutValues = new HashSet<>();
        Set<String> untouched = new HashSet<>();
        while (true) {
            ClassNode node = new ClassNode();
            reader.accept(node, ClassReader.EXPAND_FRAMES);
            Subject subject = new Subject(node, loader, file, home);
            for (MethodNode method : node.methods) {
                String key = method.name + method.desc;
                if (subject.isWritten(method) && !untouched.contains(key)) {
                    instrument(subject, method, !withoutValues.contains(key));
                }
            }
            try {
                ClassWriter writer = new ClassWriter(reader, 0);
                node.accept(writer);
                return writer.toByteArray();
            } catch (MethodTooLargeException large) {
                String key = large.getMethodName() + large.getDescriptor();
                boolean isFirstTry = withoutValues.add(key);
                if (!isFirstTry && !untouched.add(key)) {
                    throw large;
                }
                Recorder.note(subject.names.ofClass() + "." + large.getMethodName() + " is too large to record"
                        + (isFirstTry ? " with its values" : " at all"));
            }
        }
    }

    private void instrument(Subject subject, MethodNode method, boolean logsValues) {
        try {
            new MethodRewriter(subject, method, logsValues).rewrite(selection);
        } catch (AnalyzerException | IndexOutOfBoundsException unusual) {
            Recorder.note(subject.names.of(method) + " is not recorded: " + unusual.getMessage());
        }
    }
}
