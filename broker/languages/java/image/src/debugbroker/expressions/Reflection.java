package debugbroker.expressions;

import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** The program's objects as seen from inside it, where the program's own code can call a lambda. */
record Reflection(ClassLoader loader) implements Machine {
    private static final List<Class<?>> PRIMITIVES =
            List.of(boolean.class, char.class, byte.class, short.class, int.class, long.class, float.class,
                    double.class);

    private interface Access {
        Object run() throws ReflectiveOperationException;
    }

    record Loaded(Class<?> type) implements Kind {
        @Override
        public String name() {
            return type.getTypeName();
        }

        @Override
        public List<Kind> parents() {
            return Stream.concat(Stream.ofNullable(type.getSuperclass()), Arrays.stream(type.getInterfaces()))
                    .<Kind>map(Loaded::new)
                    .toList();
        }

        @Override
        public Slot field(String name, Ref owner) {
            for (Field field : type.getDeclaredFields()) {
                boolean isThere = owner != null || Modifier.isStatic(field.getModifiers());
                if (isThere && field.getName().equals(name) && field.trySetAccessible()) {
                    return new Slot(
                            field.getType().getTypeName(),
                            () -> wrap(attempt(() -> field.get(unwrap(owner))), field.getType()),
                            value -> attempt(() -> {
                                field.set(unwrap(owner), unwrap(value));
                                return null;
                            }));
                }
            }
            return null;
        }

        /** A method of one of the JDK's hidden classes is left to the public type that declares it too. */
        @Override
        public List<Routine> routines(String name) {
            Stream<? extends Executable> named = name.equals(Calls.CONSTRUCTOR)
                    ? Arrays.stream(type.getDeclaredConstructors())
                    : Arrays.stream(type.getDeclaredMethods()).filter(method -> method.getName().equals(name));
            return named.filter(Executable::trySetAccessible).map(Reflection::routine).toList();
        }

        @Override
        public Ref classObject() {
            return new Ref(type);
        }
    }

    static Object wrap(Object value, Class<?> type) {
        return type == void.class ? NOTHING : value == null || type.isPrimitive() ? value : new Ref(value);
    }

    static Object unwrap(Object value) {
        return value instanceof Ref object ? object.handle() : value;
    }

    @Override
    public Kind findKind(String name) {
        Class<?> type = find(name);
        return type == null ? null : new Loaded(type);
    }

    @Override
    public Kind kindOf(Ref object) {
        return new Loaded(object.handle().getClass());
    }

    @Override
    public Ref newString(String text) {
        return new Ref(text);
    }

    @Override
    public String text(Ref object) {
        return object.handle() instanceof String text ? text : null;
    }

    @Override
    public Ref box(Object primitive) {
        return new Ref(primitive);
    }

    @Override
    public Object unbox(Ref object) {
        return Primitives.typeOf(object.handle()) == null ? null : object.handle();
    }

    @Override
    public Ref newArray(String elementType, int length) {
        return new Ref(Array.newInstance(find(elementType), length));
    }

    @Override
    public int length(Ref array) {
        return Array.getLength(array.handle());
    }

    @Override
    public Slot element(Ref array, int index) {
        Class<?> type = array.handle().getClass().getComponentType();
        return new Slot(
                type.getTypeName(),
                () -> wrap(Array.get(array.handle(), index), type),
                value -> Array.set(array.handle(), index, unwrap(value)));
    }

    @Override
    public boolean sameObject(Ref one, Ref other) {
        return one.handle() == other.handle();
    }

    @Override
    public int functionalArity(String name) {
        Class<?> type = find(name);
        if (type == null || !type.isInterface()) {
            return -1;
        }
        List<Method> open = Arrays.stream(type.getMethods())
                .filter(method -> Modifier.isAbstract(method.getModifiers()) && !method.getName().equals("equals"))
                .toList();
        return open.stream().map(Method::getName).distinct().count() == 1 ? open.get(0).getParameterCount()
                                                                          : -1;
    }

    @Override
    public Ref implement(String name, Lambda lambda) {
        InvocationHandler handler = (proxy, method, given) -> {
            if (method.isDefault()) {
                return InvocationHandler.invokeDefault(proxy, method, given);
            }
            if (method.getDeclaringClass() == Object.class) {
                return switch (method.getName()) {
                    case "equals" -> proxy == given[0];
                    case "hashCode" -> System.identityHashCode(proxy);
                    default -> "lambda";
                };
            }
            var arguments = new ArrayList<Object>();
            for (Class<?> parameter : method.getParameterTypes()) {
                arguments.add(wrap(given[arguments.size()], parameter));
            }
            Object result = lambda.body().apply(arguments);
            Class<?> wanted = method.getReturnType();
            return wanted == void.class ? null
                                        : unwrap(new Types(this).convert(result, wanted.getTypeName()));
        };
        Class<?> type = Objects.requireNonNull(find(name));
        return new Ref(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
    }

    private Class<?> find(String name) {
        if (name.endsWith("[]")) {
            Class<?> element = find(Types.elementOf(name));
            return element == null ? null : element.arrayType();
        }
        if (Primitives.isType(name)) {
            return PRIMITIVES.stream().filter(primitive -> primitive.getName().equals(name)).findFirst().orElseThrow();
        }
        try {
            return Class.forName(name, false, loader);
        } catch (ClassNotFoundException | LinkageError absent) {
            return null;
        }
    }

    private static Routine routine(Executable routine) {
        return new Routine(
                Arrays.stream(routine.getParameterTypes()).map(Class::getTypeName).toList(),
                Modifier.isStatic(routine.getModifiers()),
                routine.isVarArgs(),
                (receiver, values) -> attempt(() -> {
                    Object[] arguments = values.stream().map(Reflection::unwrap).toArray();
                    return routine instanceof Method method
                            ? wrap(method.invoke(unwrap(receiver), arguments), method.getReturnType())
                            : new Ref(((Constructor<?>) routine).newInstance(arguments));
                }));
    }

    private static Object attempt(Access access) {
        try {
            return access.run();
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause() instanceof EvaluationError inLambda
                    ? inLambda
                    : new EvaluationError(thrown.getCause().toString());
        } catch (ReflectiveOperationException refused) {
            throw new EvaluationError(refused.toString());
        }
    }
}
