package debugbroker.expressions;

import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The objects that an expression works on: seen from outside through JDI, or from inside by reflection.
 *
 * <p>A value is null, a boxed primitive that stands for the primitive, a String that the program does not
 * hold yet, a {@link Lambda}, or a {@link Ref}. A machine is only given null, primitives and Refs, already
 * converted to the type that it asked for. Types go by name: {@code int}, {@code a.B$C}, {@code a.B[]}.
 */
public interface Machine {
    /** The result of a void method or a statement. */
    Object NOTHING = new Object();

    record Ref(Object handle) {}

    /** A variable, field or element. */
    record Slot(String type, Supplier<Object> reader, Consumer<Object> writer) {}

    record Routine(
            List<String> parameters,
            boolean isStatic,
            boolean isVarargs,
            BiFunction<Ref, List<Object>, Object> body) {}

    /** A method reference has no arity of its own: -1. */
    record Lambda(int arity, Function<List<Object>, Object> body) {}

    interface Kind {
        String name();

        /** The superclass first, then the interfaces. */
        List<Kind> parents();

        /** One that it declares itself, or null. Without an owner, only a static field is found. */
        Slot field(String name, Ref owner);

        /** Those that it declares itself. Constructors are called {@code <init>}. */
        List<Routine> routines(String name);

        Ref classObject();
    }

    /** Null if there is no such class. */
    Kind findKind(String name);

    Kind kindOf(Ref object);

    Ref newString(String text);

    /** Null if it is not a string. */
    String text(Ref object);

    Ref box(Object primitive);

    /** Null if it is not a boxed primitive. */
    Object unbox(Ref object);

    Ref newArray(String elementType, int length);

    int length(Ref array);

    Slot element(Ref array, int index);

    boolean sameObject(Ref one, Ref other);

    /** How many parameters its one abstract method has, or -1 if it is not a functional interface. */
    int functionalArity(String type);

    Ref implement(String type, Lambda lambda);

    /** Lets a loop be ended from outside. */
    default void checkNotAborted() {}
}
