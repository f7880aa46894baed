"""The witness is `go test -covermode=count`."""

import re
from functools import partial

import pytest

from tests.differential.check import check
from tests.differential.recorded import check_recording
from tests.differential.statements import grammar, statements, tally
from tests.differential.subjects import Plain, Subject
from tests.differential.toolchains import shell_of
from tests.support.published import from_go

pytestmark = pytest.mark.slow

GO = grammar(
    "go",
    blocks="statement_list",
    simple="assignment_statement short_var_declaration expression_statement return_statement inc_statement "
    "dec_statement",
    nested="func_literal",
)
BLOCK = re.compile(r"(?m)^\S+/(\w+\.go):(\d+)\.(\d+),(\d+)\.(\d+) \d+ (\d+)$")


def observe(shell, folder):
    """Go orders a map's keys at random, so only the counts that several runs agree on are kept."""
    profile = "go test -count=1 -vet=off -covermode=count -coverprofile=$run.out . >/dev/null"
    plain = shell(folder, f"for run in 1 2 3 4 5; do {profile}; done; go test -c -vet=off -o t; ./t -test.v")
    runs = [tally(folder, counted(folder, path.read_text())) for path in sorted(folder.glob("?.out"))]
    steady = set.intersection(*(set(counts.items()) for counts, _ in runs))
    return Plain(plain.returncode, plain.stdout, dict(steady), set.union(*(ran for _, ran in runs)))


def counted(folder, profile):
    blocks = {}
    for file, *numbers in BLOCK.findall(profile):
        first_line, first_column, last_line, last_column, count = map(int, numbers)
        blocks.setdefault(file, []).append(((first_line, first_column), (last_line, last_column), count))
    return {
        file: [
            (statement, count)
            for statement in statements(GO, folder / file)
            for start, end, count in spans
            if start <= (statement.line, statement.node.start_point.column + 1) < end
        ]
        for file, spans in blocks.items()
    }


def essence(output):
    return re.findall(r"(?m)^ *--- \w+: \S+|^PASS$|^FAIL$", output)


def _subject(broker, module):
    shell = shell_of(broker, "go", "go")
    launch = {"command": ["go", "test", "-v", "."]}
    return Subject(module, partial(from_go, shell, module), launch, partial(observe, shell), essence)


@pytest.mark.parametrize("module", ["github.com/spf13/pflag@v1.0.6"])
def test_go(agent, broker, tmp_path, module):
    check(agent, _subject(broker, module), tmp_path)


@pytest.mark.parametrize(
    "module", ["github.com/spf13/pflag@v1.0.6", "github.com/hashicorp/go-version@v1.7.0"]
)
def test_go_recorded(agent, broker, tmp_path, module):
    check_recording(agent, broker, _subject(broker, module), tmp_path)
