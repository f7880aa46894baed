package debugbroker.recorder.values;

import static debugbroker.recorder.values.Fields.get;
import static debugbroker.recorder.values.Fields.number;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The first items of an array or one of the JDK's collections, read from its fields. Its methods may be
 * overridden or mocked, take a lock, or call the program.
 */
public final class Contents {
    private static final int MOST_BUCKETS = 512;
    private static final int MOST_SEARCHED = 100;

    private enum Layout {
        ARRAY, SIZED, DEQUE, LINKED, PAIR, SINGLE, EMPTY, WRAPPER, KEYS, HASHED, LINKED_MAP, TREE, FLAT, NONE
    }

    private static final Map<String, Layout> LAYOUTS = new HashMap<>();
    private static final ClassValue<Layout> OF_CLASS = new ClassValue<Layout>() {
        @Override
        protected Layout computeValue(Class<?> type) {
            Layout own = type.isArray() ? Layout.ARRAY : LAYOUTS.get(type.getName());
            return own != null ? own : type.getSuperclass() == null ? Layout.NONE : get(type.getSuperclass());
        }
    };

    static {
        layout(Layout.SIZED, "ArrayList Vector PriorityQueue Arrays$ArrayList ImmutableCollections$ListN"
                + " concurrent.CopyOnWriteArrayList");
        layout(Layout.DEQUE, "ArrayDeque");
        layout(Layout.LINKED, "LinkedList");
        layout(Layout.PAIR, "ImmutableCollections$List12 ImmutableCollections$Set12");
        layout(Layout.SINGLE, "Collections$SingletonList Collections$SingletonSet Collections$SingletonMap"
                + " ImmutableCollections$Map1");
        layout(Layout.EMPTY, "Collections$EmptyList Collections$EmptySet Collections$EmptyMap");
        layout(Layout.WRAPPER, "Collections$UnmodifiableCollection Collections$UnmodifiableMap"
                + " Collections$SynchronizedCollection Collections$SynchronizedMap");
        layout(Layout.KEYS, "HashSet TreeSet");
        layout(Layout.HASHED, "HashMap Hashtable concurrent.ConcurrentHashMap");
        layout(Layout.LINKED_MAP, "LinkedHashMap");
        layout(Layout.TREE, "TreeMap");
        layout(Layout.FLAT, "ImmutableCollections$MapN ImmutableCollections$SetN");
    }

    /** Null unless it is a map. */
    List<Object> keys;
    List<Object> items = new ArrayList<>();
    int size;
    private final int most;

    private Contents(Object container, int most) {
        this.most = most;
        keys = container instanceof Map ? new ArrayList<>() : null;
    }

    /** It is -1 if it is not known. */
    public static int sizeOf(Object container) {
        Contents contents = of(container, 0);
        return contents == null ? -1 : contents.size;
    }

    /** Whether it is small enough to be sure that this very object is not among its items. */
    public static boolean lacks(Object container, Object item) {
        Contents contents = sizeOf(container) > MOST_SEARCHED ? null : of(container, MOST_SEARCHED);
        if (contents == null) {
            return false;
        }
        for (Object element : contents.items) {
            if (element == item) {
                return false;
            }
        }
        return contents.items.size() == contents.size;
    }

    public static Object element(Object array, int index) {
        if (array instanceof Object[]) {
            return ((Object[]) array)[index];
        }
        return array instanceof int[] ? (Object) ((int[]) array)[index] : Array.get(array, index);
    }

    /** Null for any other object. */
    static Contents of(Object container, int most) {
        Layout layout = container == null ? Layout.NONE : OF_CLASS.get(container.getClass());
        if (layout == Layout.WRAPPER) {
            return of(get(container, container instanceof Collection ? "c" : "m"), most);
        }
        if (layout == Layout.KEYS) {
            Contents ofMap = of(either(container, "map", "m"), most);
            if (ofMap != null) {
                ofMap.items = ofMap.keys;
                ofMap.keys = null;
            }
            return ofMap;
        }
        return layout == Layout.NONE ? null : new Contents(container, most).read(container, layout);
    }

    private Contents read(Object container, Layout layout) {
        Object count = layout == Layout.ARRAY ? null : either(container, "size", "elementCount", "count", "baseCount");
        size = count == null ? 0 : ((Number) count).intValue();
        switch (layout) {
            case ARRAY:
                slice(container, 0, Array.getLength(container));
                break;
            case SIZED:
                Object[] array = (Object[]) either(container, "elementData", "queue", "a", "elements", "array");
                slice(array, 0, array == null ? 0 : count == null ? array.length : size);
                break;
            case DEQUE:
                Object[] ring = (Object[]) get(container, "elements");
                int head = number(container, "head");
                slice(ring, head, ring == null ? 0 : Math.floorMod(number(container, "tail") - head, ring.length));
                break;
            case LINKED:
                for (Object node = get(container, "first"); node != null && hasRoom(); node = get(node, "next")) {
                    items.add(get(node, "item"));
                }
                break;
            case PAIR:
                Object second = get(container, "e1");
                boolean isAbsent = second == null || second.getClass() == Object.class;
                slice(new Object[] {get(container, "e0"), second}, 0, isAbsent ? 1 : 2);
                break;
            case SINGLE:
                size = 1;
                add(either(container, "k", "k0"), either(container, "element", "v", "v0"));
                break;
            case HASHED:
                buckets((Object[]) get(container, "table"));
                break;
            case LINKED_MAP:
                for (Object node = get(container, "head"); node != null && hasRoom(); node = get(node, "after")) {
                    entry(node);
                }
                break;
            case TREE:
                inOrder(get(container, "root"));
                break;
            case FLAT:
                flat((Object[]) either(container, "table", "elements"));
                break;
            default:
        }
        return this;
    }

    private void slice(Object array, int start, int length) {
        size = length;
        for (int index = 0; index < length && hasRoom(); index++) {
            items.add(element(array, (start + index) % Array.getLength(array)));
        }
    }

    private void buckets(Object[] table) {
        for (int index = 0; table != null && index < Math.min(table.length, MOST_BUCKETS) && hasRoom(); index++) {
            for (Object node = table[index]; node != null && hasRoom(); node = get(node, "next")) {
                entry(node);
            }
        }
    }

    private void inOrder(Object node) {
        if (node != null && hasRoom()) {
            inOrder(get(node, "left"));
            if (hasRoom()) {
                entry(node);
            }
            inOrder(get(node, "right"));
        }
    }

    private void flat(Object[] table) {
        int step = keys == null ? 1 : 2;
        for (int index = 0; index < Math.min(table.length, MOST_BUCKETS) && hasRoom(); index += step) {
            if (table[index] != null) {
                add(table[index], table[index + step - 1]);
            }
        }
    }

    private void entry(Object node) {
        add(get(node, "key"), either(node, "value", "val"));
    }

    private void add(Object key, Object item) {
        if (keys != null) {
            keys.add(key);
        }
        items.add(item);
    }

    private boolean hasRoom() {
        return items.size() < most;
    }

    private static Object either(Object owner, String... names) {
        for (String name : names) {
            Object value = get(owner, name);
            if (value != null) {
                return value;
            }
        }
        return null;
    }

    private static void layout(Layout layout, String classes) {
        for (String name : classes.split(" ")) {
            LAYOUTS.put("java.util." + name, layout);
        }
    }
}
