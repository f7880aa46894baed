package debugbroker.adapter;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.IllegalConnectorArgumentsException;
import java.io.IOException;
import java.nio.file.Path;

/**
 * A debug adapter for one JVM, which waits for it on a loopback port. Arguments: that port, the JVM's process
 * id, and the broker's Unix socket.
 */
public final class Main {
    private Main() {}

    public static void main(String[] arguments) throws IOException, IllegalConnectorArgumentsException {
        VirtualMachine vm = attach(arguments[0]);
        long pid = Long.parseLong(arguments[1]);
        new Server(vm, pid, new Wire(Path.of(arguments[2]))).serve();
        try {
            // Left alone, a JVM that still runs would start another adapter and wait for it.
            vm.exit(1);
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    private static VirtualMachine attach(String port) throws IOException, IllegalConnectorArgumentsException {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(each -> each.name().equals("com.sun.jdi.SocketAttach"))
                .findFirst()
                .orElseThrow();
        var options = connector.defaultArguments();
        options.get("hostname").setValue("127.0.0.2");
        options.get("port").setValue(port);
        return connector.attach(options);
    }
}
