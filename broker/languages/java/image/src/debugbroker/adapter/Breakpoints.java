package debugbroker.adapter;

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.request.ClassPrepareRequest;
import com.sun.jdi.request.EventRequest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Breakpoints by line and by method. Each is planted in loaded classes, and in each that comes. */
final class Breakpoints {
    static final String ENTRY = "entry";
    private static final String FUNCTIONS = "functions";

    /** Either a line, or a name that may be confined to one file. */
    record Wanted(int line, String name, String path, String condition) {}

    static final class Point {
        final int id;
        final String group;
        final Wanted wanted;
        private final Function<ReferenceType, List<Location>> locate;
        private final Set<Location> planted = new HashSet<>();

        private Point(int id, String group, Wanted wanted, Function<ReferenceType, List<Location>> locate) {
            this.id = id;
            this.group = group;
            this.wanted = wanted;
            this.locate = locate;
        }

        private Map<String, ?> describe() {
            return Map.of("id", id, "verified", !planted.isEmpty(), "line", wanted.line());
        }
    }

    private final VirtualMachine vm;
    private final Wire wire;
    private final Sources sources;
    private final ClassPath classPath;
    private final Map<String, List<Point>> points = new HashMap<>();
    private final Map<String, List<EventRequest>> requests = new HashMap<>();
    private int made;

    Breakpoints(VirtualMachine vm, Wire wire, Sources sources, ClassPath classPath) {
        this.vm = vm;
        this.wire = wire;
        this.sources = sources;
        this.classPath = classPath;
    }

    static Point of(EventRequest request) {
        return (Point) request.getProperty(Point.class);
    }

    synchronized List<Map<String, ?>> setLines(Path file, List<Wanted> wanted) {
        String group = file.toString();
        clear(group);
        TreeSet<Integer> withCode = classPath.linesOf(file);
        long lastLine = Sources.read(file).lines().count();
        for (Wanted asked : wanted) {
            // Kotlin numbers the code that it has inlined from past the file's end.
            Integer next = withCode.ceiling(asked.line());
            int line = next == null || next > lastLine ? asked.line() : next;
            add(group, new Wanted(line, null, null, asked.condition()), type -> atLine(type, file, line));
        }
        if (!wanted.isEmpty()) {
            watch(group, request -> request.addSourceNameFilter(file.getFileName().toString()));
        }
        return plantInLoaded(group);
    }

    /** At the first of the project's own methods to run, not counting initializers and constructors. */
    synchronized void setEntry() {
        clear(ENTRY);
        Predicate<Location> isOwn =
                at -> sources.isEmpty() ? at.method().name().equals("main") : sources.of(at) != null;
        add(ENTRY, new Wanted(0, null, null, null),
                type -> openings(type, method -> !method.name().startsWith("<")).filter(isOwn).toList());
        watch(ENTRY, request -> Jdi.PLATFORM.forEach(prefix -> request.addClassExclusionFilter(prefix + "*")));
    }

    synchronized void clear(String group) {
        vm.eventRequestManager().deleteEventRequests(requests.getOrDefault(group, List.of()));
        requests.put(group, new ArrayList<>());
        points.put(group, new ArrayList<>());
    }

    synchronized void onPrepared(EventRequest request, ReferenceType type) {
        for (Point point : points.getOrDefault(request.getProperty(Breakpoints.class), List.of())) {
            boolean wasPending = point.planted.isEmpty();
            plant(point, type);
            if (wasPending && !point.planted.isEmpty() && !point.group.equals(ENTRY)) {
                wire.event("breakpoint", Map.of("reason", "changed", "breakpoint", point.describe()));
            }
        }
    }

