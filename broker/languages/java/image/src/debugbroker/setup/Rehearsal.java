package debugbroker.setup;

import com.google.gson.Gson;
import com.google.gson.JsonParser;
import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import debugbroker.expressions.Snippet;
import java.nio.file.Path;
import java.util.Map;
import java.util.jar.JarFile;

/** Loads what the adapter will, so that the image's build can archive those classes for a quick start. */
public final class Rehearsal {
    private Rehearsal() {}

    public static void main(String[] arguments) throws Exception {
        var own = Path.of(Rehearsal.class.getProtectionDomain().getCodeSource().getLocation().toURI());
        try (var jar = new JarFile(own.toFile())) {
            for (var entry : jar.stream().filter(member -> member.getName().endsWith(".class")).toList()) {
                Class.forName(entry.getName().replace(".class", "").replace('/', '.'));
            }
        }
        Snippet.parse("items.get(0).price > 3 && name.equals(\"tea\")");
        JsonParser.parseString(new Gson().toJson(Map.of("seq", 1)));
        var connector = Bootstrap.virtualMachineManager().defaultConnector();
        var options = connector.defaultArguments();
        options.get("main").setValue("Absent");
        VirtualMachine vm = connector.launch(options);
        vm.eventQueue().remove();
        vm.allClasses().get(0).methods();
        vm.allThreads().get(0).frames();
        vm.exit(0);
    }
}
