package debugbroker.adapter;

import static debugbroker.adapter.Jdi.array;
import static debugbroker.adapter.Jdi.field;
import static debugbroker.adapter.Jdi.number;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.Value;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads arrays and the JDK's collections from their fields, and no further than is asked for. */
final class Containers {
    private static final int CHUNK = 256;

    /** A list's or a set's item has no key. */
    record Item(Value key, Value value) {}

    /** @param from the items from a position on */
    record Contents(int size, boolean isMap, IntFunction<Stream<Item>> from) {
        private Contents part(Function<Item, Value> chosen) {
            return new Contents(
                    size, false, start -> from.apply(start).map(stored -> item(chosen.apply(stored))));
        }

        private Contents range(long offset, long length) {
            return new Contents(
                    (int) length, isMap, start -> from.apply((int) offset + start).limit(length - start));
        }
    }

    private Containers() {}

    /** Null for any other object, which is then shown by its fields. */
    static Contents of(Value value) {
        if (value instanceof ArrayReference array) {
            return new Contents(array.length(), false, start -> elements(array, start).map(Containers::item));
        }
        if (value instanceof ObjectReference object) {
            for (ReferenceType type : Jdi.superclasses(object.referenceType())) {
                try {
                    Contents found =
                            known(type.name().replaceFirst("^java\\.util\\.(concurrent\\.)?", "."), object);
                    if (found != null) {
                        return found;
                    }
                } catch (NullPointerException halfMadeOrLaidOutOtherwise) {
                    return null;
                }
            }
        }
        return null;
    }

    private static Contents known(String type, ObjectReference it) {
        return switch (type) {
            case ".ArrayList" -> of(field(it, "elementData")).range(0, number(it, "size"));
            case ".Vector" -> of(field(it, "elementData")).range(0, number(it, "elementCount"));
            case ".PriorityQueue", ".PriorityBlockingQueue" ->
                of(field(it, "queue")).range(0, number(it, "size"));
            case ".ArrayList$SubList", ".ImmutableCollections$SubList" ->
                    of(field(it, "root")).range(number(it, "offset"), number(it, "size"));
            case ".Arrays$ArrayList" -> of(field(it, "a"));
            case ".CopyOnWriteArrayList" -> of(field(it, "array"));
            case ".CopyOnWriteArraySet" -> of(field(it, "al"));
            case ".ImmutableCollections$ListN" -> of(field(it, "elements"));
            case ".ImmutableCollections$List12", ".ImmutableCollections$Set12" -> oneOrTwo(it);
            case ".ImmutableCollections$SetN" ->
                list(number(it, "size"), () -> elements(array(it, "elements"), 0).filter(Objects::nonNull));
            case ".Collections$SingletonList", ".Collections$SingletonSet" ->
                    list(1, () -> Stream.of(field(it, "element")));
            case ".Collections$EmptyList", ".Collections$EmptySet", "kotlin.collections.EmptyList",
                    "kotlin.collections.EmptySet" -> list(0, Stream::empty);
            case ".Collections$UnmodifiableCollection", ".Collections$SynchronizedCollection",
                    ".Collections$CheckedCollection" -> of(field(it, "c"));
            case ".LinkedList" -> list(number(it, "size"), () -> linkedItems(field(it, "first")));
            case ".LinkedBlockingQueue" ->
                list(number(field(it, "count"), "value"),
                     () -> linkedItems(field(field(it, "head"), "next")));
            case ".ArrayDeque" -> deque(array(it, "elements"), number(it, "head"), number(it, "tail"));
            case ".HashSet", ".ConcurrentHashMap$KeySetView" -> of(field(it, "map")).part(Item::key);
            case ".TreeSet", ".Collections$SetFromMap" -> of(field(it, "m")).part(Item::key);
            case ".HashMap$KeySet", ".LinkedHashMap$LinkedKeySet" -> of(field(it, "this$0")).part(Item::key);
            case ".HashMap$Values", ".LinkedHashMap$LinkedValues" ->
                of(field(it, "this$0")).part(Item::value);
            case ".RegularEnumSet" -> enumSet(array(it, "universe"), number(it, "elements"));
            default -> knownMap(type, it);
        };
    }

