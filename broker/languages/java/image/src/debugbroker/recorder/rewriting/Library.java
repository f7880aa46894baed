package debugbroker.recorder.rewriting;

import debugbroker.recorder.Items.Operation;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.MethodInsnNode;

/** What is known of the methods of Java's and Kotlin's libraries. */
final class Library {
    /** By a container's method, with its count of parameters. */
    private static final Map<String, Operation> OPERATIONS = new HashMap<>();
    private static final Set<String> TAKERS = words("poll pop peek element first last getFirst getLast peekFirst"
            + " peekLast pollFirst pollLast removeFirst removeLast remove take single firstOrNull lastOrNull getValue"
            + " getKey orElse orElseThrow get");
    private static final Set<String> COPIERS = words("copyOf copyOfRange clone toArray stream toList toSet toMap values"
            + " keySet entrySet subList iterator listIterator reversed sorted filter distinct collect findFirst"
            + " unmodifiableList unmodifiableSet unmodifiableMap unmodifiableCollection toMutableList toMutableMap"
            + " toMutableSet");
    private static final Set<String> LITERALS = words("of asList singletonList singleton singletonMap listOf"
            + " mutableListOf arrayListOf setOf mutableSetOf mapOf mutableMapOf hashMapOf to");
    private static final Set<String> STATIC_CHANGERS = words("sort reverse shuffle swap rotate fill setAll addAll");
    private static final Set<String> OTHER_CHANGERS = words("append insert delete deleteCharAt replace reverse"
            + " setLength setCharAt appendCodePoint set getAndSet compareAndSet incrementAndGet decrementAndGet"
            + " getAndIncrement getAndDecrement addAndGet getAndAdd updateAndGet");
    private static final Set<String> OTHER_CONTAINERS = words("Iterable Collection Vector Stack Hashtable");
    private static final Set<String> BOXES = words("Integer Long Double Float Short Byte Character Boolean Number");
    private static final Map<String, String> VARYING = new HashMap<>();

    static {
        assign(OPERATIONS, Operation.GET, "get/1 getOrDefault/2 elementAt/1");
        assign(OPERATIONS, Operation.COMPUTE, "compute/2 computeIfAbsent/2 computeIfPresent/2 merge/3");
        assign(OPERATIONS, Operation.PUT, "put/2 set/2");
        assign(OPERATIONS, Operation.PUT_IF_ABSENT, "putIfAbsent/2");
        assign(OPERATIONS, Operation.APPEND, "add/1 addLast/1 offer/1 offerLast/1 addElement/1 put/1");
        assign(OPERATIONS, Operation.ITERATE, "iterator/0");
        assign(OPERATIONS, Operation.CHANGE, "add/2 addAll/1 addAll/2 addFirst/1 offerFirst/1 push/1 putAll/1 clear/0"
                + " remove/0 remove/1 remove/2 removeAll/1 removeIf/1 retainAll/1 removeFirst/0 removeLast/0 poll/0"
                + " pollFirst/0 pollLast/0 pop/0 sort/1 replaceAll/1 replace/2 replace/3");
        assign(VARYING, "the clock", "System.currentTimeMillis System.nanoTime Clock.millis Clock.instant"
                + " Calendar.getInstance");
        assign(VARYING, "chance", "Math.random StrictMath.random UUID.randomUUID");
        assign(VARYING, "an address", "System.identityHashCode");
        assign(VARYING, "the process", "ProcessHandle.pid Process.pid Thread.getId Thread.threadId");
        assign(VARYING, "a temporary name", "File.createTempFile Files.createTempFile Files.createTempDirectory");
    }

    private Library() {}

    /** Whether the result is the first operand, as with boxing and checks for null. */
    static boolean passesOn(MethodInsnNode call) {
        if (call.owner.startsWith("java/lang/") && BOXES.contains(Names.simple(call.owner))) {
            return call.name.equals("valueOf") ? call.desc.charAt(2) == ')' : call.name.endsWith("Value");
        }
        return call.owner.equals("kotlin/coroutines/jvm/internal/Boxing")
                || (call.owner.equals("java/util/Objects") && call.name.equals("requireNonNull"));
    }

