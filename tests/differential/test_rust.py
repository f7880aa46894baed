"""The witness is a copy of the crate in which each statement counts itself."""

import json
import re
from dataclasses import replace
from functools import partial

import pytest

from tests.differential.check import check
from tests.differential.recorded import check_recording
from tests.differential.statements import add_counters, by_file, grammar, statements, tally
from tests.differential.subjects import Plain, Subject
from tests.differential.toolchains import shell_of
from tests.support.published import from_crates

pytestmark = pytest.mark.slow

CRATES = ["strsim@0.11.1", "fixedbitset@0.4.2"]
RUST = grammar(
    "rust",
    blocks="block",
    simple="expression_statement let_declaration call_expression",
    nested="closure_expression block",
)
COUNTER = """
mod witness {
    extern crate std;
    use self::std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    static HITS: [AtomicU64; 10_000] = [const { AtomicU64::new(0) }; 10_000];
    static FIRST: std::sync::Once = std::sync::Once::new();
    extern "C" {
        fn atexit(callback: extern "C" fn()) -> i32;
    }
    extern "C" fn save() {
        std::fs::write("hits", std::format!("{:?}", HITS)).unwrap();
    }
    pub fn hit(number: usize) {
        FIRST.call_once(|| unsafe { atexit(save); });
        HITS[number].fetch_add(1, Relaxed);
    }
}
"""
# A crate may forbid the counter's `unsafe`.
RUN = "RUSTFLAGS=--cap-lints=allow cargo test --lib -- --test-threads=1"


def observe(shell, folder):
    plain = shell(folder, RUN)
    chosen = {
        str(file.relative_to(folder)): [
            statement for statement in statements(RUST, file) if has_code(statement.node)
        ]
        for file in sorted((folder / "src").rglob("*.rs"))
    }
    numbered = add_counters(folder, chosen, "crate::witness::hit({}); ")
    with (folder / "src/lib.rs").open("a") as root:
        root.write(COUNTER)
    assert essence(shell(folder, RUN).stdout) == essence(plain.stdout)
    hits = json.loads((folder / "hits").read_text())
    return Plain(plain.returncode, plain.stdout, *tally(folder, by_file(numbered, hits)))


def has_code(node):
    """Not an item, an attribute or a bare `let`; nor anything in a `const fn`, which can call no counter."""
    if node.type.endswith(("_item", "use_declaration", "macro_definition", "empty_statement", "label")):
        return False
    if node.type == "let_declaration" and not node.child_by_field_name("value"):
        return False
    if node.prev_named_sibling and node.prev_named_sibling.type == "attribute_item":
        return False
    while node := node.parent:
        modifiers = [child.text for child in node.children if child.type == "function_modifiers"]
        if node.type in ("const_item", "static_item") or any(b"const" in modifier for modifier in modifiers):
            return False
    return True


def essence(output):
    return re.findall(r"(?m)^test \S+ |^test result: .* filtered out", output)


def subject(broker, crate):
    shell, launch = shell_of(broker, "rust", "rust"), {"test": "src/lib.rs"}
    return Subject(crate, partial(from_crates, shell, crate), launch, partial(observe, shell), essence)


@pytest.mark.parametrize("crate", CRATES)
def test_rust(agent, broker, tmp_path, crate):
    check(agent, subject(broker, crate), tmp_path)


def test_rust_recorded(agent, broker, tmp_path):
    """Not fixedbitset, whose tests run more lines than a recording holds."""
    strsim = subject(broker, CRATES[0])

    def observe_code(folder):
        """rustc may make no instruction for a `break` or a `continue`."""
        plain = strsim.observe(folder)
        for file, line in list(plain.counts):
            text = (agent.project.root / file).read_text().splitlines()[line - 1]
            if text.strip() in ("break;", "continue;"):
                del plain.counts[file, line]
        return plain

    check_recording(agent, broker, replace(strsim, observe=observe_code), tmp_path)
