"""The parts of an explanation that need no run: frameworks' messages, and edits of source text."""

import pytest

from broker.recording.jobs import KeepNearestTests
from broker.recording.suspects.coverage import Coverage
from broker.recording.suspects.messages import asserted_literal, compared_in
from broker.recording.suspects.selecting import keep_nearest_tests
from broker.syntax.edits import Source
from broker.syntax.statements import count_tokens
from broker.syntax.test_files import is_test_code


@pytest.mark.parametrize(
    "message",
    [
        "AssertionError: expected:<3> but was:<8>",
        "AssertionFailedError: price ==> expected: <3> but was: <8>",
        "ComparisonFailure: fExpected=3, fActual=8",
        "AssertionError: expected [3] but found [8]",
        "AssertionFailedError: \nexpected: 3\n but was: 8",
        "JestAssertionError: expect(received).toBe(expected)\n\nExpected: 3\nReceived: 8",
        "AssertionError: expected 8 to be 3 // Object.is equality",
        "AssertionError: Expected values to be strictly equal:\n\n8 !== 3\n",
        "AssertionError: Expected values to be strictly equal:\n+ actual - expected\n\n+ 8\n- 3\n   ^\n",
        "Not equal: \n\texpected: 3\n\tactual  : 8",
        "ExpectationFailedException: Failed asserting that 8 is identical to 3.",
        "Xunit.Sdk.EqualException: Assert.Equal() Failure: Values differ\nExpected: 3\nActual:   8",
        "NUnit.Framework.AssertionException: Expected: 3\n  But was:  8",
        "AssertFailedException: Assert.AreEqual failed. Expected:<3>. Actual:<8>. The postage",
        "got 8, want 3",
        "postage(2) = 8; want 3",
        "expected 3, got 8",
        "AssertionError: assert 8 == 3\n +  where 8 = postage(2)",
        "AssertionError: 8 != 3",
    ],
)
def test_expected_and_got_are_read_from_a_message(message):
    assert compared_in(message)[:2] == ("3", "8")


def test_a_message_may_have_neither():
    assert compared_in("AssertionError: assert 8 is not None and False") is None


def test_an_expected_value_is_read_from_the_statement_only_if_it_is_a_literal():
    assert asserted_literal('assert load() == {"a": [1]}') == "{'a': [1]}"
    assert asserted_literal("assert load() == wanted()") is None
    assert asserted_literal("assert load() == [1, …") is None


@pytest.mark.parametrize(
    ("file", "text", "forced"),
    [
        ("a.py", "def f(a):\n    if a < 2:\n        return 1\n    return 0\n", "if (a < 2) or True:"),
        ("a.ts", "function f(a) {\n  if (a < 2) {\n    return 1;\n  }\n}\n", "if ((a < 2) || true) {"),
        (
            "a.go",
            "func f(a int) {\n\tif b := 1; a < 2 {\n\t\treturn\n\t}\n}\n",
            "if b := 1; (a < 2) || true {",
        ),
        ("A.java", "class A { void f() {\n  if (a < 2) {\n    g(1);\n  }\n} }\n", "if ((a < 2) || true) {"),
    ],
)
def test_a_branch_that_was_not_taken_is_forced_and_its_block_is_left_alone(file, text, forced):
    source = Source(file, text)
    edits = source.edits_at(2, [9])
    assert [edit.kind for edit in edits][:2] == ["bound", "true"]
    assert "a <= 2" in source.after(edits[0])
    assert forced in source.after(edits[1])
    assert all(source.after(edit).splitlines()[2:] == text.splitlines()[2:] for edit in edits)


@pytest.mark.parametrize(
    ("file", "text", "emptied"),
    [
        ("a.py", "@mark\ndef test():\n    f()\n    g()\nh()\n", "@mark\ndef test():\n    return\n\nh()\n"),
        (
            "a.js",
            "it('é', () => {\n  f(() => {});\n});\n",
            "it('é', () => {\n  if (true) return; f(() => {});\n});\n",
        ),
    ],
)
def test_a_test_is_made_to_do_nothing_and_keeps_its_lines(file, text, emptied):
    source = Source(file, text)
    assert source.after(source.early_return(1)) == emptied


def test_a_slow_test_and_the_one_that_hangs_are_kept_out_of_the_contrast():
    bodies = {
        "Own": "f(1)",
        "Quick": "f(2)",
        "Long": "for i := 0; i < 500000; i++ { f(i) }",
        "Main": "m.Run()",
    }
    text = "".join(f"func Test{name}() {{ {body} }}\n" for name, body in bodies.items())
    lines = keep_nearest_tests(KeepNearestTests("a_test.go", text, ["f"], 1, is_hang=True)).splitlines()
    assert ["return" in line for line in lines] == [True, False, True, False]


def test_tokens_in_strings_and_comments_are_not_counted():
    assert count_tokens("a.py", "name = 'a + 1 or 2'  # b < 3")[1:3] == (0, 0)
    assert count_tokens("a.go", "if a < 3 && b {")[1:] == (2, 1, 0, 0)
    assert count_tokens("a.py", "parts = text.split('match')  # replace").patterns == 1


@pytest.mark.parametrize(
    ("path", "is_test"),
    [
        *(
            (path, True)
            for path in ("tests/util.py", "a_test.go", "src/test/java/A.java", "a.spec.ts", "test.js")
        ),
        *((path, False) for path in ("src/latest.py", "contest/a.go", "lib/testing.js", "Attest.java")),
    ],
)
def test_tests_are_told_from_code(path, is_test):
    assert is_test_code(path) == is_test


def test_a_turn_is_new_unless_the_most_alike_passing_calls_take_it():
    entry, parse, sign, total = (("a.py", line, line + 1) for line in range(4))
    paths = {frozenset((entry, parse, total)), frozenset((sign,)), frozenset((entry,))}
    novelty = Coverage(paths=paths).novelty({entry, parse, sign, total})
    assert {turn: round(degree, 2) for turn, degree in novelty.items()} == {
        entry: 0,
        parse: 0,
        sign: 1,
        total: 0,
    }
    assert Coverage().novelty({entry}) == {entry: 1}