    private static Contents knownMap(String type, ObjectReference it) {
        return switch (type) {
            case ".LinkedHashMap" ->
                map(number(it, "size"), () -> chain(field(it, "head"), "after"), "value");
            case ".HashMap" -> map(number(it, "size"), () -> buckets(array(it, "table")), "value");
            case ".Hashtable" -> map(number(it, "count"), () -> buckets(array(it, "table")), "value");
            case ".ConcurrentHashMap" -> map(concurrentSize(it), () -> buckets(array(it, "table")), "val");
            case ".TreeMap" -> map(number(it, "size"), () -> inOrder(field(it, "root")), "value");
            case ".Properties" -> of(field(it, "map"));
            case ".Collections$UnmodifiableMap", ".Collections$SynchronizedMap", ".Collections$CheckedMap" ->
                of(field(it, "m"));
            case ".Collections$EmptyMap", "kotlin.collections.EmptyMap" -> pairs(0, Stream::empty);
            case ".Collections$SingletonMap" ->
                pairs(1, () -> Stream.of(new Item(field(it, "k"), field(it, "v"))));
            case ".ImmutableCollections$Map1" ->
                pairs(1, () -> Stream.of(new Item(field(it, "k0"), field(it, "v0"))));
            case ".ImmutableCollections$MapN" ->
                pairs(number(it, "size"), () -> alternating(array(it, "table")));
            case ".EnumMap" ->
                pairs(number(it, "size"), () -> enumEntries(array(it, "keyUniverse"), array(it, "vals")));
            default -> null;
        };
    }

    private static Item item(Value value) {
        return new Item(null, value);
    }

    private static Contents list(long size, Supplier<Stream<Value>> values) {
        return new Contents((int) size, false, start -> values.get().skip(start).map(Containers::item));
    }

    private static Contents pairs(long size, Supplier<Stream<Item>> items) {
        return new Contents((int) size, true, start -> items.get().skip(start));
    }

    private static Contents map(long size, Supplier<Stream<Value>> nodes, String valueField) {
        return new Contents((int) size, true, start -> nodes.get().skip(start)
                .map(node -> new Item(field(node, "key"), field(node, valueField))));
    }

    private static Stream<Value> elements(ArrayReference array, int start) {
        int length = array == null ? 0 : array.length();
        return IntStream.iterate(start, at -> at < length, at -> at + CHUNK).boxed()
                .flatMap(at -> array.getValues(at, Math.min(CHUNK, length - at)).stream());
    }

    private static Stream<Value> chain(Value first, String link) {
        UnaryOperator<Value> next = node -> field(node, link);
        return Stream.iterate(first, Objects::nonNull, next);
    }

    private static Stream<Value> linkedItems(Value first) {
        return chain(first, "next").map(node -> field(node, "item"));
    }

    /** A crowded bucket of a ConcurrentHashMap begins with a node that only points to the first. */
    private static Stream<Value> buckets(ArrayReference table) {
        return elements(table, 0).filter(Objects::nonNull)
                .flatMap(head -> chain(Objects.requireNonNullElse(field(head, "first"), head), "next"));
    }

    private static Stream<Value> inOrder(Value root) {
        return Stream.iterate(leftmost(root), Objects::nonNull, Containers::successor);
    }

    private static Value leftmost(Value node) {
        return chain(node, "left").reduce((parent, child) -> child).orElse(null);
    }

    private static Value successor(Value node) {
        if (field(node, "right") != null) {
            return leftmost(field(node, "right"));
        }
        return chain(node, "parent")
                .filter(child -> child.equals(field(field(child, "parent"), "left")))
                .findFirst()
                .map(child -> field(child, "parent"))
                .orElse(null);
    }

    private static long concurrentSize(Value map) {
        Stream<Value> cells = elements(array(map, "counterCells"), 0).filter(Objects::nonNull);
        return number(map, "baseCount") + cells.mapToLong(cell -> number(cell, "value")).sum();
    }

    private static Contents oneOrTwo(ObjectReference it) {
        // What stands for no second item.
        ReferenceType holder = it.virtualMachine().classesByName("java.util.ImmutableCollections").get(0);
        Value absent = holder.getValue(holder.fieldByName("EMPTY"));
        Value second = field(it, "e1");
        List<Value> both = Arrays.asList(field(it, "e0"), second);
        int size = second == null || second.equals(absent) ? 1 : 2;
        return list(size, () -> both.stream().limit(size));
    }

    private static Contents deque(ArrayReference ring, long head, long tail) {
        int size = Math.floorMod(tail - head, ring.length());
        return new Contents(size, false, start -> IntStream.range(start, size)
                .mapToObj(index -> item(ring.getValue((int) (head + index) % ring.length()))));
    }

    private static Contents enumSet(ArrayReference universe, long bits) {
        return list(Long.bitCount(bits), () -> IntStream.range(0, universe.length())
                .filter(index -> (bits >>> index & 1) == 1)
                .mapToObj(universe::getValue));
    }

    private static Stream<Item> alternating(ArrayReference table) {
        return IntStream.range(0, table.length() / 2)
                .mapToObj(index -> new Item(table.getValue(2 * index), table.getValue(2 * index + 1)))
                .filter(item -> item.key() != null);
    }

    private static Stream<Item> enumEntries(ArrayReference keys, ArrayReference values) {
        return IntStream.range(0, keys.length())
                .mapToObj(index -> new Item(keys.getValue(index), values.getValue(index)))
                .filter(item -> item.value() != null);
    }
}
