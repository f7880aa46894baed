package debugbroker.recorder.values;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads private fields. A module's package is opened to the recorder alone, so the program gains no access. */
public final class Fields {
    private static Instrumentation instrumentation;

    private static final ClassValue<Fields> OF_CLASS = new ClassValue<Fields>() {
        @Override
        protected Fields computeValue(Class<?> type) {
            return new Fields(type);
        }
    };

    /** Those that the program's own classes declare, the superclass's first. */
    final List<Field> shown = new ArrayList<>();
    /** Those that the JDK's classes declare. */
    private final Map<String, Field> inherited = new HashMap<>();

    private Fields(Class<?> type) {
        if (type.getSuperclass() != null) {
            Fields above = of(type.getSuperclass());
            shown.addAll(above.shown);
            inherited.putAll(above.inherited);
        }
        try {
            open(type);
            for (Field field : type.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())) {
                    field.setAccessible(true);
                    if (isPlatform(type)) {
                        inherited.put(field.getName(), field);
                    } else if (!field.isSynthetic() && field.getName().indexOf('$') < 0) {
                        shown.add(field);
                    }
                }
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unreadable) {
            // A field's type may be missing from the class path. The object is shown without this class's.
        }
    }

    public static void use(Instrumentation given) {
        instrumentation = given;
    }

    /** Calls a public method of one of the JDK's hidden classes. Null if it cannot. */
    public static Object call(Object receiver, String name) {
        try {
            open(receiver.getClass());
            Method method = receiver.getClass().getMethod(name);
            method.setAccessible(true);
            return method.invoke(receiver);
        } catch (ReflectiveOperationException | RuntimeException unavailable) {
            return null;
        }
    }

    static Fields of(Class<?> type) {
        return OF_CLASS.get(type);
    }

    static boolean isPlatform(Class<?> type) {
        return type.getClassLoader() == null || type.getName().startsWith("java.");
    }

    /** A field that a class of the JDK declares. Null if there is none. */
    static Object get(Object owner, String name) {
        Field field = owner == null ? null : of(owner.getClass()).inherited.get(name);
        return field == null ? null : read(field, owner);
    }

    static int number(Object owner, String name) {
        Object value = get(owner, name);
        return value == null ? 0 : ((Number) value).intValue();
    }

    static Object read(Field field, Object owner) {
        try {
            return field.get(owner);
        } catch (IllegalAccessException impossible) {
            throw new IllegalStateException(impossible);
        }
    }

    /** By reflection, since Java 8 has no modules. */
    private static void open(Class<?> type) throws ReflectiveOperationException {
        if (Modules.OF_CLASS == null) {
            return;
        }
        Object module = Modules.OF_CLASS.invoke(type);
        Object own = Modules.OF_CLASS.invoke(Fields.class);
        String name = type.getName().substring(0, Math.max(0, type.getName().lastIndexOf('.')));
        if (!(Boolean) Modules.IS_OPEN.invoke(module, name, own)) {
            Modules.REDEFINE.invoke(instrumentation, module, Collections.emptySet(), Collections.emptyMap(),
                    Collections.singletonMap(name, Collections.singleton(own)), Collections.emptySet(),
                    Collections.emptyMap());
        }
    }

    private static final class Modules {
        static final Method OF_CLASS = find(Class.class, "getModule");
        static final Class<?> MODULE = OF_CLASS == null ? Object.class : OF_CLASS.getReturnType();
        static final Method IS_OPEN = find(MODULE, "isOpen", String.class, MODULE);
        static final Method REDEFINE = find(
                Instrumentation.class, "redefineModule", MODULE, Set.class, Map.class, Map.class, Set.class, Map.class);

        private static Method find(Class<?> owner, String name, Class<?>... parameters) {
            try {
                return owner.getMethod(name, parameters);
            } catch (NoSuchMethodException onJava8) {
                return null;
            }
        }
    }
}