    synchronized List<Map<String, ?>> setFunctions(List<Wanted> wanted) {
        clear(FUNCTIONS);
        for (Wanted asked : wanted) {
            String name = asked.name().replaceAll("::|[#$]", ".").replace("()", "");
            String owner = Jdi.packageOf(name);
            String method = name.substring(name.lastIndexOf('.') + 1);
            add(FUNCTIONS, asked, type -> inMethod(type, owner, method).stream()
                    .filter(at -> asked.path() == null || Path.of(asked.path()).equals(sources.of(at)))
                    .toList());
            for (String file : sources.mentioning(method)) {
                watch(FUNCTIONS, request -> request.addSourceNameFilter(file));
            }
            if (!owner.isEmpty()) {
                watch(FUNCTIONS, request -> request.addClassFilter("*" + Jdi.simpleName(owner)));
            }
        }
        return plantInLoaded(FUNCTIONS);
    }

    private void add(String group, Wanted wanted, Function<ReferenceType, List<Location>> locate) {
        points.get(group).add(new Point(++made, group, wanted, locate));
    }

    private void watch(String group, Consumer<ClassPrepareRequest> filter) {
        ClassPrepareRequest request = vm.eventRequestManager().createClassPrepareRequest();
        filter.accept(request);
        request.putProperty(Breakpoints.class, group);
        enable(group, request);
    }

    private void enable(String group, EventRequest request) {
        request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        request.enable();
        requests.get(group).add(request);
    }

    private List<Map<String, ?>> plantInLoaded(String group) {
        for (ReferenceType type : vm.allClasses()) {
            if (!type.name().endsWith("]")) {
                points.get(group).forEach(point -> plant(point, type));
            }
        }
        return points.get(group).stream().<Map<String, ?>>map(Point::describe).toList();
    }

    private void plant(Point point, ReferenceType type) {
        for (Location location : point.locate.apply(type)) {
            if (point.planted.add(location)) {
                EventRequest request = vm.eventRequestManager().createBreakpointRequest(location);
                request.putProperty(Point.class, point);
                enable(point.group, request);
            }
        }
    }

    private List<Location> atLine(ReferenceType type, Path file, int line) {
        if (Jdi.isPlatform(type) || !type.isPrepared()) {
            return List.of();
        }
        try {
            String name = file.getFileName().toString();
            if (!type.sourceNames(null).contains(name)) {
                return List.of();
            }
            var firsts = new HashMap<Method, Location>();
            return type.locationsOfLine(null, name, line).stream()
                    .filter(location -> !location.method().isBridge() && file.equals(sources.of(location)))
                    .filter(location ->
                            beginsAlike(firsts.computeIfAbsent(location.method(), method -> location), location))
                    .toList();
        } catch (AbsentInformationException absent) {
            return List.of();
        }
    }

    /**
     * A method comes back to a line to finish a long statement, which is no new visit. But it also holds
     * several copies of a `finally` block or an inline function, and those begin with the same instruction.
     */
    private static boolean beginsAlike(Location first, Location other) {
        byte[] code = first.method().bytecodes();
        return code[(int) first.codeIndex()] == code[(int) other.codeIndex()];
    }

    /** A bare name means only the project's own methods. A class's name means its constructors. */
    private List<Location> inMethod(ReferenceType type, String owner, String name) {
        String dotted = "." + type.name().replace('$', '.');
        boolean isConstructor = dotted.endsWith("." + name) && owner.isEmpty();
        boolean isCandidate = owner.isEmpty() ? !Jdi.isPlatform(type) : dotted.endsWith("." + owner);
        if (!isCandidate || !type.isPrepared()) {
            return List.of();
        }
        return openings(type, method -> method.name().equals(isConstructor ? "<init>" : name))
                .filter(location -> !owner.isEmpty() || sources.of(location) != null)
                .toList();
    }

    /** Where each of the chosen methods has its first line. */
    private static Stream<Location> openings(ReferenceType type, Predicate<Method> chosen) {
        return type.methods().stream()
                .filter(method -> !method.isBridge() && chosen.test(method))
                .flatMap(method -> Jdi.lines(method).stream().limit(1));
    }
}
