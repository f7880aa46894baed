package debugbroker.adapter;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ArrayType;
import com.sun.jdi.ClassLoaderReference;
import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.InterfaceType;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.VoidValue;
import debugbroker.expressions.EvaluationError;
import debugbroker.expressions.Machine;
import debugbroker.expressions.Primitives;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The program's objects as seen through JDI. Reading a field or an element runs no code. */
record Mirrors(VirtualMachine vm, Invoker invoker, ThreadReference thread, ClassLoaderReference loader)
        implements Machine {
    private interface Write {
        void run() throws Exception;
    }

    record Mirrored(Mirrors machine, ReferenceType type) implements Kind {
        @Override
        public String name() {
            return type.name();
        }

        @Override
        public List<Kind> parents() {
            var parents = new ArrayList<ReferenceType>();
            if (type instanceof ClassType kind) {
                parents.add(kind.superclass());
                parents.addAll(kind.interfaces());
            } else if (type instanceof InterfaceType kind) {
                parents.addAll(kind.superinterfaces());
            } else {
                parents.addAll(machine.vm.classesByName("java.lang.Object"));
            }
            return parents.stream().filter(Objects::nonNull).map(machine::kind).toList();
        }

        @Override
        public Slot field(String name, Ref owner) {
            return type.fields().stream()
                    .filter(field -> field.name().equals(name) && (field.isStatic() || owner != null))
                    .findFirst()
                    .map(field -> machine.slot(field, field.isStatic() ? null : object(owner)))
                    .orElse(null);
        }

        @Override
        public List<Routine> routines(String name) {
            return type.methods()
                    .stream()
                    .filter(method -> method.name().equals(name))
                    .map(machine::routine)
                    .toList();
        }

        @Override
        public Ref classObject() {
            return new Ref(type.classObject());
        }
    }

    static Object fromJdi(Value value) {
        if (value instanceof PrimitiveValue primitive) {
            return switch (primitive.type().name()) {
                case "boolean" -> (Object) primitive.booleanValue();
                case "char" -> (Object) primitive.charValue();
                case "byte" -> (Object) primitive.byteValue();
                case "short" -> (Object) primitive.shortValue();
                case "int" -> (Object) primitive.intValue();
                case "long" -> (Object) primitive.longValue();
                case "float" -> (Object) primitive.floatValue();
                default -> (Object) primitive.doubleValue();
            };
        }
        return value == null ? null : value instanceof VoidValue ? NOTHING : new Ref(value);
    }

    Value toJdi(Object value) {
        if (Primitives.typeOf(value) == null) {
            return value == NOTHING ? vm.mirrorOfVoid() : object((Ref) value);
        }
        return switch (Primitives.typeOf(value)) {
            case "boolean" -> vm.mirrorOf((boolean) value);
            case "char" -> vm.mirrorOf((char) value);
            case "byte" -> vm.mirrorOf((byte) value);
            case "short" -> vm.mirrorOf((short) value);
            case "int" -> vm.mirrorOf((int) value);
            case "long" -> vm.mirrorOf((long) value);
            case "float" -> vm.mirrorOf((float) value);
            default -> vm.mirrorOf((double) value);
        };
    }

    static ObjectReference object(Ref object) {
        return object == null ? null : (ObjectReference) object.handle();
    }

    Kind kind(ReferenceType type) {
        return new Mirrored(this, type);
    }

    Slot slot(Frame frame, LocalVariable local) {
        return new Slot(
                local.typeName(),
                () -> fromJdi(frame.live().getValue(local)),
                value -> write(loader, () -> frame.live().setValue(local, toJdi(value))));
    }

    @Override
    public Kind findKind(String name) {
        for (ReferenceType loaded : vm.classesByName(name)) {
            if (loaded.isInitialized() && (loaded.classLoader() == null || loaded.classLoader().equals(loader))) {
                return kind(loaded);
            }
        }
        try {
            return kind(invoker.load(thread, name, loader));
        } catch (Invoker.Thrown absent) {
            return vm.classesByName(name).stream().filter(ReferenceType::isPrepared).findAny().map(this::kind)
                    .orElse(null);
        }
    }

    @Override
    public Kind kindOf(Ref object) {
        return kind(object(object).referenceType());
    }

    @Override
    public Ref newString(String text) {
        return new Ref(invoker.keep(() -> vm.mirrorOf(text)));
    }

    @Override
    public String text(Ref object) {
        return object.handle() instanceof StringReference string ? string.value() : null;
    }

    @Override
    public Ref box(Object primitive) {
        Value value = toJdi(primitive);
        String box = primitive.getClass().getName();
        String signature = "(" + value.type().signature() + ")L" + box.replace('.', '/') + ";";
        return new Ref(invoker.call(thread, null, box + ".valueOf", signature, value));
    }

    @Override
    public Object unbox(Ref object) {
        boolean isBox = Primitives.isBoxType(object(object).referenceType().name());
        return isBox ? fromJdi(Jdi.field(object(object), "value")) : null;
    }

    @Override
    public Ref newArray(String elementType, int length) {
        if (length < 0) {
            throw new EvaluationError("java.lang.NegativeArraySizeException: " + length);
        }
        var type = (ArrayType) invoker.load(thread, elementType + "[]", loader);
        return new Ref(invoker.keep(() -> type.newInstance(length)));
    }

    @Override
    public int length(Ref array) {
        return ((ArrayReference) array.handle()).length();
    }

    @Override
    public Slot element(Ref object, int index) {
        var array = (ArrayReference) object.handle();
        var type = (ArrayType) array.referenceType();
        return new Slot(
                type.componentTypeName(),
                () -> fromJdi(array.getValue(index)),
                value -> write(type.classLoader(), () -> array.setValue(index, toJdi(value))));
    }

    @Override
    public boolean sameObject(Ref one, Ref other) {
        return one.equals(other);
    }

    /** An expression with a lambda is evaluated inside the program instead. */
    @Override
    public int functionalArity(String type) {
        return -1;
    }

    @Override
    public Ref implement(String type, Lambda lambda) {
        throw new EvaluationError("a lambda cannot be passed from outside the program");
    }

    @Override
    public void checkNotAborted() {
        invoker.checkNotAborted();
    }

    private Slot slot(Field field, ObjectReference owner) {
        ReferenceType type = field.declaringType();
        return new Slot(
                field.typeName(),
                () -> fromJdi(owner == null ? type.getValue(field) : owner.getValue(field)),
                value -> write(type.classLoader(), () -> {
                    if (owner != null) {
                        owner.setValue(field, toJdi(value));
                    } else if (field.isFinal()) {
                        throw new EvaluationError(field.name() + " is a constant");
                    } else {
                        ((ClassType) type).setValue(field, toJdi(value));
                    }
                }));
    }

    private Routine routine(Method method) {
        List<String> parameters =
                method.argumentTypeNames().stream().map(typeName -> typeName.replace("...", "[]")).toList();
        return new Routine(parameters, method.isStatic(), method.isVarArgs(), (receiver, arguments) -> {
            List<Value> given = arguments.stream().map(this::toJdi).toList();
            return fromJdi(invoker.call(thread, object(receiver), method, given));
        });
    }

    /** JDI checks a value against the variable's declared type, which the program may never have needed. */
    private void write(ClassLoaderReference declaringLoader, Write write) {
        Jdi.ask(() -> {
            try {
                write.run();
            } catch (ClassNotLoadedException absent) {
                invoker.load(thread, absent.className(), declaringLoader);
                write.run();
            }
            return null;
        });
    }
}
