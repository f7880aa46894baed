"""In Go, Java, C, Rust, Ruby and PHP: files, lines and calls that a debugger could mistake for others."""

from typing import NamedTuple

import pytest

from tests.support.agent import headline


class Program(NamedTuple):
    main: str
    # The main file, which calls the function `find` of each of the others.
    source: str
    # Two files with the same function, on the same lines. The second is named like one of the runtime's.
    twins: tuple[str, str]
    # `NAME` stands for the file's own name, and `ODD` for characters that may be taken to end a line.
    twin: str
    # Whether its compiler ends a line at a carriage return that has no line feed.
    counts_returns: bool = False


PROGRAMS = {
    "go": Program(
        "main.go",
        'package main\nimport ("shop/own"; "shop/sort")\nfunc main() {\n own.Find(1)\n'
        " sort.Find(2) // first call\n sort.Find(3)\n}\n",
        ("own/own.go", "sort/sort.go"),
        "package NAME\n/*ODD*/\nfunc Find(wanted int) int {\n for item := range 5 {\n  if item == wanted {\n"
        "   return item // found\n  }\n }\n return 0\n}\n",
    ),
    "java": Program(
        "Main.java",
        "public class Main {\n public static void main(String[] words) {\n  own.List.find(1);\n"
        "  util.List.find(2); // first call\n  util.List.find(3);\n }\n}\n",
        ("own/List.java", "util/List.java"),
        "package NAME;\n/*ODD*/\npublic class List {\n public static int find(int wanted) {\n"
        "  for (int item : java.util.List.of(1, 2, 3)) {\n   if (item == wanted) {\n"
        "    return item; // found\n   }\n  }\n  return 0;\n }\n}\n",
        counts_returns=True,
    ),
    "c": Program(
        "main.c",
        '#define find own\n#include "own/string.h"\n#undef find\n#include "bits/string.h"\nint main(void) {\n'
        " own(1);\n find(2); // first call\n find(3);\n}\n",
        ("own/string.h", "bits/string.h"),
        "/*ODD*/\nstatic int find(int wanted) {\n for (int item = 0; item < 5; item++) {\n"
        "  if (item == wanted)\n   return item; // found\n }\n return 0;\n}\n",
        counts_returns=True,
    ),
    "rust": Program(
        "main.rs",
        "mod own;\nmod vec;\nfn main() {\n own::find(1);\n vec::find(2); // first call\n vec::find(3);\n}\n",
        ("own/mod.rs", "vec/mod.rs"),
        "/*ODD*/\npub fn find(wanted: i32) -> i32 {\n for item in 0..5 {\n  if item == wanted {\n"
        "   return item; // found\n  }\n }\n 0\n}\n",
    ),
    "ruby": Program(
        "main.rb",
        'load "./own/set.rb"\nfind(1)\nload "./lib/set.rb"\nfind(2) # first call\nfind(3)\n',
        ("own/set.rb", "lib/set.rb"),
        "#ODD\ndef find(wanted)\n 5.times do |item|\n  next unless item == wanted\n  return item # found\n"
        " end\nend\n",
    ),
    "php": Program(
        "main.php",
        "<?php\nrequire 'own/Exception.php';\nrequire 'spl/Exception.php';\nown\\find(1);\n"
        "spl\\find(2); // first call\nspl\\find(3);\n",
        ("own/Exception.php", "spl/Exception.php"),
        "<?php namespace NAME;\n/*ODD*/\nfunction find($wanted) {\n foreach ([1, 2, 3] as $item) {\n"
        "  if ($item == $wanted) {\n   return $item; // found\n  }\n }\n}\n",
        counts_returns=True,
    ),
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_stop_is_in_the_right_twin_on_the_right_line_and_a_step_ends_in_its_caller(
    agent, project, language
):
    program = PROGRAMS[language]
    project.write(program.source, program.main)
    if language == "go":
        project.write("module shop\n\ngo 1.23", "go.mod")
    odd = " a\u2028b\fc\x85d\re "
    for file in program.twins:
        source = program.twin.replace("NAME", file.partition("/")[0]).replace("ODD", odd)
        (project.root / file).parent.mkdir()
        (project.root / file).write_bytes(source.encode())
    wanted = program.twins[1]
    line = program.twin.partition(" found")[0].count("\n") + 1 + program.counts_returns
    call = program.source.partition(" first call")[0].count("\n") + 1

    reply = agent.start(program=program.main, breakpoints=[{"file": wanted, "text": " found"}])
    assert f"paused at {wanted}:{line} in " in headline(reply), reply
    assert "found" in next(line for line in reply.split("\n") if line.startswith(">")), reply
    assert "wanted = 2" in reply
    # A step out ends in the call's line or on the next one, and never in the next call.
    reply = agent.call("resume", action="step_out", wait_seconds=50)
    assert any(f"{program.main}:{number} in " in headline(reply) for number in (call, call + 1)), reply
    assert "wanted = 3" in agent.call("resume", wait_seconds=50)
    assert headline(agent.call("resume", wait_seconds=50)) == "exited with code 0"
