package debugbroker.recorder;

import debugbroker.recorder.values.Previews;
import java.lang.ref.WeakReference;

/**
 * Numbers objects without keeping them alive. An identity hash would not do: among 100,000 objects, some
 * would share one.
 */
final class Identities {
    private static Entry[] table = new Entry[1 << 12];
    private static int size;
    private static int last;

    static final class Entry extends WeakReference<Object> {
        final int identity;
        /** For an iterator: its collection's identity, and the next index, which is -1 in a set. */
        int collection;
        int position;
        /** For a Kotlin continuation. */
        Call waiting;
        private final int hash;
        private Entry next;

        Entry(Object object, int hash, int identity) {
            super(object);
            this.hash = hash;
            this.identity = identity;
        }
    }

    private Identities() {}

    /** It is 0 for a value that is known by its text. */
    static int of(Object object) {
        return Previews.isPlain(object) ? 0 : entry(object).identity;
    }

    static synchronized int reserve() {
        return ++last;
    }

    /** An object that has been seen already keeps its identity. */
    static void bind(Object object, int reserved) {
        if (object != null) {
            find(object, reserved);
        }
    }

    static Entry entry(Object object) {
        return find(object, 0);
    }

    private static synchronized Entry find(Object object, int reserved) {
        int hash = System.identityHashCode(object);
        for (Entry entry = table[hash & table.length - 1]; entry != null; entry = entry.next) {
            if (entry.hash == hash && entry.get() == object) {
                return entry;
            }
        }
        if (size >= table.length) {
            sweep();
        }
        Entry entry = new Entry(object, hash, reserved == 0 ? ++last : reserved);
        entry.next = table[hash & table.length - 1];
        table[hash & table.length - 1] = entry;
        size++;
        return entry;
    }

    /** Drops the entries of objects that are gone, and leaves room for as many again as remain. */
    private static void sweep() {
        int alive = 0;
        for (Entry first : table) {
            for (Entry entry = first; entry != null; entry = entry.next) {
                alive += entry.get() == null ? 0 : 1;
            }
        }
        Entry[] swept = new Entry[alive > table.length / 2 ? 2 * table.length : table.length];
        for (Entry entry : table) {
            while (entry != null) {
                Entry following = entry.next;
                if (entry.get() != null) {
                    entry.next = swept[entry.hash & swept.length - 1];
                    swept[entry.hash & swept.length - 1] = entry;
                }
                entry = following;
            }
        }
        table = swept;
        size = alive;
    }
}
