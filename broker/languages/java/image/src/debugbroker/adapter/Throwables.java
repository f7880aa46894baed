package debugbroker.adapter;

import com.sun.jdi.ClassType;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import debugbroker.expressions.EvaluationError;
import java.util.ArrayList;
import java.util.List;

/** An exception's type and message, with those of its causes. */
record Throwables(Invoker invoker, Sources sources) {
    private static final int MOST_CAUSES = 4;

    String describe(ObjectReference exception, ThreadReference thread) {
        var lines = new ArrayList<String>();
        for (ObjectReference cause = exception; cause != null && lines.size() < MOST_CAUSES;
             cause = causeOf(cause)) {
            String type = cause.referenceType().name();
            lines.add(
                    message(cause, thread) instanceof StringReference text ? type + ": " + Scalars.plain(text)
                                                                          : type);
        }
        return String.join("\ncaused by ", lines);
    }

    private static ObjectReference causeOf(ObjectReference exception) {
        Value cause = Jdi.field(exception, "cause");
        return exception.equals(cause) ? null : (ObjectReference) cause;
    }

    /** NullPointerException and JUnit work theirs out on demand. The project's own code is not run. */
    private Value message(ObjectReference exception, ThreadReference thread) {
        Method getter = ((ClassType) exception.referenceType())
                .concreteMethodByName("getMessage", "()Ljava/lang/String;");
        if (getter.declaringType().name().equals("java.lang.Throwable")
            || sources.of(getter.location()) != null) {
            return Jdi.field(exception, "detailMessage");
        }
        try {
            return invoker.call(thread, exception, getter, List.of());
        } catch (Invoker.Thrown | EvaluationError failed) {
            return Jdi.field(exception, "detailMessage");
        }
    }
}