    /** Whether a compiler or a coverage tool has added the call. */
    static boolean isUnwritten(MethodInsnNode call) {
        return call.name.equals("$jacocoInit") || call.name.equals("getCOROUTINE_SUSPENDED")
                || call.owner.equals("kotlin/ResultKt") && call.name.equals("throwOnFailure")
                || call.owner.equals("kotlin/coroutines/jvm/internal/SpillingKt")
                || call.owner.equals("kotlin/jvm/internal/Intrinsics") && call.name.startsWith("check");
    }

    static boolean expectsError(MethodInsnNode call) {
        return call.owner.equals("org/junit/rules/ExpectedException") && call.name.startsWith("expect");
    }

    /** Null if it is none. For a static method, the container is the operand at {@link #holderOf}. */
    static Operation operationOf(MethodInsnNode call) {
        if (call.getOpcode() == Opcodes.INVOKESTATIC) {
            boolean changes = isHelper(call) && STATIC_CHANGERS.contains(call.name);
            return changes || holderOf(call) > 0 ? Operation.CHANGE : null;
        }
        if (call.owner.startsWith("java/lang/StringBu") || call.owner.startsWith("java/util/concurrent/atomic/")) {
            return OTHER_CHANGERS.contains(call.name) ? Operation.CHANGE : null;
        }
        if (call.owner.equals("java/util/Iterator") && call.name.equals("next")) {
            return Operation.NEXT;
        }
        String key = call.name + "/" + Type.getArgumentTypes(call.desc).length;
        return isContainer(call.owner) ? OPERATIONS.get(key) : null;
    }

    static int holderOf(MethodInsnNode call) {
        return call.owner.equals("java/lang/System") && call.name.equals("arraycopy") ? 2 : 0;
    }

    /** Whether the result is some item of the first operand. */
    static boolean takesItem(MethodInsnNode call) {
        return (isHelper(call) || isContainer(call.owner)) && TAKERS.contains(call.name);
    }

    /** Whether the result has the items of the first operand. */
    static boolean copies(MethodInsnNode call) {
        return (isHelper(call) || isContainer(call.owner) || call.owner.startsWith("[")) && COPIERS.contains(call.name);
    }

    /** Whether the result has the operands as its items. */
    static boolean isLiteral(MethodInsnNode call) {
        return call.getOpcode() == Opcodes.INVOKESTATIC && isHelper(call) && LITERALS.contains(call.name);
    }

    static boolean isContainer(String owner) {
        String name = Names.simple(owner);
        return name.endsWith("List") || name.endsWith("Map") || name.endsWith("Set") || name.endsWith("Queue")
                || name.endsWith("Deque") || (owner.startsWith("java/") && OTHER_CONTAINERS.contains(name));
    }

    /** What makes the result differ in each run, or null. */
    static String variesWith(MethodInsnNode call) {
        if (!call.owner.startsWith("java/") && !call.owner.startsWith("kotlin/")) {
            return null;
        }
        if (call.owner.startsWith("java/time/") && call.name.equals("now")
                || call.owner.equals("java/util/Date") && call.name.equals("<init>") && call.desc.equals("()V")) {
            return "the clock";
        }
        return call.owner.contains("Random") && call.name.startsWith("next") ? "chance"
                : VARYING.get(Names.simple(call.owner) + "." + call.name);
    }

    private static boolean isHelper(MethodInsnNode call) {
        return call.owner.startsWith("java/util/") || call.owner.startsWith("kotlin/collections/")
                || call.owner.equals("kotlin/TuplesKt");
    }

    private static Set<String> words(String text) {
        return new HashSet<>(Arrays.asList(text.split(" ")));
    }

    private static <T> void assign(Map<String, T> table, T value, String keys) {
        for (String key : keys.split(" ")) {
            table.put(key, value);
        }
    }
}
