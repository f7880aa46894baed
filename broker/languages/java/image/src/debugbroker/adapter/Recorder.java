package debugbroker.adapter;

import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.Location;
import com.sun.jdi.VirtualMachine;
import java.util.List;

/** Keeps the recorder, which stays in a program after a pause has ended its recording, out of the way. */
final class Recorder {
    static final String PACKAGE = "debugbroker.recorder.";

    private final VirtualMachine vm;
    private ClassType held;

    Recorder(VirtualMachine vm) {
        this.vm = vm;
    }

    /** How many frames at the top of the stack are the recorder's, or of what it has called. */
    static int framesIn(List<Location> stack) {
        int count = stack.size();
        while (count > 0 && !stack.get(count - 1).declaringType().name().startsWith(PACKAGE)) {
            count--;
        }
        return count;
    }

    /** A stopped thread may have the recorder's lock, for which an expression's calls would wait. */
    void hold() {
        for (var type : vm.classesByName(PACKAGE + "Hooks")) {
            if (type.isInitialized() && type.getValue(type.fieldByName("isOn")).equals(vm.mirrorOf(true))) {
                held = (ClassType) type;
                turn(false);
            }
        }
    }

    void release() {
        if (held != null) {
            turn(true);
            held = null;
        }
    }

    private void turn(boolean isOn) {
        Field field = held.fieldByName("isOn");
        Jdi.ask(() -> {
            held.setValue(field, vm.mirrorOf(isOn));
            return null;
        });
    }
}
