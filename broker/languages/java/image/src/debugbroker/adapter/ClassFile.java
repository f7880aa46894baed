package debugbroker.adapter;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/** What JDI does not tell: a method's exception handlers, and the lines of a class that is not loaded yet. */
final class ClassFile {
    private static final int UTF8 = 1;
    private static final int CLASS = 7;
    // By tag, the size of each other kind of constant.
    private static final int[] CONSTANT_BYTES = {0, 0, 0, 4, 4, 8, 8, 0, 2, 4, 4,
                                                 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};

    /** The type is null for a `finally` or a `synchronized`. */
    record Handler(int start, int end, int target, String type) {}

    /** A method's size in bytes, and the line that begins at each offset. */
    record Code(int length, NavigableMap<Integer, Integer> lines, List<Handler> handlers) {
        int lineAt(int offset) {
            return lines.floorKey(offset) == null ? -1 : lines.floorEntry(offset).getValue();
        }

        boolean covers(Handler handler, int line) {
            return lineAt(handler.start()) == line || lines.subMap(handler.start(), handler.end()).containsValue(line);
        }
    }

    final Set<Integer> lines = new HashSet<>();
    String sourceName;
    private final Map<String, Code> codes = new HashMap<>();
    private final DataInputStream in;
    private final Object[] constants;

    ClassFile(byte[] bytes) throws IOException {
        in = new DataInputStream(new ByteArrayInputStream(bytes));
        in.skipNBytes(8);
        constants = new Object[in.readUnsignedShort()];
        readConstants();
        in.skipNBytes(6);
        in.skipNBytes(2L * in.readUnsignedShort());
        readMembers();
        readMembers();
        readAttributes("");
    }

    Code code(String method, String signature) {
        return codes.getOrDefault(method + signature, new Code(0, new TreeMap<>(), List.of()));
    }

    private void readConstants() throws IOException {
        for (int index = 1; index < constants.length; index++) {
            int tag = in.readUnsignedByte();
            if (tag == UTF8) {
                constants[index] = in.readUTF();
            } else if (tag == CLASS) {
                constants[index] = in.readUnsignedShort();
            } else {
                in.skipNBytes(CONSTANT_BYTES[tag]);
                index += CONSTANT_BYTES[tag] / 8;
            }
        }
    }

    private void readMembers() throws IOException {
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            in.skipNBytes(2);
            readAttributes(readText() + readText());
        }
    }

    private void readAttributes(String member) throws IOException {
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            String name = readText();
            int length = in.readInt();
            switch (name) {
                case "SourceFile" -> sourceName = readText();
                case "Code" -> readCode(member);
                case "LineNumberTable" -> readLines(codes.get(member));
                default -> in.skipNBytes(length);
            }
        }
    }

    private void readCode(String method) throws IOException {
        in.skipNBytes(4);
        var code = new Code(in.readInt(), new TreeMap<>(), new ArrayList<>());
        codes.put(method, code);
        in.skipNBytes(code.length());
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            var handler = new Handler(
                    in.readUnsignedShort(), in.readUnsignedShort(), in.readUnsignedShort(), readClassName());
            code.handlers().add(handler);
        }
        readAttributes(method);
    }

    private void readLines(Code code) throws IOException {
        for (int left = in.readUnsignedShort(); left > 0; left--) {
            int offset = in.readUnsignedShort();
            int line = in.readUnsignedShort();
            code.lines().put(offset, line);
            lines.add(line);
        }
    }

    private String readText() throws IOException {
        return (String) constants[in.readUnsignedShort()];
    }

    private String readClassName() throws IOException {
        Object name = constants[in.readUnsignedShort()];
        return name == null ? null : ((String) constants[(Integer) name]).replace('/', '.');
    }
}
