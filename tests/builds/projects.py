"""Small projects whose output shows every one of their files, with the changes that build tools tend to miss.

`files` gives each path its versions, where None is its absence. `renames` has pairs of paths.
"""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Changing:
    name: str
    launch: dict
    files: dict
    renames: list = field(default_factory=list)


def each(template, *values):
    return [None if value is None else template.replace("@", str(value)) for value in values]


_C = {
    "main.c": [
        '#include <stdio.h>\n#include "limit.h"\n#include "made.h"\n'
        'int main(void) { printf("got %d %d %d\\n", LIMIT, MADE, FLAG); }\n'
    ],
    "include/limit.h": each("#define LIMIT @\n", 1, 2),
    # It hides the one above, which has not changed.
    "first/limit.h": each("#define LIMIT @\n", None, 3),
    "first/keep": [""],
    "made.txt": each("#define MADE @\n", 4, 5),
    "parts/a.c": each(
        "#include <stdio.h>\n__attribute__((constructor)) static void a(void) "
        '{ printf("got %s @\\n", __FILE__); }\n',
        6,
        7,
        None,
    ),
}
CMAKE = Changing(
    "cmake",
    {"program": "main.c"},
    _C
    | {
        "version.h": each("@\n", 1, 2),
        # CMake keeps an option's first value, and the command does not name its input.
        "CMakeLists.txt": each(
            'cmake_minimum_required(VERSION 3.16)\nproject(shop C)\nset(FLAG @ CACHE STRING "")\n'
            "file(GLOB parts parts/*.c)\nfile(STRINGS version.h VERSION)\n"
            "add_custom_command(OUTPUT made.h COMMAND cp ${CMAKE_SOURCE_DIR}/made.txt made.h)\n"
            "add_executable(shop main.c made.h ${parts})\n"
            "target_compile_definitions(shop PRIVATE FLAG=${FLAG}${VERSION})\n"
            "target_include_directories(shop PRIVATE first include ${CMAKE_BINARY_DIR})\n",
            8,
            9,
        ),
    },
    [("parts/a.c", "parts/b.c")],
)
MAKE = Changing(
    "make",
    {"program": "main.c"},
    _C
    | {
        "Makefile": each(
            "CFLAGS = -Wmissing-include-dirs -Werror -Ifirst -Iinclude -DFLAG=@\n"
            "shop: main.o $(patsubst %.c,%.o,$(wildcard parts/*.c))\n\t$(CC) -o shop $^\n"
            "main.o: made.h\nmade.h:\n\tcp made.txt made.h\n",
            8,
            9,
        )
    },
    [("parts/a.c", "parts/b.c")],
)
CARGO = Changing(
    "cargo",
    {"program": "src/main.rs"},
    {
        "Cargo.toml": each(
            '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
            "[features]\ndefault = [@]\nmore = []\n",
            "",
            '"more"',
        ),
        # It reads more than it declares.
        "build.rs": [
            'fn main() { println!("cargo:rerun-if-changed=build.rs"); let mut all = vec![];\n'
            'for found in std::fs::read_dir("data").unwrap() { let path = found.unwrap().path();\n'
            'all.push(format!("{path:?}={}", std::fs::read_to_string(&path).unwrap())); }\n'
            'all.sort(); println!("cargo:rustc-env=DATA={}", all.join(",")); }\n'
        ],
        "src/main.rs": [
            "mod limit;\nfn main() { "
            'println!("got {} {} {}", limit::LIMIT, env!("DATA"), cfg!(feature = "more")); }\n'
        ],
        "src/limit.rs": each("pub const LIMIT: i32 = @;\n", 1, 2),
        # With both, the module is ambiguous.
        "src/limit/mod.rs": each("pub const LIMIT: i32 = @;\n", None, 3),
        "data/keep": [""],
        "data/a": each("@", 4, 5, None),
    },
    [("data/a", "data/b")],
)
GO = Changing(
    "go",
    {"program": "app/main.go"},
    {
        "go.mod": ["module shop\n\ngo 1.22\n"],
        "app/main.go": [
            'package main\n\n// #include "../include/limit.h"\nimport "C"\nimport (_ "embed"; "fmt")\n'
            "//go:embed made.txt\nvar made string\n\n"
            'func main() { fmt.Println("got", C.LIMIT, made) }\n'
        ],
        "include/limit.h": each("#define LIMIT @\n", 1, 2),
        "app/made.txt": each("@", 3, 4),
        "app/a.go": each('package main\n\nfunc init() { println("got @") }\n', 5, 6, None),
    },
    [("app/a.go", "app/a_windows.go")],
)
_JAVA = {
    "src/main/java/shop/Main.java": [
        "package shop;\npublic class Main { public static void main(String[] words) throws Exception {\n"
        'java.io.File own = new java.io.File(Main.class.getResource("Main.class").getFile())\n'
        ".getParentFile();\n"
        'java.io.InputStream made = Main.class.getResourceAsStream("/made.txt");\n'
        'System.out.println("got " + Limits.MOST + Body.run() + (made == null ? 0 : made.read())\n'
        "+ new java.util.TreeSet<>(java.util.Arrays.asList(own.list()))); } }\n"
    ],
    # Main has the constant's value copied into it.
    "src/main/java/shop/Limits.java": each(
        "package shop;\nclass Limits { static final int MOST = @; }\n", 1, 2
    ),
    "src/main/java/shop/Body.java": each(
        "package shop;\nclass Body { static Object run() { return @; } }\n",
        'new Object() { public String toString() { return "3"; } }',
        4,
        "absent",
    ),
    "src/main/java/shop/A.java": each("package shop;\nclass Spare { @ }\n", "class Inner {}", "", None),
    "src/main/resources/made.txt": each("@", 5, 6, None),
}
MAVEN = Changing(
    "maven",
    {"program": "src/main/java/shop/Main.java"},
    _JAVA
    | {
        # With this setting, Maven compiles only the files that are newer than their classes.
        "pom.xml": [
            "<project><modelVersion>4.0.0</modelVersion><groupId>made.up</groupId><artifactId>shop</artifactId>"
            "<version>1</version><properties><maven.compiler.source>17</maven.compiler.source>"
            "<maven.compiler.target>17</maven.compiler.target><maven.compiler.useIncrementalCompilation>false"
            "</maven.compiler.useIncrementalCompilation></properties></project>"
        ]
    },
    [("src/main/java/shop/A.java", "src/main/java/shop/B.java")],
)
# Two executions share the sources and the output, and the first compiles one file.
MAVEN_IN_PARTS = Changing(
    "maven-in-parts",
    MAVEN.launch,
    _JAVA
    | {
        "pom.xml": [
            MAVEN.files["pom.xml"][0].replace(
                "</project>",
                "<build><plugins><plugin><artifactId>maven-compiler-plugin</artifactId><executions><execution>"
                "<id>first</id><phase>process-sources</phase><goals><goal>compile</goal></goals><configuration>"
                "<includes><include>**/Limits.java</include></includes></configuration>"
                "</execution></executions></plugin></plugins></build></project>",
            )
        ]
    },
)
# Each of Gradle's builds takes long, so it has fewer versions.
GRADLE = Changing(
    "gradle",
    MAVEN.launch,
    {path: versions[:2] for path, versions in _JAVA.items() if not path.endswith("A.java")}
    | {"build.gradle": ["plugins { id 'java' }\n"]},
)
TSC = Changing(
    "tsc",
    {"program": "src/main.ts"},
    {
        "package.json": ['{"devDependencies": {"typescript": "5.9.3"}}'],
        "tsconfig.json": each(
            '{"compilerOptions": {"module": "commonjs", "outDir": "dist", "rootDir": "src", "target": "@"}}',
            "es2022",
            "es2015",
        ),
        "src/main.ts": [
            'import { Limit } from "./limit";\ndeclare const require: any, __dirname: string;\n'
            'const names = require("fs").readdirSync(__dirname).join();\n'
            'console.log("got", Limit.Most, names, String(async () => 0).length);\n'
        ],
        "src/limit.ts": each("export const enum Limit { Most = @ }\n", 1, 2),
        "src/a.ts": each("export const a = @;\n", 3, None),
    },
    [("src/a.ts", "src/b.ts")],
)
PYTHON = Changing(
    "python",
    {"program": "main.py"},
    {
        "main.py": [
            "import limit\ntry:\n    import parts\n    from parts import a\nexcept ImportError as error:\n"
            "    a = type(error)\nprint('got', limit.MOST, getattr(a, 'VALUE', a))\n"
        ],
        "limit.py": each("MOST = @\n", 1, 2, 3),
        "parts/a.py": each("VALUE = @\n", 4, 5, None),
        # A smaller project is not worth saving.
        **{f"data/{number}": [""] for number in range(40)},
    },
    [("parts/a.py", "parts/b.py")],
)


def what_it_got(reply):
    """How the run ended, and what the program printed."""
    ending = re.match(r"\S+ (exited with code \d+|failed)", reply)
    assert ending, reply
    return ending[1], re.findall(r"(?m)^\s*(got .*)", reply)
