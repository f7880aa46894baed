package debugbroker.adapter;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.IllegalConnectorArgumentsException;
import java.io.IOException;
import java.nio.file.Path;

/**
 * A debug adapter for one JVM, which waits for it on a loopback port. Arguments: that port, the JVM's process
 * id, and the broker's Unix socket. With 0 for the id, the JVM is elsewhere and is left running.
 */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws IOException, IllegalConnectorArgumentsException {
        long pid = Long.parseLong(arguments[1]);
        VirtualMachine vm = attach(pid == 0 ? "127.0.0.1" : "127.0.0.2", arguments[0]);
        new Server(vm, pid, new Wire(Path.of(arguments[2]))).serve();
        try {
            // Left alone, a JVM that still runs would start another adapter and wait for it.
            if (pid != 0) {
                vm.exit(1);
            }
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    private static VirtualMachine attach(String host, String port)
            throws IOException, IllegalConnectorArgumentsException {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(candidate -> candidate.name().equals("com.sun.jdi.SocketAttach"))
                .findFirst()
                .orElseThrow();
        var options = connector.defaultArguments();
        options.get("hostname").setValue(host);
        options.get("port").setValue(port);
        return connector.attach(options);
    }
}
