package debugbroker.recorder;

import debugbroker.recorder.rewriting.Transformer;
import debugbroker.recorder.values.Fields;
import debugbroker.recorder.values.Previews;
import java.lang.instrument.Instrumentation;
import java.nio.ByteBuffer;

/** Starts the recorder. Its jar is on the boot class path, where every class loader and module finds it. */
public final class Agent {
    // The JDK's are those that it loads beneath the recorder once code is hot, or as an overflow passes through.
    private static final String[] NEEDED_LATER = {
        Endings.class.getName(), Items.class.getName(), Identities.class.getName(), Identities.Entry.class.getName(),
        "java.lang.reflect.InvocationTargetException", "java.nio.channels.ClosedByInterruptException",
        "java.lang.SecurityException", "java.lang.IllegalAccessException",
        "java.lang.invoke.WrongMethodTypeException", "java.lang.invoke.MethodHandle$1",
        "jdk.internal.foreign.MemorySessionImpl",
        "jdk.internal.misc.ScopedMemoryAccess$Scope", "jdk.internal.misc.ScopedMemoryAccess$Scope$ScopedAccessError",
        "jdk.internal.misc.ScopedMemoryAccess$ScopedAccessError"};

    private Agent() {}

    public static void premain(String unused, Instrumentation instrumentation) {
        String given = System.getenv("DEBUG_BROKER_RECORDING");
        // A JVM that inherits its parent's options may be given the agent twice.
        if (given == null || Recorder.log != null) {
            return;
        }
        Options options = new Options(given);
        Fields.use(instrumentation);
        rehearse();
        Recorder.log = new EventLog(options);
        Hooks.isOn = true;
        // A transformer that can retransform comes after JaCoCo's, which knows a class by its original bytes.
        instrumentation.addTransformer(new Transformer(options), true);
    }

    /** A class that is first needed on a full stack fails to initialise, or makes the JVM print a complaint. */
    private static void rehearse() {
        for (String name : NEEDED_LATER) {
            try {
                Class.forName(name);
            } catch (ClassNotFoundException ofAnotherVersion) {
                continue;
            }
        }
        Previews.rehearse();
        EventLog.unmap(ByteBuffer.allocateDirect(1));
    }
}
