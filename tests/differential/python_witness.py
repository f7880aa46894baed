"""Run as `python_witness.py REPORT FOLDER MODULE ARGUMENTS`, in a copy of a project that it rewrites.

It runs the module twice. The standard `trace` module tells which lines of the folder ran. Then each statement
there counts itself, since Python's line events repeat for a long statement and for a comprehension.
"""

import ast
import builtins
import collections
import json
import os
import runpy
import sys
import trace
from contextlib import suppress
from pathlib import Path


def run_module():
    with suppress(SystemExit):
        runpy.run_module(module, run_name="__main__", alter_sys=True)


def lines_that_run():
    tracer = trace.Trace(trace=False)
    tracer.runfunc(run_module)
    places = ((os.path.relpath(file), line) for file, line in tracer.results().counts)
    return [place for place in places if Path(place[0]) in files]


def count_statements():
    counts = collections.Counter()
    builtins.count_this = lambda *place: counts.update([place])
    for file in files:
        tree = ast.parse(file.read_bytes())
        nodes = list(ast.walk(tree))
        sharers = collections.Counter(
            node.lineno for node in nodes if isinstance(node, (ast.stmt, ast.Lambda))
        )
        for node in nodes:
            for field in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, field, None), list):
                    block[:] = [new for old in block for new in with_counter(old, str(file), sharers, counts)]
        file.write_text(ast.unparse(tree))
    run_module()
    return [[*place, count] for place, count in counts.items()]


def with_counter(statement, file, sharers, counts):
    """A loop's head is reached in each round, and declarations and docstrings have no code."""
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_future = getattr(statement, "module", None) == "__future__"
    is_uncounted = isinstance(
        statement, (ast.For, ast.AsyncFor, ast.While, ast.Global, ast.Nonlocal, ast.AnnAssign)
    )
    if is_text or is_future or is_uncounted or sharers[statement.lineno] > 1:
        return [statement]
    counts[file, statement.lineno] = 0
    return [*ast.parse(f"count_this({file!r}, {statement.lineno})").body, statement]


def in_a_fork(observe):
    if os.fork() == 0:
        Path(report).write_text(json.dumps(observe()))
        os._exit(0)
    os.wait()
    return json.loads(Path(report).read_text())


report, folder, module = sys.argv[1:4]
del sys.argv[1:4]
sys.path[0], sys.dont_write_bytecode = os.getcwd(), True
files = {path for path in Path(folder).rglob("*.py") if "tests" not in path.parts}
Path(report).write_text(json.dumps({"ran": in_a_fork(lines_that_run), "counts": in_a_fork(count_statements)}))
