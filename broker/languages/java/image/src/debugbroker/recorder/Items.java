package debugbroker.recorder;

import debugbroker.recorder.values.Contents;
import debugbroker.recorder.values.Previews;
import java.util.Collection;
import java.util.Map;
import java.util.Set;

/** Logs what arrays and collections give and take, as reads and writes of items. */
public final class Items {
    private static final String SEPARATOR = "\u001f";

    public enum Operation {
        /** The key is the first argument, and the value is the result. */
        GET, COMPUTE,
        /** The key is the first argument, and the value is the second. */
        PUT, PUT_IF_ABSENT,
        APPEND, CHANGE, ITERATE, NEXT
    }

    private Items() {}

    static void element(Call call, int index, Object array, int position) {
        Site site = call.function.site(index);
        String holder = site.operation == Operation.PUT ? ifSmall(array) : "";
        Recorder.write(call, site, Identities.of(array), Contents.element(array, position),
                SEPARATOR + position + holder);
    }

    static void operation(Call call, int index, Object holder, Object first, Object second, Object result) {
        Site site = call.function.site(index);
        if (site.operation == Operation.CHANGE) {
            Recorder.write(call, site, Identities.of(holder), holder, "");
        } else if (site.operation == Operation.NEXT) {
            next(call, site, Identities.entry(holder), result);
        } else if (holder instanceof Collection || holder instanceof Map) {
            onCollection(call, site, holder, first, second, result);
        }
    }

    private static void onCollection(Call call, Site site, Object holder, Object first, Object second, Object result) {
        int identity = Identities.of(holder);
        Operation operation = site.operation;
        if (operation == Operation.GET) {
            // A missing key gives null or the default, which is not from the map.
            if (result != second || !Contents.lacks(holder, result)) {
                Recorder.write(call, site, identity, result, key(first));
            }
        } else if (operation == Operation.COMPUTE) {
            Recorder.write(call, site, identity, result, key(first) + ifSmall(holder));
        } else if (operation == Operation.PUT || (operation == Operation.PUT_IF_ABSENT && result == null)) {
            Recorder.write(call, site, identity, second, key(first) + ifSmall(holder));
        } else if (operation == Operation.APPEND && !Boolean.FALSE.equals(result)) {
            int size = holder instanceof Set ? -1 : Contents.sizeOf(holder);
            Recorder.write(call, site, identity, first, key(size > 0 ? (Object) (size - 1) : first) + ifSmall(holder));
        } else if (operation == Operation.ITERATE && result != null) {
            Identities.Entry iterator = Identities.entry(result);
            iterator.collection = identity;
            iterator.position = holder instanceof Set ? -1 : 0;
        }
    }

    private static void next(Call call, Site site, Identities.Entry iterator, Object item) {
        if (iterator.collection != 0) {
            Object key = iterator.position < 0 ? item : (Object) iterator.position++;
            Recorder.write(call, site, iterator.collection, item, key(key));
        }
    }

    private static String key(Object key) {
        return SEPARATOR.concat(Previews.brief(key));
    }

    private static String ifSmall(Object holder) {
        String text = Previews.ifSmall(holder);
        return text == null ? "" : SEPARATOR.concat(text);
    }
}
