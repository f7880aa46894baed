package debugbroker.adapter;

import com.sun.jdi.VirtualMachine;
import java.net.MalformedURLException;

/** The debugged JVM, and the parts that look after it. */
final class Program {
    final VirtualMachine vm;
    final Breakpoints breakpoints;
    final Steps steps;
    final Failures failures;
    final Threads threads;
    final TimeLimits timeLimits;
    final Recorder recorder;
    final Invoker invoker;
    final Evaluator evaluator;
    final Throwables throwables;
    final Variables variables = new Variables();

    Program(VirtualMachine vm, Wire wire, Sources sources) throws MalformedURLException {
        var classPath = new ClassPath(vm);
        this.vm = vm;
        breakpoints = new Breakpoints(vm, wire, sources, classPath);
        steps = new Steps(vm.eventRequestManager(), sources);
        failures = new Failures(vm.eventRequestManager(), sources, classPath);
        threads = new Threads(vm, sources);
        timeLimits = new TimeLimits(vm);
        recorder = new Recorder(vm);
        invoker = new Invoker(vm);
        evaluator = new Evaluator(invoker, sources);
        throwables = new Throwables(invoker, sources);
    }

    void forgetStop() {
        threads.forgetFrames();
        variables.forget();
        invoker.release();
    }
}
