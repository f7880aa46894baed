package debugbroker.recorder.rewriting;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** A source file's text, for the little that a class file does not tell. A library's has none. */
final class SourceFile {
    final String path;
    private String text;
    private List<Integer> lineStarts;

    SourceFile(String path) {
        this.path = path;
    }

    /** With slashes. It comes after any comments and any of Kotlin's annotations for the file. */
    String packageName() {
        String code = text();
        for (int at = 0; at >= 0 && at < code.length(); at++) {
            if (code.startsWith("/*", at)) {
                at = code.indexOf("*/", at + 2);
                at += at < 0 ? -1 : 1;
            } else if (code.startsWith("//", at) || code.startsWith("@file", at)) {
                at = code.indexOf('\n', at);
                at -= at < 0 ? 1 : 0;
            } else if (code.startsWith("package", at)) {
                return nameAt(at + "package".length());
            } else if (code.startsWith("import ", at) || code.charAt(at) == '{') {
                break;
            }
        }
        return "";
    }

    boolean mentions(String word) {
        return text().isEmpty() || text().contains(word);
    }

    /** Whether the line begins with a closing brace. */
    synchronized boolean closesBlock(int line) {
        String code = text();
        if (lineStarts == null) {
            lineStarts = new ArrayList<>();
            int start = 0;
            do {
                lineStarts.add(start);
                start = code.indexOf('\n', start) + 1;
            } while (start > 0);
        }
        int at = line >= 1 && line <= lineStarts.size() ? lineStarts.get(line - 1) : code.length();
        while (at < code.length() && (code.charAt(at) == ' ' || code.charAt(at) == '\t')) {
            at++;
        }
        return code.startsWith("}", at);
    }

    private String nameAt(int start) {
        int end = start;
        while (end < text.length() && ";/\r\n".indexOf(text.charAt(end)) < 0) {
            end++;
        }
        return text.substring(start, end).trim().replace("`", "").replace('.', '/');
    }

    private synchronized String text() {
        if (text == null) {
            try (RandomAccessFile file = new RandomAccessFile(path, "r")) {
                byte[] bytes = new byte[(int) file.length()];
                file.readFully(bytes);
                text = new String(bytes, StandardCharsets.UTF_8);
            } catch (IOException absent) {
                text = "";
            }
        }
        return text;
    }
}
