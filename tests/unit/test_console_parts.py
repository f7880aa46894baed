import pytest

from broker.api.wording import for_people
from broker.recording.previews import with_part
from broker.redaction.redactor import MASK, Redactor
from broker.syntax import test_names as names

FILES = {
    "test_a.py": (
        "def up(): 1\ndef test_a():\n    def test_inner(): 1\nclass TestB:\n    def test_b(self): 1",
        ["test_a", "TestB::test_b"],
    ),
    "a.test.ts": (
        "describe('x', () => { it('adds up', () => {}); test.only(`b`, () => {}); it(`${c}`, () => {}) })",
        ["adds up", "b"],
    ),
    "a_test.go": ("package a\nfunc TestMain(m *M) {}\nfunc TestA(t *T) {}\nfunc helper() {}", ["TestA"]),
    "ATest.java": ("class ATest { @BeforeEach void up() {} @Test void adds() {} }", ["adds"]),
    "ATest.kt": ("class ATest {\n @Test\n fun `adds up`() {}\n fun helper() {}\n}", ["adds up"]),
    "ATest.php": ("<?php class ATest { function setUp() {} function testAdds() {} }", ["testAdds"]),
    "ATests.cs": ("class A { [Fact] public void Adds() {} void Helper() {} }", ["Adds"]),
    "a_spec.rb": ("describe 'x' do\n  it 'adds' do\n  end\nend\ndef test_b\nend", ["adds", "test_b"]),
    "a.rs": ("#[test]\n#[should_panic]\nfn adds() {}\nfn helper() {}", ["adds"]),
}


@pytest.mark.parametrize("file", FILES)
def test_a_files_tests_are_named_as_its_runner_takes_them(file):
    text, expected = FILES[file]
    assert names.test_names(file, text) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (
            "Session s_1 has ended: it was stopped. Call start_debugging.",
            "Session s_1 has ended: it was stopped.",
        ),
        ("That took too long. Ask about one `function`, or record less.", "That took too long."),
        ("equal values were made; `function` or `variable` picks one", "equal values were made"),
        ("It is kept: call get_status in a moment", "It is kept"),
        (
            "The broker cannot read its database. Check its disk.",
            "The broker cannot read its database. Check its disk.",
        ),
    ],
)
def test_a_person_is_given_the_cause_and_no_agents_advice(message, expected):
    assert for_people(message) == expected


@pytest.mark.parametrize(
    ("preview", "label", "expected"),
    [
        ("Cart(total=1, n=1)", ".n", "Cart(total=1, n=9)"),
        ("Cart()", ".n", "Cart(n=9)"),
        ("{ a: 1 }", ".a", "{ a: 9 }"),
        ("{'1': 1}", "['1']", "{'1': 9}"),
        ("deque([1, 1])", "[1]", "deque([1, 9])"),
        ("[1]", "[1]", "[1, 9]"),
        ("[1, …] (50 items)", "[50]", "[1, …]"),
        ("<Thing>", ".n", "<Thing>"),
    ],
)
def test_a_write_is_put_into_a_preview(preview, label, expected):
    assert with_part(preview, label, "9") == expected


def test_a_secret_of_several_lines_leaves_the_lines_after_it_in_place():
    key = "-----BEGIN PRIVATE KEY-----\nbWFkZSB1cCBmb3IgYSB0ZXN0IG9ubHk0NTY3ODkw\n-----END PRIVATE KEY-----"
    lines = Redactor().mask_file(f'PEM = """{key}"""\nafter = 1').split("\n")
    assert (lines[1], lines[3:]) == (MASK, ["after = 1"])
