"""The witness is gcov."""

import gzip
import json
import re
from functools import partial

import pytest

from tests.differential.check import check
from tests.differential.recorded import check_recording
from tests.differential.statements import grammar, statements
from tests.differential.subjects import Plain, Subject
from tests.differential.toolchains import shell_of
from tests.support.published import from_debian

pytestmark = pytest.mark.slow

C = grammar(
    "c",
    blocks="compound_statement case_statement",
    simple="expression_statement return_statement declaration",
    nested="",
)
ARCHIVE, TESTS = "cjson_1.7.18.orig.tar.gz", "tests/misc_tests.c"
# Each of the tests' files includes cJSON.c itself.
MAKEFILE = f"misc_tests: {TESTS}\n\t$(CC) $(CFLAGS) -o $@ $< tests/unity/src/unity.c -lm\n"


def fetch(shell, folder):
    from_debian(shell, ARCHIVE, folder)
    shell(folder, "find . -name CMakeLists.txt -delete")
    (folder / "Makefile").write_text(MAKEFILE)


def observe(shell, folder):
    plain = shell(folder, "make -s; ./misc_tests")
    shell(folder, "make -B CFLAGS=--coverage; ./misc_tests; gcov --json-format *.gcda")
    counts, ran = {}, set()
    for report in sorted(folder.glob("*.gcov.json.gz")):
        for described in json.loads(gzip.decompress(report.read_bytes()))["files"]:
            file = str((folder / described["file"]).resolve().relative_to(folder.resolve()))
            hits = {line["line_number"]: line["count"] for line in described["lines"]}
            simple = {statement.line for statement in statements(C, folder / file) if statement.is_countable}
            counts |= {(file, line): count for line, count in hits.items() if line in simple}
            # gcov gives no count for some lines that have code, such as a brace.
            length = (folder / file).read_bytes().count(b"\n") + 1
            ran |= {(file, line) for line in range(1, length + 1) if hits.get(line) != 0}
    return Plain(plain.returncode, plain.stdout, counts, ran)


def essence(output):
    return re.findall(r"(?m)^.*:(?:PASS|FAIL|IGNORE).*|^\d+ Tests .*", output)


def subject(broker):
    shell = shell_of(broker, "c", "native")
    return Subject(ARCHIVE, partial(fetch, shell), {"test": TESTS}, partial(observe, shell), essence)


def test_c(agent, broker, tmp_path):
    check(agent, subject(broker), tmp_path)


def test_c_recorded(agent, broker, tmp_path):
    check_recording(agent, broker, subject(broker), tmp_path)
