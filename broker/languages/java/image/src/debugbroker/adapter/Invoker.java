package debugbroker.adapter;

import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.InterfaceType;
import com.sun.jdi.InvalidTypeException;
import com.sun.jdi.InvocationException;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectCollectedException;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.event.Event;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.MethodEntryRequest;
import debugbroker.expressions.EvaluationError;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Calls methods in the program, with every other thread left as it is. */
final class Invoker {
    private static final int ALONE = ObjectReference.INVOKE_SINGLE_THREADED;
    private static final int WAKING_SECONDS = 5;

    /** What the called code threw. */
    static final class Thrown extends RuntimeException {
        private static final long serialVersionUID = 1;
        final transient ObjectReference exception;

        Thrown(ObjectReference exception) {
            super(exception.referenceType().name());
            this.exception = exception;
        }
    }

    private final VirtualMachine vm;
    private final Set<ThreadReference> inCall = ConcurrentHashMap.newKeySet();
    private final Queue<ObjectReference> kept = new ConcurrentLinkedQueue<>();
    private volatile ThreadReference borrowed;
    private volatile boolean isAborted;

    Invoker(VirtualMachine vm) {
        this.vm = vm;
    }

    /** Without a receiver, a static method or a constructor. */
    Value call(
            ThreadReference thread, ObjectReference receiver, Method method,
            List<? extends Value> arguments) {
        try {
            try {
                return callOn(thread, receiver, method, arguments);
            } catch (IncompatibleThreadStateException notAtAnEvent) {
                return callOn(borrow(), receiver, method, arguments);
            }
        } catch (ClassNotLoadedException absent) {
            load(thread, absent.className(), method.declaringType().classLoader());
            return call(thread, receiver, method, arguments);
        } catch (InvocationException thrown) {
            checkNotAborted();
            throw new Thrown(keep(thrown::exception));
        } catch (IncompatibleThreadStateException | InvalidTypeException refused) {
            throw new EvaluationError("The JVM refused to call " + method.name() + ": " + refused);
        }
    }

    /** A method of one of the JDK's classes. */
    Value call(
            ThreadReference thread, ObjectReference receiver, String method, String signature,
            Value... given) {
        int dot = method.lastIndexOf('.');
        ReferenceType owner = load(thread, method.substring(0, dot), null);
        Method found = owner.methodsByName(method.substring(dot + 1), signature).get(0);
        return call(thread, receiver, found, Arrays.asList(given));
    }

    /** The class as that loader sees it, initialised. The name may be an array's. */
    ReferenceType load(ThreadReference thread, String name, ObjectReference loader) {
        if (loader == null) {
            for (ReferenceType type : vm.classesByName(name)) {
                if (type.classLoader() == null && type.isInitialized()) {
                    return type;
                }
            }
        }
        Value binaryName = keep(() -> vm.mirrorOf(Jdi.binaryName(name)));
        String signature = "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;";
        Value loaded = call(
                thread, null, "java.lang.Class.forName", signature, binaryName, vm.mirrorOf(true), loader);
        return ((ClassObjectReference) loaded).reflectedType();
    }

    /** Makes an object, and saves it from the collector until the program goes on. */
    <T extends Value> T keep(Supplier<T> maker) {
        T value = maker.get();
        if (value instanceof ObjectReference object) {
            object.disableCollection();
            kept.add(object);
        }
        return value;
    }

    void release() {
        borrowed = null;
        isAborted = false;
        for (ObjectReference object = kept.poll(); object != null; object = kept.poll()) {
            try {
                object.enableCollection();
            } catch (ObjectCollectedException gone) {
                continue;
            }
        }
    }

    boolean isInCall(ThreadReference thread) {
        return inCall.contains(thread);
    }

    /** An evaluation begins, which an earlier `abort` was not meant for. */
    void begin() {
        isAborted = false;
    }

    void checkNotAborted() {
        if (isAborted) {
            throw new EvaluationError("interrupted");
        }
    }

    /** Has the call throw, even if it waits. No exception can be made now, but the JVM keeps spares. */
    void abort() {
        isAborted = true;
        for (ThreadReference thread : inCall) {
            ObjectReference spare = vm.classesByName("java.lang.OutOfMemoryError").get(0).instances(1).get(0);
            Jdi.ask(() -> {
                thread.stop(spare);
                return null;
            });
        }
    }

    /** Whether the event is that of a thread being borrowed, which must stay where it is. */
    boolean claims(Event event) {
        EventRequest request = event.request();
        if (request != null && request.getProperty(Invoker.class) instanceof CompletableFuture<?> woken) {
            vm.eventRequestManager().deleteEventRequest(request);
            woken.complete(null);
            return true;
        }
        return false;
    }

    private Value callOn(
            ThreadReference thread, ObjectReference receiver, Method method, List<? extends Value> given)
            throws ClassNotLoadedException, IncompatibleThreadStateException, InvalidTypeException,
                   InvocationException {
        // A call undoes one suspension, and a thread whose own stop is waiting its turn has two.
        int extra = thread.suspendCount() - 1;
        for (int left = extra; left > 0; left--) {
            thread.resume();
        }
        inCall.add(thread);
        try {
            Value result;
            if (method.declaringType() instanceof ClassType type && method.isConstructor()) {
                result = type.newInstance(thread, method, given, ALONE);
            } else if (!method.isStatic()) {
                result = receiver.invokeMethod(thread, method, given, ALONE);
            } else if (method.declaringType() instanceof InterfaceType type) {
                result = type.invokeMethod(thread, method, given, ALONE);
            } else {
                result = ((ClassType) method.declaringType()).invokeMethod(thread, method, given, ALONE);
            }
            return keep(() -> result);
        } finally {
            inCall.remove(thread);
            for (int left = extra; left > 0; left--) {
                thread.suspend();
            }
        }
    }

    /**
     * The JVM runs a call only on a thread that an event has suspended, and after a pause there is none. The
     * JDK's cleaner thread takes no harm from an interrupt, and entering its next method is such an event.
     */
    private ThreadReference borrow() {
        if (borrowed == null) {
            ThreadReference cleaner = vm.allThreads().stream()
                    .filter(thread -> thread.name().equals("Common-Cleaner"))
                    .findFirst()
                    .orElseThrow(() -> new EvaluationError("A call needs a stop at a breakpoint or a step."));
            var woken = new CompletableFuture<Void>();
            MethodEntryRequest request = vm.eventRequestManager().createMethodEntryRequest();
            request.addThreadFilter(cleaner);
            request.addClassFilter("java.lang.ref.ReferenceQueue");
            request.putProperty(Invoker.class, woken);
            request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
            request.enable();
            inCall.add(cleaner);
            try {
                cleaner.interrupt();
                cleaner.resume();
                Jdi.ask(() -> woken.get(WAKING_SECONDS, TimeUnit.SECONDS));
            } finally {
                inCall.remove(cleaner);
            }
            borrowed = cleaner;
        }
        return borrowed;
    }
}
