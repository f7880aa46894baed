package debugbroker.recorder.rewriting;

import java.util.ArrayList;
import java.util.List;

/** Kotlin numbers inlined code past its file's end, and says in a JSR 45 map where it is from. */
final class SourceMap {
    /** Code that is inlined from another file. */
    static final int ELSEWHERE = -1;

    /** Each is a first line in the class, a count, and the first line in this file or ELSEWHERE. */
    private final List<int[]> ranges = new ArrayList<>();

    SourceMap(String map, String fileName) {
        String section = "";
        List<String> ownFiles = new ArrayList<>();
        for (String line : map == null ? new String[0] : map.split("\n")) {
            if (line.startsWith("*")) {
                if (section.equals("*L")) {
                    break;
                }
                section = line;
            } else if (section.equals("*F") && line.startsWith("+ ") && line.endsWith(" " + fileName)) {
                ownFiles.add(line.split(" ")[1]);
            } else if (section.equals("*L")) {
                addRange(line, ownFiles);
            }
        }
    }

    int lineOf(int numbered) {
        for (int[] range : ranges) {
            if (numbered >= range[0] && numbered < range[0] + range[1]) {
                return range[2] == ELSEWHERE ? ELSEWHERE : range[2] + numbered - range[0];
            }
        }
        return numbered;
    }

    /** The line is `start#file,count:numbered`, where the count may be missing. */
    private void addRange(String line, List<String> ownFiles) {
        String[] sides = line.split(":");
        String[] input = sides[0].split("[#,]");
        int count = input.length > 2 ? Integer.parseInt(input[2]) : 1;
        int start = ownFiles.contains(input[1]) ? Integer.parseInt(input[0]) : ELSEWHERE;
        ranges.add(new int[] {Integer.parseInt(sides[1].split(",")[0]), count, start});
    }
}
