package debugbroker.recorder;

import debugbroker.recorder.rewriting.Transformer;
import debugbroker.recorder.values.Fields;
import debugbroker.recorder.values.Previews;
import java.lang.instrument.Instrumentation;

/** Starts the recorder. Its jar is on the boot class path, where every class loader and module finds it. */
public final class Agent {
    private Agent() {}

    public static void premain(String unused, Instrumentation instrumentation) {
        String given = System.getenv("DEBUG_BROKER_RECORDING");
        // A JVM that inherits its parent's options may be given the agent twice.
        if (given == null || Recorder.log != null) {
            return;
        }
        Options options = new Options(given);
        Fields.use(instrumentation);
        Previews.rehearse();
        Recorder.log = new EventLog(options);
        Hooks.isOn = true;
        // A transformer that can retransform comes after JaCoCo's, which knows a class by its original bytes.
        instrumentation.addTransformer(new Transformer(options), true);
    }
}
