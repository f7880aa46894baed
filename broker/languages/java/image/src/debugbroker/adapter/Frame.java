package debugbroker.adapter;

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import java.util.List;

/** Outlives JDI's own frames, which any call into the program makes invalid. */
record Frame(ThreadReference thread, int depth) {
    StackFrame live() {
        return Jdi.ask(() -> thread.frame(depth));
    }

    /** Null for code that was compiled without their names. */
    List<LocalVariable> locals() {
        try {
            return live().visibleVariables().stream()
                    .filter(variable -> !variable.name().startsWith("$") || variable.name().startsWith("$this"))
                    .filter(variable -> !variable.name().contains("$iv"))
                    .sorted()
                    .toList();
        } catch (AbsentInformationException absent) {
            return null;
        }
    }
}
