"""Functions and statements in each language's source."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.syntax.files import parse
from broker.syntax.grammars import grammar_for
from broker.syntax.statements import without_literals
from broker.syntax.trees import Tree

# Each function's first statement names it, after `@`. One that has no name is `@_`.
SOURCES = {
    "a.c": """
        struct node *first(struct node *list) {
            return list; // @first
        }
        enum colour
        next(enum colour now)
        {
            /* not yet */
            return now + 1; // @next
        }
        int declared(void);
        #ifdef PICK
        static int (*picker(int n))(int) { return 0; } // @picker
        #endif
    """,
    "a.cpp": """
        template <class T> const T &Box<T>::get(int at) const {
            auto twice = [](int n) { // @get
                return n * 2; // @_
            };
        }
        struct Cart { int total() { return 1; } }; // @total
    """,
    "a.cs": """
        class Cart {
            public int Total(int tax) =>
                tax + 1; // @Total
            int Count { get; set; }
        }
    """,
    "a.go": """
        package a
        func (c *Cart[T]) Total(tax int) (sum int) {
            defer func() { // @Total
                sum++ // @_
            }()
        }
        func (c Cart[T]) Fold[S ~[]R, R any](items []byte) (r R) {
            switch p := (any(&r)).(type) { // @Fold
            case *int:
                *p = len(items[:])
            }
        }
        func after() {
            names := []string{"a[b]"} // @after
        }
    """,
    "A.java": """
        abstract class A {
            @Override
            public <T> List<T> when(int a,
                    int b) throws Exception {
                return null; // @when
            }
            abstract void declared();
        }
    """,
    "a.js": """
        class Router {
            match(path) {
                return 1; // @match
            }
            use = (handler) => {
                function hoisted() { return 0; } // @hoisted
                return 2; // @use
            };
        }
        const tools = { select(rows) { return 3; } }; // @select
        exports.due = memo(async (items) => {
            const doubled = items.map((each) => { // @due
                return each * 2; // @_
            });
        });
        const text = "function fake() {";
    """,
    "a.kt": """
        fun Cart.total(tax: Int): Int {
            return items.sumOf { each -> // @total
                each + tax // @_
            }
        }
        fun short(n: Int) = n + 1 // @short
    """,
    "a.php": """
        <?php
        class Cart {
            public function list(array $items): int
            {
                return 1; // @list
            }
        }
    """,
    "a.rb": """
        def self.empty?(items)
          items.each do |each| # @empty?
            puts each # @_
          end
        end
    """,
    "a.rs": """
        impl<'a, T> Cart<'a, T> {
            pub fn total(&self, tax: u8) -> impl Fn() -> u8
            where
                T: Clone,
            {
                let sum = 1; // @total
                move || sum + tax // @_
            }
        }
    """,
    "a.ts": """
        export function helper(x: string): string;
        export function helper<T extends { id: number }>(
            x: T,
        ): T {
            return x; // @helper
        }
    """,
}


def parsed(file, source):
    lines = textwrap.dedent(source).strip().split("\n")
    return parse({file: lines}, {file: range(1, len(lines) + 1)})[file]


@pytest.mark.parametrize("file", SOURCES)
def test_each_function_is_found_with_its_first_statement(file):
    found = parsed(file, SOURCES[file])
    marked = {
        (line.rpartition(" @")[2], at)
        for at, line in enumerate(found.lines, 1)
        if line.strip()[1:].count(" @")
    }
    assert {(function.name or "_", function.body) for function in found.functions} == marked


@pytest.mark.parametrize(
    ("file", "source", "statements"),
    [
        (
            "a.py",
            "share = (total // people  # each\n    if people\n    else 0)\n"
            "\nif share:\n    pass\nelse:\n    pass",
            {
                1: "share = (total // people if people else 0)",
                5: "if share:",
                6: "pass",
                7: "else:",
                8: "pass",
            },
        ),
        (
            "a.js",
            'const a = items\n  .map(f); // why\nif (a === "(")\n  go({\n    b: 1,\n  });\n'
            "try {\n} finally {\n}",
            {
                1: "const a = items .map(f); // why",
                3: 'if (a === "(")',
                4: "go({ b: 1, });",
                7: "try {",
                8: "} finally {",
                9: "}",
            },
        ),
        (
            "a.rs",
            "fn f<'a>(x: &'a str) {\n    let y = g(x,\n        1);\n    match y {\n        0 => 1,\n    }\n}",
            {
                1: "fn f<'a>(x: &'a str) {",
                2: "let y = g(x, 1);",
                4: "match y {",
                5: "0 => 1,",
                6: "}",
                7: "}",
            },
        ),
        (
            "a.go",
            "package a\nfunc f() {\n\tswitch {\n\tcase a &&\n\t\tb:\n\t\tg()\n\t}\n}",
            {1: "package a", 2: "func f() {", 3: "switch {", 4: "case a && b:", 6: "g()", 7: "}", 8: "}"},
        ),
        (
            "a.rb",
            "if a\n  b = [1,\n    2]\nelse\n  c\nend",
            {1: "if a", 2: "b = [1, 2]", 4: "else", 5: "c", 6: "end"},
        ),
        ("a.unknown", "one(\ntwo)", {1: "one(", 2: "two)"}),
    ],
    ids=lambda case: case if isinstance(case, str) and case.startswith("a.") else "",
)
def test_a_statement_has_all_its_lines_and_none_of_its_block(file, source, statements):
    found = parsed(file, source)
    firsts = {found.line(line).first_line for line in range(1, len(found.lines) + 1)}
    assert {first: found.line(first).text for first in firsts} == statements


@pytest.mark.parametrize(
    ("file", "statement", "words"),
    [
        ("a.py", "total // people  # other", "total // people"),
        ("a.py", "f'{name} other'", "{name}"),
        ("a.rb", 'a = "other #{name}" # other', "a = #{name}"),
        ("a.js", "if (`other ${name}` < b) { // other", "if ( ${name} < b) {"),
        ("a.rs", "let a: &'x str = f::<'x>(b, 'c');", "let a: &'x str = f::<'x>(b, );"),
        ("a.php", '$a = "other $name"; # other', "$a = $name ;"),
    ],
)
def test_strings_and_comments_are_told_from_code(file, statement, words):
    assert " ".join(without_literals(file, statement).split()) == words


@pytest.mark.parametrize(
    ("source", "defines"),
    [
        ("export async function find<T>(id: T) {}", True),
        ("class A {\n  async find(@Param('id') id: string): Promise<Item> {}\n}", True),
        ("class A {\n  async find(\n  ) {}\n}", True),
        ("const find = async (\n) => 1", True),
        ("const find = wrapped(async (request, response) => {})", True),
        ("const a = {\n  find: (id) => items[id],\n}", True),
        ("find(items, (item) => {})", False),
        ("find(\n)", False),
        ("const item = find(3);", False),
    ],
)
def test_a_definition_is_told_from_a_call(source, defines):
    assert ("find" in [function.name for function in parsed("a.ts", source).functions]) == defines


def test_a_scripts_first_statement_follows_its_declarations():
    source = "'use strict';\nimport {\n  a,\n} from 'a';\n"
    source += "export function f() {\n  g();\n}\n// go\nexport const b = f();"
    assert parsed("a.mjs", source).first_statement == 9


@given(st.sampled_from(sorted(SOURCES)), st.data())
def test_damaged_source_is_still_answered_for(file, data):
    source = SOURCES[file]
    start, end = sorted(data.draw(st.integers(0, len(source))) for _ in range(2))
    lines = (source[:start] + data.draw(st.text(max_size=5)) + source[end:]).split("\n")
    tree = Tree(grammar_for(file), lines)
    assert all(
        function.head <= function.last and function.body <= function.last for function in tree.functions()
    )
    for number in range(len(lines) + 2):
        line = tree.describe(number)
        assert line.first_line <= number
        assert "\n" not in line.text + (line.returned_expression or "")


def test_a_file_that_ends_the_parser_costs_no_other_file_its_functions():
    files = {"bad.js": [None], "good.js": ["function good() {}"]}
    found = parse(files)
    assert [[function.name for function in found[file].functions] for file in files] == [[], ["good"]]
